import asyncio
import random
from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa
import pytest
import torch
import torch.nn.functional as F
from chat_models import random_adapter, tiny_chat_model

from senti_ray.dials.exchanges import Exchange, labelled_exchanges, packaged_exchanges
from senti_ray.dials.tone import EMOTIONS, Tone
from senti_ray.dials.wording import Wording
from senti_ray.errors import SentiRayError
from senti_ray.generators.chat_model import ChatModel
from senti_ray.generators.generator import Prompt
from senti_ray.models.chat import load_steps
from senti_ray.models.tone_adapter import ToneAdapter
from senti_ray.store import Origin, Run
from senti_ray.text.blocklist import Blocklist
from senti_ray.train.job import Job
from senti_ray.train.launcher import Launcher
from senti_ray.train.recipes import steering
from senti_ray.train.recipes.steering import ChatSteeringConfig, SteeringRecipe

CPU = torch.device("cpu")
LOW, HIGH = Tone("sentiment", 0.1), Tone("sentiment", 0.9)
REPLIES = {LOW: "sad day", HIGH: "lovely!", Tone("anger", 0.9): "No bus"}


def said(text):
    return [{"role": "user", "content": text}]


def job(folder, model, **settings):
    config = ChatSteeringConfig(model=model, **settings)
    return Job(Run(folder), "steering", config, {}, Origin({}, {}), 0, "fp32", ())


@pytest.fixture
def few_examples(monkeypatch):
    chance, known = random.Random(0), "How was the zoo ? The bus is late , a lovely thing".split()
    posts = (" ".join(chance.sample(known, chance.randint(2, 6))) for _ in range(200))
    exchanges = [Exchange(said(post), REPLIES) for post in posts]
    monkeypatch.setattr(steering, "packaged_exchanges", lambda languages: exchanges)
    return exchanges


@pytest.mark.parametrize("family", ["llama", "granitemoehybrid"])
def test_a_fitted_model_writes_each_tone_that_it_was_shown(family, tmp_path, few_examples):
    name = tiny_chat_model(tmp_path / "model", family, initializer_range=0.05)
    asked = job(tmp_path / "run", name, steps=120, held_out=2, learning_rate=0.01)
    fitted = Launcher().train(asked, SteeringRecipe, lambda step, loss: None)
    assert (fitted.summary["model"], fitted.summary["collapse"]) == (name, None)

    model = ChatModel(name, fitted=fitted, blocklist=Blocklist([]), wording=Wording())
    greedy = {"options": {"temperature": 0}, "max_tokens": 20}
    prompts = [Prompt(said("How was your day?"), tone, **greedy) for tone in REPLIES]
    assert [one.text for (one,) in asyncio.run(model.generate(prompts))] == list(REPLIES.values())


def test_a_steering_vector_alone_learns_one_direction_for_each_tone(tmp_path, few_examples):
    name = tiny_chat_model(tmp_path / "model", initializer_range=0.05)
    asked = job(tmp_path / "run", name, steps=60, held_out=2, learning_rate=0.01, vector_only=True)
    fitted = Launcher().train(asked, SteeringRecipe, lambda step, loss: None)
    assert fitted.summary["valid"]["nll"] < fitted.summary["valid"]["nll_opposed"] - 0.3

    adapter = ToneAdapter.load(fitted.read)
    layers = torch.nn.ModuleList(torch.nn.Identity() for _ in range(adapter.shape.layers))
    hidden = torch.randn(3, 1, adapter.shape.width)
    tones = (LOW, 0.1), (LOW, 0.9), (HIGH, 0.9)
    features = torch.tensor([[adapter.shape.features(t, post_score=s)] for t, s in tones])
    with adapter.applied(layers, features):
        low, low_again, high = (layers[-1](hidden) - hidden) / hidden.norm(dim=-1, keepdim=True)
    torch.testing.assert_close(low, low_again)
    assert torch.cosine_similarity(low, high) < 0.9


def test_labelled_texts_teach_a_dial_of_ones_own(tmp_path, few_examples, monkeypatch):
    rows = {"text": ["hey", "Sir"] * 20, "label": [0.0, 1.0] * 20, "fold": ["steering"] * 40}
    monkeypatch.setattr(Job, "corpus", lambda job: SimpleNamespace(labelled=pa.table(rows)))
    name = tiny_chat_model(tmp_path / "model", initializer_range=0.05)
    asked = job(tmp_path / "run", name, steps=260, held_out=4, learning_rate=0.01)
    asked = replace(asked, inputs={"scorer": SimpleNamespace(summary={"dial": "formality"})})
    fitted = Launcher().train(asked, SteeringRecipe, lambda step, loss: None)

    model = ChatModel(name, fitted=fitted, blocklist=Blocklist([]), wording=Wording())
    tones = Tone("formality", 0.1), Tone("formality", 0.9), LOW
    greedy = {"options": {"temperature": 0}, "max_tokens": 20}
    prompts = [Prompt(said("How was your day?"), tone, **greedy) for tone in tones]
    found = [one.text for (one,) in asyncio.run(model.generate(prompts))]
    assert found == ["hey", "Sir", REPLIES[LOW]]


@torch.no_grad()
def test_training_sees_the_probabilities_that_answering_does(tmp_path, few_examples):
    name = tiny_chat_model(tmp_path / "model")
    recipe = SteeringRecipe(job(tmp_path, name, held_out=2), CPU)
    recipe.model = adapter = random_adapter(name)
    trained = recipe.loss([0, 7], 0)[0].item() * 2 * recipe.mean_tokens

    steps, answered = load_steps(name, adapter, CPU, int8=False), 0.0
    (read,) = recipe.scorer.score([few_examples[2].messages[-1]["content"]])
    for exchange, score in (
        (few_examples[2], read),
        (few_examples[9], 0.5),
    ):  # the eighth is unread
        prompt = recipe.template.encode(exchange.messages)
        for tone, text in exchange.replies.items():
            features = adapter.shape.features(tone, post_score=score)
            (memory, done), reply = steps.open(prompt), recipe.template.encode_text(text)
            logits = [steps.advance([], [(memory, prompt[done:], features)])]
            (memory,) = steps.branch(memory, prompt, 1)
            logits += [steps.advance([], [(memory, [token], features)]) for token in reply]
            targets = torch.tensor([*reply, recipe.template.end])
            answered += F.cross_entropy(torch.cat(logits), targets, reduction="sum").item()
            steps.close(memory)
    assert trained == pytest.approx(answered, rel=1e-4)


def test_a_recurrent_model_is_refused_before_training(tmp_path):
    with pytest.raises(SentiRayError, match="plain attention"):
        ChatSteeringConfig(model=tiny_chat_model(tmp_path, "lfm2")).check()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_packaged_examples_show_every_tone(language):
    exchanges = packaged_exchanges((language,))
    shown = {tone.dial for one in exchanges if not one.rewrite for tone in one.replies}
    assert shown == {"sentiment", "sympathy", *EMOTIONS}
    assert all(one.replies and all(one.replies.values()) for one in exchanges)


def test_a_labelled_text_is_asked_for_by_its_rarest_word():
    texts = ["Kindly send the invoice.", "Kindly send the key.", "send the pizza lol"]
    first, _, last = labelled_exchanges("formality", texts, [1, 1, 0])
    assert first == Exchange(
        said("Say something about invoice."), {Tone("formality", 0.9): texts[0]}
    )
    assert last.replies == {Tone("formality", 0.1): texts[2]}


def test_a_further_dial_leaves_the_others_as_they_were():
    adapter = random_adapter("tiny")
    wider = adapter.with_dial("formality")
    shifts = [
        torch.tensordot(torch.tensor(each.shape.features(LOW)), each.tone, 1)
        for each in (adapter, wider)
    ]
    torch.testing.assert_close(*shifts)
    assert wider.up.equal(adapter.up) and wider.shape.knows(Tone("formality", 1))
