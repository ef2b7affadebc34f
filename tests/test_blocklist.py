import pytest
from running import OWN_METHODS, cli

from senti_ray import Bot
from senti_ray.text.blocklist import Blocklist, BlocklistConfig
from senti_ray.text.tokens import words

TERMS = Blocklist(["Darn", "old hat", "笨蛋", "滚", ""])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("That DARN dog's darn-cat is old hat.", "That dog's is."),
        ("Darning an old sock", "Darning an old sock"),
        ("你這個大笨蛋啊", "你這個大啊"),
        ("摇滚音乐", "摇滚音乐"),
        ("滾！", "..."),
    ],
)
def test_terms_are_found_in_any_case_or_script_but_not_inside_other_words(text, expected):
    assert TERMS.scrub(text) == expected


def test_the_built_in_lists_can_be_extended_or_replaced(write):
    text, own = words("This shit movie, 他媽的"), [write("own.txt", "Movie\r\n")]
    assert len(BlocklistConfig().load("zh").hits(text)) == 2
    assert len(BlocklistConfig(files=own).load("zh").hits(text)) == 3
    assert BlocklistConfig(files=own, defaults=False).load("zh").hits(text) == {2}


@pytest.mark.parametrize("method", OWN_METHODS)
def test_no_method_writes_a_blocked_word(english_run, bot, posts, method):
    blocked = {"loved", "adored", "wonderful", "fantastic", "amazing"}

    def used(bot):
        replies = bot.reply(posts, 1, method=method, seed=0)
        return blocked & {word for reply in replies for word in words(reply.text)}

    assert used(bot)
    assert not used(Bot.load(english_run, blocklist={"words": sorted(blocked)}))


def test_a_rewrite_leaves_the_users_own_words(english_run, write):
    options = ["--run", english_run, "--blocklist", write("own.txt", "movie")]
    rewritten = cli("rewrite", *options, "The movie was awful.").succeeded().out
    assert "movie" in rewritten
    assert "awful" not in rewritten
