import pytest
import torch

from senti_ray import Bot
from senti_ray.models.layers import GRU, pad
from senti_ray.models.precision import has_fast_int8
from senti_ray.models.quick_layers import FloatLinear, Int8Linear, PackedInt8Linear, QuickGRU
from senti_ray.models.seq2seq import Seq2Seq


@pytest.mark.parametrize(("kind", "error"), [(Int8Linear, 0.05), (FloatLinear, 1e-5)])
@torch.no_grad()
def test_layers_agree_with_torchs_own(kind, error):
    torch.manual_seed(0)
    inputs, hidden = 3 * torch.randn(5, 7, 24), torch.rand(2, 5, 16)
    linear, gru = torch.nn.Linear(24, 9), GRU(24, 16, 2)
    assert torch.allclose(kind(linear.weight, linear.bias)(inputs), linear(inputs), atol=error)
    for ours, theirs in zip(QuickGRU(gru, kind)(inputs, hidden), gru(inputs, hidden), strict=True):
        assert torch.allclose(ours, theirs, atol=error)


def test_a_row_in_8_bits_ignores_its_batch():
    torch.manual_seed(0)
    inputs, layer = 3 * torch.randn(5, 7, 24), Int8Linear(torch.randn(9, 24), None)
    assert torch.equal(layer(inputs)[:1], layer(inputs[:1]))


@pytest.mark.skipif(not has_fast_int8(), reason="needs 8-bit instructions")
def test_one_huge_input_leaves_the_others_their_digits():
    torch.manual_seed(0)
    inputs, weight = torch.randn(20, 256), torch.randn(64, 256)
    inputs[:, 7], weight[:, 7] = 200, 0
    found, exact = PackedInt8Linear(weight, None)(inputs), inputs @ weight.T
    assert (found - exact).norm() < 0.2 * exact.norm()  # 0.45 without the rotation


@pytest.mark.parametrize("stage", ["base", "persona", "dual"])
@torch.no_grad()
def test_8_bits_hardly_move_any_words_probability(bot, artifacts, posts, stage):
    """Whole replies would be no measure: the corpus has many words that are equally likely."""
    exact, quick = (Seq2Seq.load(artifacts[stage]) for _ in range(2))
    quick.quicken(Int8Linear)
    texts = posts, [reply.text for reply in bot.reply(posts, 1, method=stage, seed=0)]
    ids = [pad(list(map(exact.vocabulary.encode, own)), exact.device) for own in texts]
    theirs, ours = (m.distributions(*ids, torch.ones(len(posts))).exp() for m in (exact, quick))
    distances = (ours - theirs).abs().sum(1) / 2
    assert distances.mean() < 0.01
    assert distances.max() < 0.1


def test_a_cpu_without_fast_low_precision_stays_in_fp32(english_run, posts, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    monkeypatch.delattr(torch, "_int_mm")
    assert Bot.load(english_run).reply(posts[0], 1, seed=0).score > 0.8


@pytest.mark.parametrize("options", [{"temperature": 0}, {"beam": 4}, {"beam": 3, "no_repeat": 1}])
def test_skipping_rare_words_changes_no_reply(bot, posts, options, monkeypatch):
    quick = bot.reply(posts, method="base", **options)
    monkeypatch.setattr(Seq2Seq, "start_search", lambda self, *given: self.start(*given[:2]))
    assert bot.reply(posts, method="base", **options) == quick
