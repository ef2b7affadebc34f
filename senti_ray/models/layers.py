"""Pieces shared by the models."""

from collections.abc import Sequence
from typing import Self

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from senti_ray.models.int8 import Int8Linear
from senti_ray.settings import Settings
from senti_ray.text.vocabulary import BOS, EOS, PAD

SENTIMENT_FEATURES = 4


class RecurrentShape(Settings):
    embedding: PositiveInt = 256
    hidden: int = Field(256, ge=2, multiple_of=2)
    layers: PositiveInt = 1
    dropout: float = Field(0.1, ge=0, lt=1)


def pad(sequences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """[B, T]: each sequence, then EOS, then PAD."""
    width = max(map(len, sequences))
    rows = [[*ids, EOS, *[PAD] * (width - len(ids))] for ids in sequences]
    return torch.tensor(rows, device=device)


def unpad(ids: Tensor) -> list[list[int]]:
    """Each row up to its EOS."""
    return [row[: row.index(EOS)] if EOS in row else row for row in ids.tolist()]


def shift_right(ids: Tensor) -> Tensor:
    """The decoder inputs [B, T] whose targets are `ids`."""
    return F.pad(ids[:, :-1], (1, 0), value=BOS)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """[B, T, H] -> [B, H]"""
    return (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_max(values: Tensor, mask: Tensor) -> Tensor:
    """[B, T, H] -> [B, H]"""
    return values.masked_fill(~mask[..., None], -torch.inf).max(1).values


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout with one mask [B, 1, H] for all positions: drawing masks is slow on a CPU."""
    if not training or not rate:
        return values
    return values * F.dropout(values.new_ones(len(values), 1, values.shape[2]), rate)


def sentiment_features(sentiment: Tensor) -> Tensor:
    """[B] -> [B, 4]: 1, x, x², x³ for x = 2s - 1. NaN, which means no target, gives zeros."""
    x = 2 * sentiment - 1
    return torch.stack([x * 0 + 1, x, x**2, x**3], -1).nan_to_num()


def embedding_table(size: int, width: int) -> nn.Embedding:
    """Small enough at the start to serve as output weights too."""
    table = nn.Embedding(size, width)
    nn.init.normal_(table.weight, std=0.1)
    return table


class GRU(nn.GRU):
    """Always in training mode, without dropout: cuDNN refuses a backward pass in eval mode."""

    def __init__(self, inputs: int, hidden: int, layers: int = 1) -> None:
        super().__init__(inputs, hidden, layers, batch_first=True)

    def train(self, mode: bool = True) -> Self:
        return self


class BiGRU(nn.Module):
    """Reads both ways, half of H each. Flipping each row is faster than packing on a CPU."""

    def __init__(self, inputs: int, hidden: int, layers: int = 1) -> None:
        super().__init__()
        self.onward = GRU(inputs, hidden // 2, layers)
        self.backward = GRU(inputs, hidden // 2, layers)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[B, T, E], [B, T] -> every state [B, T, H], and both final states [B, H]."""
        rows = torch.arange(len(mask), device=mask.device)
        last = mask.sum(1) - 1
        flip = (last[:, None] - torch.arange(mask.shape[1], device=mask.device)) % mask.shape[1]

        def flipped(values: Tensor) -> Tensor:
            return values.gather(1, flip[..., None].expand_as(values))

        onward = self.onward(vectors)[0]
        backward = flipped(self.backward(flipped(vectors))[0])
        final = torch.cat([onward[rows, last], backward[:, 0]], -1)
        return torch.cat([onward, backward], -1), final


def attend(queries: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
    """Scaled dot-product attention: [B, T, H] over [B, S, H] -> [B, T, H]."""
    scores = torch.bmm(queries, memory.mT) * memory.shape[-1] ** -0.5
    return torch.bmm(scores.where(mask.unsqueeze(1), -torch.inf).softmax(-1), memory)


def _rounded_up(rows: Tensor, multiple: int) -> Tensor:
    """Row numbers, padded with zeros. CPU kernels are compiled and cached for each new shape."""
    return F.pad(rows, (0, -len(rows) % multiple))


class WordSoftmax(nn.Module):
    """A two-level softmax: the commonest words, and one class that stands for all the rest.

    It is an exact distribution, but training computes the large second level only at the few
    positions that hold a rare word. The output weights [V, E] are passed in, so they can be tied.
    """

    COMMON = 1024

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.common = min(self.COMMON, size // 2)
        self.bias = nn.Parameter(torch.zeros(size))
        self.rare_class = nn.Linear(width, 1)
        self._int8: list[Int8Linear] = []

    def use_int8(self, weight: Tensor, *, bounded: bool = False) -> None:
        self._int8 = [Int8Linear(*level, bounded=bounded) for level in self._parameters_of(weight)]

    def forward(self, features: Tensor, weight: Tensor) -> Tensor:
        """[N, E] -> log-probabilities [N, V]"""
        common, rare = self._levels(features, features, weight)
        log_probs = torch.cat([common[:, :-1], rare], 1)
        log_probs[:, self.common :] += common[:, -1:]
        return log_probs

    def token_log_probs(self, features: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
        """[B, T, E], [B, T] -> log P of each target [B, T], zero at padding."""
        mask = targets != PAD
        real = mask.flatten().nonzero()[:, 0]
        features, targets = features.flatten(0, 1), targets.flatten()
        rare = (targets >= self.common).nonzero()[:, 0]
        real_rows, rare_rows = _rounded_up(real, 128), _rounded_up(rare, 32)
        first, second = self._levels(
            features.index_select(0, real_rows), features.index_select(0, rare_rows), weight
        )
        first = first.gather(1, targets[real, None].clamp(max=self.common))[:, 0]
        second = second.gather(1, targets[rare, None] - self.common)[:, 0]
        log_probs = first.new_zeros(len(targets)).index_add(0, real, first)
        return log_probs.index_add(0, rare, second).view(mask.shape)

    def _parameters_of(self, weight: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The weights and biases of each level."""
        sizes = [self.common, len(weight) - self.common]
        weights, biases = weight.split(sizes), self.bias.split(sizes)
        first = torch.cat([weights[0], self.rare_class.weight])
        return [(first, torch.cat([biases[0], self.rare_class.bias])), (weights[1], biases[1])]

    def _levels(self, features: Tensor, rare: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        if self._int8:
            first, second = self._int8[0].forward(features), self._int8[1].forward(rare)
        else:
            of_first, of_second = self._parameters_of(weight)
            first, second = F.linear(features, *of_first), F.linear(rare, *of_second)
        return first.log_softmax(-1, torch.float32), second.log_softmax(-1, torch.float32)


def per_token(token_log_probs: Tensor, ids: Tensor) -> Tensor:
    """log P / N for each row: [B, T] -> [B]."""
    return token_log_probs.sum(1) / (ids != PAD).sum(1)
