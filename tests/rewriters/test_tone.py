"""`tone` over a scripted model, with the real rules and a scorer that counts words."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import ScriptedChatModel

from senti_ray import Bot
from senti_ray.dials.tone import Tone
from senti_ray.generators.generator import Generation
from senti_ray.rewriters.edit import Edit
from senti_ray.rewriters.layout import passages, same_form
from senti_ray.rewriters.tone import ToneRewriter
from senti_ray.safety.meaning import MeaningCheck
from senti_ray.text.blocklist import Blocklist

TEXT = "The pool is shut."
GUIDE = (
    "Set it up like this:\n\n1. Open the lid.\n2. Run `go`.\n\n```\ngo --now\n```\n\nIt is slow.\n"
)


def warmth(text):
    warm = sum(map(text.lower().count, ("thank", "grateful", "great", "谢", "謝")))
    return min(1, max(0, 0.4 + 0.2 * warm - 0.2 * text.lower().count("sorry")))


class Rig:
    def __init__(self, *written, one_call=False, blocked=()):
        self.model, self.checked = ScriptedChatModel(), []
        self.model.says(*written)
        self._check = MeaningCheck(lambda pairs: [0] * len(pairs), lambda t: [0.2] * len(t))
        self._tone = ToneRewriter(self.model, self.score, self.keeps, Blocklist(blocked), one_call)

    async def score(self, texts, dial):
        return list(map(warmth, texts))

    async def keeps(self, pairs):
        self.checked += [rewrite for _, rewrite in pairs]
        return self._check.check(pairs)

    def __call__(self, text, level=0.9):
        return asyncio.run(self._tone.rewrite([Edit(text, Tone("sentiment", level), seed=3)]))[0]


def test_the_nearest_wording_that_passes_is_chosen_and_no_farther_one_is_checked():
    best = "Thank you! The pool is shut, and we are grateful for your patience."
    false = "Thank you! The pool is open, great, and we are grateful for your patience."
    rig = Rig(f"{TEXT} Thanks!", best, false, f"Sorry. {TEXT}")
    assert rig(TEXT, 1) == best
    assert rig.checked[:2] == [false, best]
    assert f"{TEXT} Thanks!" not in rig.checked
    assert {prompt.seed for prompt in rig.model.prompts} == {3}


@pytest.mark.parametrize("one_call", [False, True])
class TestWithEitherModel:
    def test_a_text_on_target_costs_nothing(self, one_call):
        rig = Rig("Thanks!", one_call=one_call)
        assert (rig(TEXT, 0.5), rig.model.calls) == (TEXT, [])

    @pytest.mark.parametrize(
        "written", ["Great news, the pool is shut!", "The pool is great.", "", f"Sorry. {TEXT}"]
    )
    def test_the_text_stays_if_nothing_passes_and_helps(self, one_call, written):
        assert Rig(written, one_call=one_call)(TEXT) == TEXT

    def test_feeling_is_salvaged_from_a_wording_that_changed_a_fact(self, one_call):
        rig = Rig("The pool opens soon, and we thank you for your patience.", one_call=one_call)
        assert rig(TEXT) == f"{TEXT} We thank you for your patience."
        assert rig("the pool is shut") == "the pool is shut. We thank you for your patience."

    def test_no_blocked_term_is_added(self, one_call):
        assert Rig(f"{TEXT} Thanks, friend!", one_call=one_call, blocked=["thanks"])(TEXT) == TEXT

    def test_traditional_chinese_stays_traditional(self, one_call):
        rig = Rig("泳池關閉了。谢谢您的理解！", one_call=one_call)
        assert rig("泳池關閉了。") == "泳池關閉了。謝謝您的理解！"

    def test_a_wording_that_was_cut_off_is_not_used(self, one_call):
        async def cut_off(prompts, count):
            return [[Generation(f"{TEXT} Thank you for", "length")] for _ in prompts]

        rig = Rig("", one_call=one_call)
        rig.model.generate = cut_off
        assert rig(TEXT) == TEXT


def test_only_an_upstream_may_put_feeling_in_an_unusual_way():
    odd = f"{TEXT} It is a big thank you for all the care."
    assert (Rig(odd)(TEXT), Rig(odd, one_call=True)(TEXT)) == (TEXT, odd)


def test_an_overlong_sentence_is_kept_whole_and_shown_in_part():
    text, rig = "雨" * 3000 + "。", Rig("雨。谢谢您的理解。")
    assert rig(text) == text + "谢谢您的理解。"
    assert {len(prompt.post) for prompt in rig.model.prompts} == {100}


def test_a_small_model_sees_only_the_prose_at_either_end():
    rig = Rig("It is slow. Thank you!", "We are grateful for your time. Set it up like this:")
    expected = "We are grateful for your time. " + GUIDE.replace("slow.", "slow. Thank you!")
    assert rig(GUIDE) == expected
    assert {prompt.post for prompt in rig.model.prompts} == {"Set it up like this:", "It is slow."}


@pytest.mark.parametrize(
    "wrapped",
    [
        "{}",
        '"{}"',
        "Sure! Here is the reworded text:\n\n{}",
        "<think>Be warm.</think>\n\nHere's a warmer version: “{}”",
        "```text\n{}\n```",
    ],
)
def test_an_upstream_is_called_once_and_its_wrapping_is_dropped(wrapped):
    wording = "Thank you! The pool is shut.\n\nPlease use the lake."
    rig = Rig(wrapped.format(wording), one_call=True)
    assert rig(f" {TEXT}\r\n\r\nUse the lake.\n") == " " + wording.replace("\n", "\r\n") + "\n"
    assert [(len(prompts), count) for prompts, count in rig.model.calls] == [(1, 1)]


def test_an_upstream_cannot_thank_in_every_list_item():
    rig = Rig(GUIDE.replace("lid.", "lid. Thanks!").replace("`.", "`. Thanks!"), one_call=True)
    assert rig(GUIDE) == GUIDE.replace("slow.", "slow. Thanks.")
    assert len(rig.model.calls) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1. Open", "- Open"),
        ("the lid", "the **lid**"),
        ("this:\n\n", "this:\n"),
        ("this:", "this."),
        ("It is", "# It is"),
        ("It is", "It  is"),
    ],
)
def test_a_change_of_form_is_noticed(old, new):
    assert same_form(GUIDE, GUIDE.replace("It is slow.", "Sadly, it is slow. Sorry."))
    assert not same_form(GUIDE, GUIDE.replace(old, new))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rains. Stay in.", ["It rains. Stay in."]),
        ("Dear Bo,\n\nIt rains.\n\nYours,\nAl", ["It rains."]),
        ("王先生，您好：\n\n下雨了。\n\n小李", ["下雨了。"]),
        ("# Rain.\n\n| a. | b. |\n\n> Wet.\n\n- Coat.\n\n    x = 1.\n", []),
        ("It rains all\nday. Stay in.\n\nTake a coat.", ["It rains all\nday.", "Take a coat."]),
        ("First. " + "More rain. " * 30 + "Last.", ["First.", "Last."]),
    ],
)
def test_passages(text, expected):
    assert [text[one.start : one.end] for one in passages(text)] == expected


@given(st.lists(st.sampled_from([*"好。.:\n`|#", "- ", " ", "rain", "\r\n", "```"])).map("".join))
def test_any_text_comes_back_with_its_form_and_words(text):
    for one_call in (False, True):
        found = Rig("Rain. Thank you!", "谢谢你！好。", one_call=one_call)(text)
        assert same_form(text, found)
        assert found.lower().count("rain") == text.count("rain")


def test_the_bot_reports_what_became_of_a_text(chat_model, meaning):
    bot = Bot.load(scorer=lambda texts: list(map(warmth, texts)))
    chat_model.says(f"{TEXT} Thanks!")
    assert [reply.status for reply in bot.rewrite([TEXT] * 2, [0.6, 1])] == ["ok", "missed"]
    meaning.passes = False
    assert bot.rewrite(TEXT, 1).status == "unchanged"
