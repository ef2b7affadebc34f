"""Advance many texts through a chat model, a step at a time."""

from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor, nn

from senti_ray.models.tone_adapter import ToneAdapter, decoder_layers

Memory = TypeVar("Memory")
Features = list[float] | None  # an adapter's; None leaves the model as it is


class Steps(Protocol[Memory]):
    """A memory holds what the model has read of one text."""

    def open(self, prompt: list[int]) -> tuple[Memory, int]:
        """A memory for the prompt, and how many of its tokens that holds already: never all."""

    def advance(
        self,
        reading: list[tuple[Memory, list[int]]],
        writing: list[tuple[Memory, list[int], Features]],
    ) -> Tensor:
        """Read pieces of prompts, and give logits [B, V] for what follows each of `writing`.

        Those are prompts' last pieces, and a token of every open reply. Only their last tokens
        have the features.
        """

    def branch(self, memory: Memory, prompt: list[int], count: int) -> list[Memory]:
        """One memory for each reply to a prompt that has been read."""

    def rewind(self, memory: Memory, count: int) -> None:
        """Forget a reply's last tokens."""

    def close(self, memory: Memory) -> None:
        """A reply has ended."""


def has_only_attention(config: Any) -> bool:
    """False for a model with recurrent or convolutional layers."""
    from transformers import DynamicCache

    return not any(hasattr(layer, "conv_states") for layer in DynamicCache(config=config).layers)


class Adapted:
    """A language model with its adapter, if it has one."""

    def __init__(self, lm: Any, adapter: ToneAdapter | None) -> None:
        self.lm, self.device = lm, lm.device
        self._adapter = adapter
        self._layers = decoder_layers(lm) if adapter else nn.ModuleList()

    def toned(
        self, features: list[Features], places: Tensor | None = None
    ) -> AbstractContextManager[None]:
        """For a pass over one sequence, whose tokens at `places` have these features."""
        if self._adapter is None or not any(features):
            return nullcontext()
        zeros = [0.0] * self._adapter.shape.feature_count
        rows = torch.tensor([[f or zeros for f in features]])
        return self._adapter.applied(self._layers, rows, places)

    def row(self, values: list[int]) -> Tensor:
        return torch.tensor([values], device=self.device)


@dataclass
class _OwnCache:
    cache: Any = None
    after_prompt: Any = None
    written: list[tuple[list[int], Features]] = field(default_factory=list)


class SeparateSteps(Adapted):
    """One pass for each text, with the model's own cache. It suits every architecture."""

    def open(self, prompt: list[int]) -> tuple[_OwnCache, int]:
        return _OwnCache(), 0

    def advance(
        self,
        reading: list[tuple[_OwnCache, list[int]]],
        writing: list[tuple[_OwnCache, list[int], Features]],
    ) -> Tensor:
        for memory, ids in reading:
            self._read(memory, ids)
        logits = [self._write(*each) for each in writing]
        return torch.stack(logits) if logits else torch.empty(0, 0)

    def branch(self, memory: _OwnCache, prompt: list[int], count: int) -> list[_OwnCache]:
        return [_OwnCache(deepcopy(memory.cache), memory.cache) for _ in range(count)]

    def rewind(self, memory: _OwnCache, count: int) -> None:
        """A recurrent state cannot be cut short, so the reply is read again."""
        kept = memory.written[:-count]
        memory.cache, memory.written = deepcopy(memory.after_prompt), []
        for ids, features in kept:
            self._write(memory, ids, features)

    def close(self, memory: _OwnCache) -> None:
        memory.cache = memory.after_prompt = None

    def _write(self, memory: _OwnCache, ids: list[int], features: Features) -> Tensor:
        memory.written.append((ids, features))
        with self.toned([features], self.row([len(ids) - 1])[0]):
            return self._read(memory, ids)

    def _read(self, memory: _OwnCache, ids: list[int]) -> Tensor:
        output = self.lm(
            input_ids=self.row(ids), cache=memory.cache, use_cache=True, logits_to_keep=1
        )
        memory.cache = output.cache
        return output.logits[0, -1]
