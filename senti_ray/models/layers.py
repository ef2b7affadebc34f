"""Pieces shared by the models."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Self

import torch
import torch.nn.functional as F
from pydantic import AfterValidator, Field, PositiveInt
from torch import Tensor, nn

from senti_ray.models.quick_layers import Linear
from senti_ray.settings import Settings
from senti_ray.text.vocabulary import BOS, EOS, PAD

SENTIMENT_FEATURES = 4

# Off is held as None, so that a stage that was stored without the setting is not stale.
Switch = Annotated[bool | None, AfterValidator(lambda on: on or None)]


class RecurrentShape(Settings):
    embedding: PositiveInt = 256
    hidden: int = Field(256, ge=2, multiple_of=2)
    layers: PositiveInt = 1
    dropout: float = Field(0.1, ge=0, lt=1)


class PaperForm(Settings):
    paper_form: Switch = None  # as the papers describe it, and not as is quickest to train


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


def embedding_table(size: int, width: int, *, input_only: bool | None = False) -> nn.Embedding:
    """Small enough at the start to serve as output weights too.

    One that is `input_only` starts larger, or its signal fades in a deep encoder.
    """
    table = nn.Embedding(size, width)
    nn.init.normal_(table.weight, std=1 if input_only else 0.1)
    return table


class GRU(nn.GRU):
    """Always in training mode, without dropout: cuDNN refuses a backward pass in eval mode."""

    def __init__(self, inputs: int, hidden: int, layers: int = 1) -> None:
        super().__init__(inputs, hidden, layers, batch_first=True)

    def train(self, mode: bool = True) -> Self:
        return self

    def forward(self, inputs: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        if not torch.is_autocast_enabled("cuda"):
            return super().forward(inputs, state)
        # Whatever type autocast was given, cuDNN may take fp16, where small gradients vanish.
        with torch.autocast("cuda", enabled=False):
            return super().forward(inputs.float(), None if state is None else state.float())


class BiGRU(nn.Module):
    """Reads both ways, half of H each. Flipping each row is faster than packing on a CPU."""

    def __init__(self, inputs: int, hidden: int, layers: int = 1) -> None:
        super().__init__()
        self.onward = GRU(inputs, hidden // 2, layers)
        self.backward = GRU(inputs, hidden // 2, layers)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[B, T, E], [B, T] -> every state [B, T, H], and both final states [B, H]."""
        rows = torch.arange(len(mask), device=mask.device)
        last, width = mask.sum(1) - 1, mask.shape[1]
        flip = (last[:, None] - torch.arange(width, device=mask.device)) % width
        flip = (flip + width * rows[:, None]).flatten()

        def flipped(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, flip).view(values.shape)

        onward = self.onward(vectors)[0]
        backward = flipped(self.backward(flipped(vectors))[0])
        final = torch.cat([onward[rows, last], backward[:, 0]], -1)
        return torch.cat([onward, backward], -1), final


class StackedGRU(nn.Module):
    """Reads one way, through a layer of each width."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GRU(*sizes) for sizes in pairwise([inputs, *widths]))

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[B, T, E], [B, T] -> the top layer's states [B, T, H], and its final one [B, H]."""
        states, finals = self.with_every_final(vectors, mask)
        return states, finals[-1]

    def with_every_final(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, list[Tensor]]:
        rows, last = torch.arange(len(mask), device=mask.device), mask.sum(1) - 1
        finals = []
        for layer in self.layers:
            vectors = layer(vectors)[0]
            finals.append(vectors[rows, last])
        return vectors, finals


def encoder_for(shape: RecurrentShape, *, one_way: bool | None) -> BiGRU | StackedGRU:
    if one_way:
        return StackedGRU(shape.embedding, [shape.hidden] * shape.layers)
    return BiGRU(shape.embedding, shape.hidden, shape.layers)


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
        self._quick: list[Callable[[Tensor], Tensor]] = []

    def quicken(self, linear: Linear, weight: Tensor, *, bounded: bool = False) -> None:
        levels = (self._parameters_of(level, weight) for level in (0, 1))
        self._quick = [linear(*parameters, bounded=bounded).forward for parameters in levels]

    def forward(self, features: Tensor, weight: Tensor) -> Tensor:
        """[N, E] -> log-probabilities [N, V]"""
        common, rare = self._level(0, features, weight), self._level(1, features, weight)
        log_probs = torch.cat([common[:, :-1], rare], 1)
        log_probs[:, self.common :] += common[:, -1:]
        return log_probs

    def contenders(self, features: Tensor, weight: Tensor, open_to: Tensor, count: int) -> Tensor:
        """Like `forward`, but exact only for words that could be among a row's `count` best.

        No rare word is likelier than its class. So where that many common words beat the class,
        all of them in `open_to` [N, common + 1], the rare ones are left at minus infinity.
        """
        common = self._level(0, features, weight)
        rare_class = common[:, -1:]
        rows = (((common > rare_class) & open_to).sum(1) < count).nonzero()[:, 0]
        log_probs = F.pad(common[:, :-1], (0, len(weight) - self.common), value=-torch.inf)
        if len(rows):
            rare = self._level(1, features.index_select(0, rows), weight)
            log_probs[:, self.common :].index_copy_(0, rows, rare.add_(rare_class[rows]))
        return log_probs

    def token_log_probs(self, features: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
        """[B, T, E], [B, T] -> log P of each target [B, T], zero at padding."""
        mask = targets != PAD
        real = mask.flatten().nonzero()[:, 0]
        features, targets = features.flatten(0, 1), targets.flatten()
        rare = (targets >= self.common).nonzero()[:, 0]
        first = self._level(0, features.index_select(0, _rounded_up(real, 128)), weight)
        second = self._level(1, features.index_select(0, _rounded_up(rare, 32)), weight)
        first = first.gather(1, targets[real, None].clamp(max=self.common))[:, 0]
        second = second.gather(1, targets[rare, None] - self.common)[:, 0]
        log_probs = first.new_zeros(len(targets)).index_add(0, real, first)
        return log_probs.index_add(0, rare, second).view(mask.shape)

    def common_logits(self, features: Tensor, weight: Tensor) -> Tensor:
        """[N, E] -> [N, common]"""
        return features @ weight[: self.common].T + self.bias[: self.common]

    def _parameters_of(self, level: int, weight: Tensor) -> tuple[Tensor, Tensor]:
        if level:
            return weight[self.common :], self.bias[self.common :]
        return (
            torch.cat([weight[: self.common], self.rare_class.weight]),
            torch.cat([self.bias[: self.common], self.rare_class.bias]),
        )

    def _level(self, level: int, features: Tensor, weight: Tensor) -> Tensor:
        if self._quick:
            logits = self._quick[level](features)
        else:
            logits = F.linear(features, *self._parameters_of(level, weight))
        return logits.log_softmax(-1, torch.float32)


class FlatSoftmax(nn.Module):
    """The papers' one linear layer and softmax. It is never tied, so it ignores `weight`."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.common, self.linear = size, nn.Linear(width, size)

    def quicken(self, linear: Linear, weight: Tensor, *, bounded: bool = False) -> None:
        """Its layer has been swapped already, with the model's others."""

    def forward(self, features: Tensor, weight: Tensor) -> Tensor:
        return self.common_logits(features, weight).log_softmax(-1, torch.float32)

    def contenders(self, features: Tensor, weight: Tensor, open_to: Tensor, count: int) -> Tensor:
        return self.forward(features, weight)

    def token_log_probs(self, features: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
        mask = targets != PAD
        found = self.forward(features[mask], weight).gather(1, targets[mask][:, None])[:, 0]
        return found.new_zeros(mask.shape).index_put((mask,), found)

    def common_logits(self, features: Tensor, weight: Tensor) -> Tensor:
        logits: Tensor = self.linear(features)
        return logits


def softmax_for(shape: PaperForm, size: int, width: int) -> WordSoftmax | FlatSoftmax:
    return (FlatSoftmax if shape.paper_form else WordSoftmax)(size, width)


def per_token(token_log_probs: Tensor, ids: Tensor) -> Tensor:
    """log P / N for each row: [B, T] -> [B]."""
    return token_log_probs.sum(1) / (ids != PAD).sum(1)
