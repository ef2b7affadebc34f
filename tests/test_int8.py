import pytest
import torch

from senti_ray import Bot
from senti_ray.models.int8 import Int8GRU, Int8Linear
from senti_ray.models.layers import GRU
from senti_ray.models.seq2seq import Seq2Seq


@torch.no_grad()
def test_layers_agree_with_their_float_forms_and_ignore_their_batch():
    torch.manual_seed(0)
    inputs, hidden = 3 * torch.randn(5, 7, 24), torch.rand(2, 5, 16)
    linear, gru = torch.nn.Linear(24, 9), GRU(24, 16, 2)
    quick = Int8Linear(linear.weight, linear.bias)
    assert torch.allclose(quick(inputs), linear(inputs), atol=0.05)
    assert torch.equal(quick(inputs)[:1], quick(inputs[:1]))
    for ours, theirs in zip(Int8GRU(gru)(inputs, hidden), gru(inputs, hidden), strict=True):
        assert torch.allclose(ours, theirs, atol=0.05)


@pytest.mark.parametrize("method", ["base", "persona", "dual"])
def test_replies_mostly_agree_with_fp32(english_run, bot, posts, method):
    exact = Bot.load(english_run, int8=False)
    ours, theirs = (b.reply(posts, 1, method=method, temperature=0) for b in (bot, exact))
    assert sum(a.text == b.text for a, b in zip(ours, theirs, strict=True)) >= 0.7 * len(posts)


def test_a_cpu_without_fast_low_precision_stays_in_fp32(english_run, posts, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    monkeypatch.delattr(torch, "_int_mm")
    assert Bot.load(english_run).reply(posts[0], 1, seed=0).score > 0.8


@pytest.mark.parametrize("options", [{"temperature": 0}, {"beam": 4}, {"beam": 3, "no_repeat": 1}])
def test_skipping_rare_words_changes_no_reply(bot, posts, options, monkeypatch):
    quick = bot.reply(posts, method="base", **options)
    monkeypatch.setattr(Seq2Seq, "start_search", lambda self, *given: self.start(*given[:2]))
    assert bot.reply(posts, method="base", **options) == quick
