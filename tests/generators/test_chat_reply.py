import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from senti_ray.generators.chat_reply import Alphabet, ChatReply, Limits, sample
from senti_ray.models.decoding import Decoding
from senti_ray.text.blocklist import Blocklist

END, CONTROL = b"<end>", b"<control>"
TOKENS = [END, CONTROL, b"Oh", b" darn", b" da", b"rn", b"mp", b"ing", b" dear", b" socks"]
TOKENS += [b".", b" ", b"\n", b"\xe5\xa5", b"\xbd"]  # the last two spell 好
BLOCKED = Blocklist(["darn", "dear socks"])
ALPHABET = Alphabet(
    lambda ids: b"".join(TOKENS[i] for i in ids).decode(errors="replace"),
    frozenset([0]),
    torch.tensor([1]),
    BLOCKED,
)


def run(logits_after, limits, decoding, seed=0):
    reply, pieces, read = ChatReply(ALPHABET, decoding, limits, [seed], 0), [], 0
    while not reply.whole:
        read += 1 - reply.write(logits_after(reply.ids))
        assert read == len(reply.ids)  # the model's memory is told of every token taken back
        pieces.append(reply.take())
    assert "".join(pieces) == reply.whole.text
    return reply.whole


def scripted(*steps, **limits):
    """Each step is a token, or several in order of preference."""

    def logits_after(ids):
        step = steps[len(ids)] if len(ids) < len(steps) else END
        logits = torch.zeros(len(TOKENS))
        for rank, token in enumerate(step if isinstance(step, tuple) else [step]):
            logits[TOKENS.index(token)] = 10 - rank
        return logits

    return run(
        logits_after, Limits(**{"tokens": 50} | limits), Decoding(temperature=0, no_repeat=0)
    )


def test_surprisal_counts_the_unlikely_tokens_after_the_opening():
    logits = torch.full((4, len(TOKENS)), -50.0)
    logits[0, 2:4] = logits[1, 8:10] = logits[2, 10] = logits[3, 0] = 0  # two even choices
    reply = ChatReply(ALPHABET, Decoding(temperature=0), Limits(9), [0], 0, weighed=True)
    for row in logits:
        reply.write(row)
    assert reply.whole.surprisal == pytest.approx(math.log(2))


def test_a_blocked_word_gives_way_to_the_next_best():
    assert scripted(b"Oh", (b" darn", b" dear"), b".").text == "Oh dear."
    assert scripted(b"Oh", b" da", (b"rn", b"mp"), b" socks").text == "Oh damp socks"


def test_a_word_that_only_starts_like_a_blocked_one_is_written():
    assert scripted(b"Oh", b" darn", b"ing", b" socks").text == "Oh darning socks"


def test_a_reply_is_never_empty_and_has_no_control_token():
    assert scripted((END, CONTROL, b"Oh"), b"\xe5\xa5", b"\xbd").text == "Oh好"


def test_a_long_reply_ends_with_a_sentence_unless_the_callers_limit_cuts_it():
    steps = b"Oh", b".", b" dear", b" da", b"mp", b".", b" socks", b"."
    assert scripted(*steps, wrap_up=3).text == "Oh. dear damp."
    cut = scripted(*steps, tokens=4)
    assert (cut.text, cut.finish_reason, cut.completion_tokens) == ("Oh. dear da", "length", 4)


def test_a_stop_may_span_tokens():
    whole = scripted(b"Oh", b" dear", b" da", b"mp", stop=("ar dam",))
    assert (whole.text, whole.finish_reason) == ("Oh de", "stop")


def test_a_loop_is_broken():
    assert scripted(*[(b" socks", END)] * 50).completion_tokens == 14


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.lists(st.text("Oh dar.好", min_size=2, max_size=4), max_size=2))
def test_pieces_add_up_to_a_text_with_no_blocked_term_or_stop(seed, stops):
    even = torch.tensor([-1.0] + [0.0] * (len(TOKENS) - 1))
    limits, decoding = Limits(30, stop=tuple(stops)), Decoding(top_k=0, no_repeat=0)
    text = run(lambda _: even.clone(), limits, decoding, seed).text
    assert not any(stop in text for stop in stops) and "\ufffd" not in text
    assert not BLOCKED.finds(text)


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [10, 50, 30, 10]),
        ({"top_k": 2}, [0, 62, 38, 0]),
        ({"top_p": 0.6}, [0, 62, 38, 0]),
        ({"temperature": 0.5}, [3, 69, 25, 3]),
        ({"temperature": 0}, [0, 100, 0, 0]),
    ],
)
def test_sampling_follows_the_options(options, shares):
    logits = torch.tensor([0.1, 0.5, 0.3, 0.1]).log()
    decoding = Decoding(**{"temperature": 1, "top_k": 0} | options)
    drawn = [sample(logits, decoding, (i + 0.5) / 100) for i in range(100)]
    assert [drawn.count(i) for i in range(4)] == pytest.approx(shares, abs=1)
