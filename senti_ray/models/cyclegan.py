"""CycleGAN over frozen word vectors: two translators, and the critics that train them."""

from collections.abc import Callable
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from senti_ray.models.layers import PaperForm, RecurrentShape, Switch
from senti_ray.models.model import Model
from senti_ray.models.translators import AlignedTranslator, Sentences, Seq2SeqTranslator, Translator
from senti_ray.text.vocabulary import EOS, PAD, Vocabulary


class CycleGanShape(PaperForm, RecurrentShape):
    translator: Literal["aligned", "seq2seq"] = "aligned"
    max_tokens: PositiveInt = 24
    common_words: PositiveInt = 2560  # those that an aligned translator may write
    single_output: Switch = None  # one translation, taken as it comes


class CycleGan(Model):
    Shape = CycleGanShape
    table: Tensor

    def __init__(self, shape: CycleGanShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        self.register_buffer("table", torch.zeros(len(vocabulary), shape.embedding))
        self.to_negative, self.to_positive = self._translator(), self._translator()

    def set_vectors(self, vectors: Tensor) -> None:
        self.table.copy_(vectors)
        self.table[PAD] = self.table[EOS]

    def towards(self, positive: bool) -> Translator:
        return self.to_positive if positive else self.to_negative

    def read(self, ids: Tensor) -> Sentences:
        return Sentences(ids, self.table[ids])

    def _translator(self) -> Translator:
        if self.shape.translator == "aligned":
            return AlignedTranslator(self.shape, self.shape.common_words)
        return Seq2SeqTranslator(self.shape, self.shape.max_tokens, one_way=self.shape.paper_form)


class Critic(nn.Module):
    """Convolutional, because cuDNN's RNNs have no second derivative for the penalty."""

    def __init__(self, embedding: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(embedding, hidden, 3, padding=1),
            nn.LeakyReLU(0.2),
            nn.Conv1d(hidden, hidden, 3, padding=1),
            nn.LeakyReLU(0.2),
        )
        self.output = nn.Linear(hidden, 1, bias=False)

    def forward(self, vectors: Tensor) -> Tensor:
        """[B, T, E] -> [B]"""
        scores: Tensor = self.output(self.layers(vectors.transpose(1, 2)).amax(-1))
        return scores[:, 0].float()


def gradient_penalty(critic: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor) -> Tensor:
    """mean (|grad D(m)| - 1)², at one point m between each real and fake sentence [B, T, E]."""
    with torch.autocast(real.device.type, enabled=False):
        share = torch.rand(len(real), 1, 1, device=real.device)
        between = (share * real + (1 - share) * fake).detach().float().requires_grad_()
        (gradient,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
        penalty: Tensor = (gradient.flatten(1).norm(dim=1) - 1).square().mean()
    return penalty
