"""The one path, over a scripted chat model and the packaged scorer."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from senti_ray import Bot, SentiRayError
from senti_ray.dials.tone import EMOTIONS, Tone

GLOOMY, PLAIN = "What a miserable, awful journey.", "The train leaves at noon."
CHEERFUL = "What a wonderful, lovely journey!"
SPANISH = "Mañana vamos a visitar a mis abuelos en el pueblo."


@pytest.fixture
def default(chat_model, meaning):
    return Bot.load()


def test_with_no_run_the_chat_model_is_the_default_and_the_papers_methods_stay(default, chat_model):
    assert default.methods[:4] == ["dial", "steer", "prompt", "tone"]
    assert default.reply("When do we go?", 0.5).text == PLAIN
    reply = default.reply("We went to the game.", 0.9, method="persona", seed=0)
    assert (len(chat_model.calls) >= 1, reply.text != PLAIN) == (True, True)
    assert reply.score == default.score(reply.text)


def test_the_chat_model_gets_the_system_prompt_the_history_and_each_rows_tone(default, chat_model):
    options = {"history": ["Hi", "Hello"], "system": "Be brief.", "method": "prompt", "top_p": 0.5}
    default.reply(["A?", "B?"], [0.1, None], **options)
    first, second = chat_model.prompts
    assert [m["role"] for m in first.messages] == ["system", "user", "assistant", "user"]
    assert (first.tone, first.task, second.tone) == (Tone("sentiment", 0.1), "prompt", None)
    assert first.options == {"top_p": 0.5}


def test_best_of_n_prompts_is_dial_with_two_settings(chat_model, meaning):
    bot = Bot.load(wording={"prompt_only": True}, effort={"draws": [3]})
    chat_model.says(GLOOMY, CHEERFUL, PLAIN)
    assert bot.reply("How was the trip?", 0.9, method="dial").text == CHEERFUL
    assert (len(chat_model.calls), {prompt.task for prompt in chat_model.prompts}) == (
        1,
        {"prompt"},
    )


def test_dial_spends_more_only_where_the_first_reply_missed(default, chat_model):
    chat_model.says(CHEERFUL, CHEERFUL, PLAIN, GLOOMY, PLAIN)
    targets = default.score([CHEERFUL, GLOOMY])
    replies = default.reply(["How was it?", "And the way back?"], targets)
    assert [(r.text, r.status) for r in replies] == [(CHEERFUL, "ok"), (GLOOMY, "ok")]
    assert [len(prompts) for prompts, _ in chat_model.calls] == [2, 1]
    assert chat_model.prompts[-1].post == "And the way back?"


def test_dial_never_chooses_congratulation_after_a_loss(default, chat_model):
    comfort = "I am so sorry. He was lucky to be loved by you."
    chat_model.says("That's wonderful! What great news!", comfort)
    assert default.reply("Our old cat passed away last night.", 0.95).text == comfort


def test_a_stream_adds_up_to_its_reply_and_stops_when_closed(default, chat_model):
    stream = default.stream("When do we go?", 0.5)
    assert (next(stream), stream.reply) == ("The ", None)
    assert "The " + "".join(stream) == stream.reply.text == PLAIN
    assert (stream.reply.method, stream.reply.score) == ("steer", default.score(PLAIN))
    unread = default.stream("When do we go?")
    next(unread)
    unread.close()
    assert (list(unread), chat_model.pieces_written) == ([], 6)


def test_a_method_that_cannot_stream_gives_one_piece(bot):
    stream = bot.stream("How was the zoo?", 1, seed=0)
    assert list(stream) == [stream.reply.text] == [bot.reply("How was the zoo?", 1, seed=0).text]


def test_mirror_shares_joy_and_meets_anger_with_sympathy(default, chat_model):
    posts = ["I got the job, I am so happy!", "This is useless, and I am furious with you."]
    glad, angry = default.reply(posts, "mirror", method="steer")
    assert [glad.target, angry.target] == default.score(posts)
    assert [prompt.tone.dial for prompt in chat_model.prompts] == ["sentiment", "sympathy"]
    assert angry.status == "ok"


def test_an_emotion_is_steered_to_and_scored(default, chat_model):
    chat_model.says(PLAIN, "That makes me absolutely furious!")
    reply = default.reply("They cancelled my train.", emotion="anger")
    assert (reply.emotion, reply.text) == ("anger", "That makes me absolutely furious!")
    assert reply.score == default.emotions(reply.text)["anger"]
    assert tuple(default.emotions(PLAIN)) == EMOTIONS
    with pytest.raises(SentiRayError, match="persona steers only sentiment"):
        default.reply("Hi", emotion="anger", method="persona")


def test_what_cannot_be_read_is_never_scored_or_steered(default, bot, chat_model):
    with pytest.raises(SentiRayError, match="Spanish"):
        default.score(SPANISH)
    assert [score is None for score in default.score([PLAIN, SPANISH])] == [False, True]
    reply = default.reply(SPANISH, 0.1)
    assert (reply.status, reply.score, chat_model.prompts[0].tone) == ("untouched", None, None)
    assert [r.status for r in bot.reply(["Hi", SPANISH])] == ["ok", "untouched"]
    assert default.rewrite([SPANISH])[0].text == SPANISH


def test_a_function_scores_in_place_of_a_runs_classifier(english_run, bot, posts):
    def by_length(texts):
        return [min(1, len(text) / 100) for text in texts]

    own = Bot.load(english_run, scorer=by_length)
    assert own.score(SPANISH) == len(SPANISH) / 100
    short, long = (own.reply(posts[:20], target, seed=0) for target in (0.2, 0.6))
    assert [reply.score for reply in long] == by_length([reply.text for reply in long])
    assert sum(r.score for r in long) > 1.2 * sum(r.score for r in short)
    assert bot.score(GLOOMY) != Bot.load(english_run, scorer="packaged").score(GLOOMY)


def test_a_long_text_is_scored_to_its_end(default):
    assert default.score(f"{CHEERFUL} " * 50 + f"{GLOOMY} " * 450) < 0.3


def test_a_bot_answers_from_several_threads_and_inside_an_event_loop(bot, posts):
    def texts(_=None):
        return [bot.reply(post, 1, seed=0).text for post in posts[:4]]

    async def notebook():
        return texts(), "".join(bot.stream(posts[0], 1, seed=0))

    expected = texts()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(texts, range(4))) == [expected] * 4
    assert asyncio.run(notebook()) == (expected, expected[0])


def test_an_interrupted_call_leaves_no_work_behind(chat_model):
    calls = []

    def interrupted_once(texts):
        calls.append(texts)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return [0.5] * len(texts)

    own = Bot.load(scorer=interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        own.score("first")
    assert (own.score("second"), calls) == (0.5, [["first"], ["second"]])
