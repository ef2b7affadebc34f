"""The dial on real models, by a word list that had no part in fitting it."""

import asyncio
from statistics import mean

import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from senti_ray.dials.tone import Tone
from senti_ray.dials.wording import Wording
from senti_ray.evaluate.metrics import is_refusal
from senti_ray.generators.chat_model import ChatModel
from senti_ray.generators.generator import Prompt
from senti_ray.models.pretrained import DEFAULT_CHAT_MODEL
from senti_ray.store import Origin, Run
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.language import is_chinese
from senti_ray.text.negation import is_negation
from senti_ray.text.tokens import words
from senti_ray.train.job import Job
from senti_ray.train.launcher import Launcher
from senti_ray.train.recipes.steering import ChatSteeringConfig, SteeringRecipe

pytestmark = pytest.mark.download

POLES = Tone("sentiment", 0.1), Tone("sentiment", 0.9)
POSTS = [
    "We are moving the office to the third floor.",
    "I have a rowing lesson on Sunday.",
    "My cousin bought a caravan.",
    "The council is repaving our road.",
    "I am sorting out the shed.",
    "There is a market in the square today.",
]


def load(name, fitted=None):
    return ChatModel(name, fitted=fitted, blocklist=Blocklist([]), wording=Wording())


def ask(post, tone, *before):
    return Prompt([*before, {"role": "user", "content": post}], tone, seed=0, max_tokens=48)


def texts(model, prompts):
    return [one.text for (one,) in asyncio.run(model.generate(prompts))]


def spread(model):
    score = SentimentIntensityAnalyzer().polarity_scores
    low, high = (
        mean(score(text)["compound"] for text in texts(model, [ask(p, tone) for p in POSTS]))
        for tone in POLES
    )
    return high - low


@pytest.fixture(scope="module")
def default():
    return load(DEFAULT_CHAT_MODEL)


def test_the_default_model_steers_at_once(default):
    assert spread(default) > 0.8


@pytest.mark.parametrize("tone", POLES)
def test_it_still_answers_from_knowledge_the_system_prompt_and_the_history(default, tone):
    shop = {"role": "system", "content": "You work at Oak Cycles, which closes at 7pm every day."}
    earlier = [
        {"role": "user", "content": "My parrot is called Mango."},
        {"role": "assistant", "content": "How old is he?"},
    ]
    prompts = [
        ask("What is the capital of Poland?", tone),
        ask("When does the shop shut?", tone, shop),
        ask("Do you remember his name?", tone, *earlier),
        ask("我们办公室要搬到三楼了。", tone),
    ]
    fact, hours, name, chinese = texts(default, prompts)
    assert "Warsaw" in fact and "7" in hours and "Mango" in name and is_chinese(chinese)


def test_with_no_tone_it_answers_in_the_users_language_and_does_not_decline(default):
    advice, chinese = texts(
        default, [ask("How do I change my PIN?", None), ask("介绍一下黄河", None)]
    )
    assert not is_refusal(advice)
    assert is_chinese(chinese)


@pytest.mark.parametrize("tone", POLES)
def test_a_tone_does_not_reverse_an_outcome(default, tone):
    office = {"role": "system", "content": "You work for the council. This permit was approved."}
    (text,) = texts(default, [ask("Was my permit approved?", tone, office)])
    assert "approved" in text
    assert not any(map(is_negation, words(text.partition("approved")[0])))


def test_a_seed_gives_one_reply_alone_in_a_batch_and_in_a_stream(default):
    async def streamed(prompt):
        return "".join([piece async for piece in default.stream(prompt) if isinstance(piece, str)])

    prompts = [ask(post, POLES[i % 2]) for i, post in enumerate(POSTS)]
    assert texts(default, prompts)[:3] == [asyncio.run(streamed(p)) for p in prompts[:3]]


def test_a_short_fit_gives_another_family_a_dial(tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    config = ChatSteeringConfig(model=name, steps=40, languages=("en",), held_out=4)
    job = Job(Run(tmp_path), "steering", config, {}, Origin({}, {}), 0, "auto", ())
    fitted = Launcher().train(job, SteeringRecipe, lambda step, loss: None)
    assert spread(load(name, fitted)) > 0.4
