"""Choosing among replies, and what `dial` holds against them."""

import asyncio
import math

import pytest
import torch

from senti_ray.dials.tone import Tone
from senti_ray.generators.best_of import BestOf, DialConfig, Offer
from senti_ray.generators.generator import Generation, Prompt
from senti_ray.generators.guidance import guided
from senti_ray.generators.ranking import Ranker
from senti_ray.models.cache import ModelCache
from senti_ray.models.layers import pad
from senti_ray.models.seq2seq import Seq2Seq
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.vocabulary import BOS

POST = "How was the zoo today?"
PENALTIES = ("echo", "denial", "insult", "repetition", "stock")


def choose(rounds, history=(), **options):
    """Each text is its own score. Returns the chosen one, and how many were asked for each time."""
    counts = []

    async def draw(prompts, count, turn):
        counts.append(count)
        return [[one if isinstance(one, Generation) else Generation(one) for one in rounds[turn]]]

    async def score(texts, dial):
        return [float(text or 0) for text in texts]

    messages = [{"role": "user", "content": text} for text in (*history, POST)]
    prompt = Prompt(messages, Tone("sentiment", 0.8), options=options)
    (best,) = asyncio.run(
        BestOf(draw, score, [2, 4, 8], 0.05, surprisal=10, caution=0.02).generate([prompt])
    )
    return best.text, counts


def test_rounds_end_at_the_first_hit_and_the_best_of_all_is_kept():
    assert choose([["0.1", "0.5"], ["0.78"], ["0.8"]]) == ("0.78", [2, 4])
    assert choose([["0.7"], ["0.1"], ["0.2"]]) == ("0.7", [2, 4, 8])


def test_a_reply_that_surprised_its_own_model_gives_way_to_a_surer_one():
    unsure, sure = Generation("0.8", surprisal=20), Generation("0.76", surprisal=5)
    assert choose([[unsure], [sure], ["0.8"]]) == ("0.76", [2, 4])
    assert choose([[unsure], *[[Generation("0.2", surprisal=5)]] * 2])[0] == "0.8"


@pytest.mark.parametrize("options", [{"temperature": 0}, {"beam": 32}])
def test_a_search_is_run_once_unless_it_repeats_the_bots_last_turn(options):
    assert choose([["0.1"]], **options) == ("0.1", [1])
    assert choose([["0.8"], ["0.79"]], ["Hi", "0.8"], **options) == ("0.79", [1, 4])


def test_later_draws_are_cut_only_where_they_could_no_longer_win():
    limits = []

    async def draw(prompts, count, turn):
        limits.append(prompts[0].max_surprisal)
        return [[Generation("0.6", "length" if turn == 0 else "stop", surprisal=5)]]

    async def score(texts, dial):
        return list(map(float, texts))

    prompt = Prompt([{"role": "user", "content": POST}], Tone("sentiment", 0.8))
    asyncio.run(BestOf(draw, score, [1, 1, 1], 0.05, caution=0.02).generate([prompt]))
    # Any whole reply beats a cut one. Then a miss of 0.2 weighs as much as 10 nats.
    assert limits == [math.inf, math.inf, pytest.approx(5 + 10)]


def test_a_score_never_outweighs_a_tool_call_or_a_whole_reply():
    assert choose([["0.8", Generation("", "tool_calls")]] * 3)[0] == ""
    assert choose([[Generation("0.8", "length"), "", "0.1"]] * 3)[0] == "0.1"


@pytest.mark.parametrize(
    ("penalty", "sound", "faulty"),
    [
        ("echo", "The panda was nice.", "How was the zoo?"),
        ("insult", "The panda was dull.", "The panda was stupid."),
        ("repetition", "The panda was nice.", "The panda panda was nice."),
        ("denial", "The panda was awful.", "The panda was not awful."),
        ("stock", "Panda nice the zoo was was.", "The zoo was nice."),
    ],
)
def test_each_penalty_falls_on_its_own_fault(artifacts, penalty, sound, faulty):
    ranker = Ranker(ModelCache(artifacts, Blocklist([])), "dial")
    weights = dict.fromkeys(("relevance", "fluency", *PENALTIES), 0) | {penalty: 1}
    ranker.config = DialConfig(**weights)
    score = 0.1 if penalty == "denial" else 0.75
    ((unharmed, penalised),) = ranker.merits([Offer(POST, [sound, faulty], [score, score])])
    assert penalised < unharmed == 0


@torch.no_grad()
@pytest.mark.parametrize("stage", ["persona", "dual"])
def test_guidance_leans_to_the_pole_and_promotes_no_implausible_word(artifacts, stage):
    model = Seq2Seq.load(artifacts[stage])
    encode = model.vocabulary.encode
    posts, target = pad([encode(POST)], model.device), torch.ones(1)

    def after_the_opening(step, state, opening="the zoo was"):
        for token in (BOS, *encode(opening)):
            log_probs, state = step(torch.tensor([token]), state)
        return log_probs[0]

    plain = after_the_opening(*model.start(posts, target))
    leaning = after_the_opening(*guided(model, posts, target, torch.tensor([2.0])))
    good, bad = encode("wonderful awful")
    assert leaning[good] - leaning[bad] > plain[good] - plain[bad] + 1
    implausible = plain < plain.max() - 5
    assert leaning.exp()[implausible].sum() <= plain.exp()[implausible].sum()
    assert guided(model, posts, target, torch.zeros(1)) is None

    # The word that gained most gains no more than an implausible one, as an insult or once said.
    favoured = int(torch.where(plain > plain.max() - 4, leaning - plain, -torch.inf).argmax())
    word, weight = model.vocabulary.tokens[favoured], torch.tensor([2.0])
    for opening, insults in (("the zoo was", [favoured]), (f"{word} the zoo was", [])):
        before = after_the_opening(*model.start(posts, target), opening)
        gains = after_the_opening(*guided(model, posts, target, weight, insults), opening) - before
        unraised = gains[before < before.max() - 5].max()
        assert before[favoured] > before.max() - 5 and gains[favoured] <= unraised + 1e-4
