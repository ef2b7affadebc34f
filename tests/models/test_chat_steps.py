import random

import pytest
import torch
from chat_models import random_adapter, tiny_chat_model

from senti_ray.dials.tone import Tone
from senti_ray.models.chat import load_steps
from senti_ray.models.chat_steps import SeparateSteps
from senti_ray.models.precision import has_fast_int8
from senti_ray.models.pretrained import pretrained
from senti_ray.models.quick_layers import PackedInt8Linear
from senti_ray.models.shared_steps import FAMILIES, SharedSteps

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not has_fast_int8(), reason="this CPU has no 8-bit instructions")


def some_ids(count, seed):
    return random.Random(seed).choices(range(2, 280), k=count)


def read(steps, prompt, writing=(), piece=50, tone=None):
    """While other texts are being written. Gives a reply's memory, and its first logits."""
    memory, done = steps.open(prompt)
    *pieces, last = (prompt[start : start + piece] for start in range(done, len(prompt), piece))
    for ids in pieces:
        steps.advance([(memory, ids)], list(writing))
    logits = steps.advance([], [*writing, (memory, last, tone)])[-1]
    return steps.branch(memory, prompt, 1)[0], logits


@pytest.mark.parametrize("family", [*FAMILIES, "gpt_neox", "lfm2"])
@torch.inference_mode()
def test_steps_give_the_logits_of_the_plain_model(family, tmp_path):
    name = tiny_chat_model(tmp_path, family)
    steps, plain = load_steps(name, None, CPU, int8=False), pretrained("AutoModelForCausalLM", name)
    assert isinstance(steps, SharedSteps if family in FAMILIES else SeparateSteps)
    long = some_ids(132, 0)  # outgrows its pool
    texts = [long, some_ids(12, 1), long[:40] + some_ids(9, 2)]
    memories = [steps.open(text[:-7])[0] for text in texts]
    found = [steps.advance([], [(m, t[:-7], None) for m, t in zip(memories, texts, strict=True)])]
    memories = [steps.branch(m, t[:-7], 1)[0] for m, t in zip(memories, texts, strict=True)]
    found += [
        steps.advance([], [(m, [text[i]], None) for m, text in zip(memories, texts, strict=True)])
        for i in range(-7, 0)
    ]
    expected = torch.stack([plain(torch.tensor([text])).logits[0, -8:] for text in texts], 1)
    torch.testing.assert_close(torch.stack(found), expected, atol=1e-4, rtol=1e-4)

    steps.close(memories[1])
    steps.rewind(memories[0], 1)
    steps.rewind(memories[2], 3)
    again = steps.advance(
        [], [(memories[2], [texts[2][-3]], None), (memories[0], [long[-1]], None)]
    )
    torch.testing.assert_close(again, expected[[-3, -1], [2, 0]], atol=1e-4, rtol=1e-4)


@needs_int8
@pytest.mark.parametrize("family", ["llama", "granitemoehybrid"])
@torch.inference_mode()
def test_in_8_bits_neither_the_batch_nor_the_cache_changes_a_bit(family, tmp_path):
    name = tiny_chat_model(tmp_path, family)
    adapter = random_adapter(name)
    tone, prompt = adapter.shape.features(Tone("sentiment", 0.1)), some_ids(70, 0)
    alone = load_steps(name, adapter, CPU, int8=True)
    own, first = read(alone, prompt, tone=tone)
    second = alone.advance([], [(own, [5], tone)])[0]

    busy, others = load_steps(name, adapter, CPU, int8=True), []
    for n in (3, 21, 55):
        others.append((read(busy, prompt[:n] + some_ids(n, n), others)[0], [7], None))
    assert busy.open(prompt)[1] == 55
    for piece in (7, 1):  # the second time, all but the last token are cached
        own, found = read(busy, prompt, others, piece, tone)
        assert found.equal(first)
        assert busy.advance([], [*others, (own, [5], tone)])[-1].equal(second)
        busy.close(own)


@needs_int8
@pytest.mark.parametrize("family", FAMILIES)
@torch.inference_mode()
def test_in_8_bits_the_logits_are_close(family, tmp_path):
    name, text = tiny_chat_model(tmp_path, family), some_ids(20, 0)
    steps = load_steps(name, None, CPU, int8=True)
    found = read(steps, text, piece=7)[1]
    expected = pretrained("AutoModelForCausalLM", name)(torch.tensor([text])).logits[0, -1]
    assert (found - expected).norm() < 0.1 * expected.norm()


@needs_int8
def test_a_packed_layer_is_close_to_the_exact_one():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 64), torch.randn(1, 5, 256)
    found = PackedInt8Linear(layer.weight, layer.bias)(inputs)
    torch.testing.assert_close(found, layer(inputs), atol=0.03, rtol=0)
