import math

import pytest
import torch

from senti_ray.models.classifier import Classifier, ClassifierShape, gram_vocabulary
from senti_ray.models.cyclegan import CycleGan, CycleGanShape, gradient_penalty
from senti_ray.models.layers import pad, shift_right, unpad
from senti_ray.models.pair import PairModel, PairShape
from senti_ray.models.seq2seq import Seq2Seq, Seq2SeqShape
from senti_ray.models.translators import edit_slots
from senti_ray.models.vrae import Vrae, VraeShape, kl_per_dimension
from senti_ray.text.vocabulary import EOS, GAP, SPECIALS, Vocabulary

VOCABULARY = Vocabulary("en", [*SPECIALS, *"abcdefghijklmnopqrstuvwxyz"])
SIZES = {"embedding": 8, "hidden": 12}
POSTS, REPLIES = [[5, 6], [7, 8, 9, 30, 11], []], [[12, 29, 14], [15], [28, 27]]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    torch.manual_seed(0)
    return torch.device(request.param)


def seq2seq(control, device, layers=1, paper_form=False):
    shape = Seq2SeqShape(
        **SIZES, layers=layers, control=control, paper_form=paper_form, max_tokens=8
    )
    return Seq2Seq(shape, VOCABULARY).to(device).eval()


def close(a, b):
    torch.testing.assert_close(a, b, atol=2e-3 if a.is_cuda else 1e-5, rtol=1e-4)


@pytest.mark.parametrize("control", ["none", "persona", "tagged", "dual"])
@pytest.mark.parametrize("paper_form", [False, True])
def test_padding_changes_nothing_and_decoding_agrees_with_training(control, paper_form, device):
    model = seq2seq(control, device, layers=2, paper_form=paper_form)
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    sentiments = torch.tensor([0.9, 0.1, 0.8], device=device)
    together = model.token_log_probs(pad(POSTS, device), pad(REPLIES, device), sentiments)
    for row in range(3):
        reply = pad([REPLIES[row]], device)
        step, state = model.start(pad([POSTS[row]], device), sentiments[[row]])
        for position, token in enumerate(shift_right(reply)[0]):
            log_probs, state = step(token[None], state)
            close(log_probs.exp().sum(), torch.ones((), device=device))
            close(log_probs[0, reply[0, position]], together[row, position])
        assert not together[row, reply.shape[1] :].any()


@pytest.mark.parametrize("control", ["persona", "tagged", "dual"])
def test_a_controlled_model_starts_out_as_its_base(control, device):
    base, model = seq2seq("none", device), seq2seq(control, device)
    model.start_from(base)
    batch = pad(POSTS, device), pad(REPLIES, device), torch.tensor([0.9, 0.1, 0.8], device=device)
    close(model.token_log_probs(*batch), base.token_log_probs(*batch))


@pytest.mark.parametrize("paper_form", [False, True])
def test_an_example_trains_only_the_decoder_of_its_label(paper_form, device):
    model = seq2seq("dual", device, paper_form=paper_form)
    positive = torch.ones(3, device=device)
    model.token_log_probs(pad(POSTS, device), pad(REPLIES, device), positive).sum().backward()
    assert all(parameter.grad is None for parameter in model.decoders[0].parameters())
    assert all(parameter.grad is not None for parameter in model.decoders[1].parameters())


@pytest.mark.parametrize("encoder", ["cnn", "gru_last", "gru_avg"])
@pytest.mark.parametrize("unit", ["word", "char"])
def test_a_score_does_not_depend_on_its_batch(encoder, unit, device):
    texts = [["good"], ["a", "very", "good", "day", "a", "day"], [], ["unseen"]]
    shape = ClassifierShape(**SIZES, encoder=encoder, unit=unit)
    model = Classifier(shape, gram_vocabulary(texts[:3], "en", unit, 100)).to(device).eval()
    close(model(*model.embed(texts)), torch.cat([model(*model.embed([text])) for text in texts]))


@pytest.mark.parametrize("form", [{}, {"paper_form": True, "widths": [6, 4, 10]}])
def test_pair_scores_do_not_depend_on_their_batch(form, device):
    model = PairModel(PairShape(**SIZES, **form), VOCABULARY).to(device).eval()
    alone = [model(pad([p], device), pad([r], device)) for p, r in zip(POSTS, REPLIES, strict=True)]
    close(model(pad(POSTS, device), pad(REPLIES, device)), torch.cat(alone))


def test_a_frozen_vrae_in_eval_mode_gives_gradients_of_its_latent(device):
    model = Vrae(VraeShape(**SIZES, latent=4), VOCABULARY).to(device).eval().requires_grad_(False)
    ids = pad(REPLIES, device)
    z = model.encode(ids)[0].requires_grad_()
    log_probs = model.token_log_probs(z, torch.zeros(3, device=device), shift_right(ids), ids)
    (gradient,) = torch.autograd.grad(log_probs[0].sum(), z)
    assert gradient[0].any()
    assert not gradient[1:].any()


def test_kl_by_hand():
    mean, log_variance = torch.tensor([[0.0, 2.0, 0.0]]), torch.tensor([[0.0, 0.0, 1.0]])
    assert kl_per_dimension(mean, log_variance).tolist() == pytest.approx([0, 2, (math.e - 2) / 2])


def test_gradient_penalty_by_hand(device):
    weight = torch.tensor([[3.0, 0.0], [0.0, 4.0]], device=device, requires_grad=True)
    real, fake = torch.randn(2, 5, 2, 2, device=device)
    penalty = gradient_penalty(lambda vectors: (vectors * weight).sum((1, 2)), real, fake)
    assert penalty.item() == pytest.approx((5 - 1) ** 2)
    close(torch.autograd.grad(penalty, weight)[0], 2 * 4 * weight.detach() / 5)


def test_an_aligned_translator_starts_out_copying(device):
    model = CycleGan(CycleGanShape(**SIZES, common_words=20), VOCABULARY).to(device).eval()
    model.set_vectors(torch.nn.functional.normalize(torch.randn(len(VOCABULARY), 8)))
    translated = model.to_positive.translate(model.read(pad(POSTS, device)), model.table)
    assert unpad(translated.ids) == POSTS


def test_edit_slots_substitute_insert_and_delete():
    assert edit_slots([5, 6], [5, 9]) == [GAP, 5, GAP, 9, GAP, EOS]
    assert edit_slots([5, 6], [5, 9, 6, 8]) == [GAP, 5, 9, 6, 8, EOS]
    assert edit_slots([5, 6], [6]) == [GAP, GAP, GAP, 6, GAP, EOS]
