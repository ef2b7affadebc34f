"""One pass of a chat model for all the texts in hand, with no padding.

The step's tokens go through the model as one sequence. Only attention tells the texts apart, so
transformers is given an attention function that keeps each text's keys and values.

Shapes: N tokens in the step, G key heads, D head width, C capacity in tokens.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from senti_ray.models.chat_steps import Adapted, Features, has_only_attention
from senti_ray.models.tone_adapter import ToneAdapter

# Each of these is tested against transformers' own attention.
FAMILIES = (
    "gemma",
    "gemma3_text",
    "granite",
    "granitemoehybrid",
    "llama",
    "mistral",
    "olmo2",
    "phi3",
    "qwen2",
    "qwen3",
    "smollm3",
)
_CACHED_TOKENS = 8192
_CACHED_PROMPTS = 64
_SMALLEST_POOL = 128  # tokens
_IDLE_BYTES = 256 << 20
# In these multiples torch sums in one order, so a text's result does not depend on its batch.
_QUERIES, _KEYS = 4, 16


def can_share_steps(config: Any) -> bool:
    # These kinds of rotation change with the longest text in the pass.
    stretches = any(
        kind in str(getattr(config, "rope_parameters", "")) for kind in ("dynamic", "longrope")
    )
    experts = getattr(config, "num_local_experts", 0)
    return (
        config.model_type in FAMILIES and has_only_attention(config) and not (stretches or experts)
    )


def _rounded_up(number: int, multiple: int) -> int:
    return number + -number % multiple


class _Memory:
    pool: "_Pool"

    def __init__(self, length: int) -> None:
        self.length = length

    @property
    def states(self) -> Tensor:
        """[layers, 2 G, length, D]"""
        return self.pool.states[:, self.pool.members.index(self), :, : self.length]


class _Pool:
    """The keys and values of texts of like length, side by side: [layers, slots, 2 G, C, D]."""

    def __init__(self, like: Tensor, capacity: int) -> None:
        layers, heads, _, width = like.shape
        self.capacity, self.states = capacity, like.new_zeros(layers, 1, heads, capacity, width)
        self.members: list[_Memory] = []

    def add(self, memory: _Memory, states: Tensor) -> None:
        if len(self.members) == self.states.shape[1]:
            self.states = torch.cat([self.states, torch.zeros_like(self.states)], 1)
        self.members.append(memory)
        memory.pool = self
        memory.states.copy_(states)

    def remove(self, memory: _Memory) -> None:
        """The last member takes its slot."""
        slot, last = self.members.index(memory), self.members[-1]
        if last is not memory:
            self.states[:, slot, :, : last.length] = last.states
        self.members[slot] = last
        self.members.pop()


class _Group:
    """A pool's share of a step: `count` new tokens for each member, from token `start` on."""

    def __init__(self, pool: _Pool, start: int, count: int) -> None:
        lengths, device = [memory.length for memory in pool.members], pool.states.device
        self.tokens = slice(start, start + count * len(lengths))
        self.slots = torch.arange(len(lengths), device=device)[:, None]
        self.places = torch.tensor(lengths, device=device)[:, None] + torch.arange(
            count, device=device
        )
        self.states = pool.states[:, : len(lengths), :, : _rounded_up(max(lengths) + count, _KEYS)]
        self._masks: dict[int | None, Tensor] = {}

    def attend(
        self, layer: int, query: Tensor, new: Tensor, scale: float, window: int | None
    ) -> Tensor:
        """[N, heads, D], and the new keys and values [N, 2 G, D] -> [tokens, heads, D]"""
        (rows, count), states = self.places.shape, self.states[layer]
        states[self.slots, :, self.places] = new[self.tokens].unflatten(0, (rows, count))
        keys, values = states.chunk(2, 1)
        # The heads that share a key head become further queries of it.
        groups, (_, heads, width) = keys.shape[1], query.shape
        asked = query[self.tokens].reshape(rows, count, groups, -1, width).transpose(1, 2)
        asked, real = asked.flatten(2, 3), count * heads // groups
        if real % _QUERIES:
            asked = F.pad(asked, (0, 0, 0, -real % _QUERIES))
        mask = self._mask(heads // groups, window)
        found = F.scaled_dot_product_attention(asked, keys, values, mask, scale=scale)
        found = found[:, :, :real].unflatten(2, (count, -1)).transpose(1, 2)
        return found.reshape(-1, heads, width)

    def _mask(self, repeats: int, window: int | None) -> Tensor:
        if window not in self._masks:
            places = self.places.repeat_interleave(repeats, 1)
            places = F.pad(places, (0, -places.shape[1] % _QUERIES))
            back = places[:, None, :, None] - torch.arange(self.states.shape[3]).to(places)
            seen = (back >= 0) & (back < window) if window else back >= 0
            self._masks[window] = torch.where(seen, 0, -torch.inf).to(self.states.dtype)
        return self._masks[window]


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    groups: list[_Group],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    layer: Any = module.layer_idx
    query, new = query[0].transpose(0, 1), torch.cat([key, value], 1)[0].transpose(0, 1)
    found = [group.attend(layer, query, new, scaling, sliding_window) for group in groups]
    return (torch.cat(found) if len(found) > 1 else found[0])[None], None


@dataclass(eq=False)
class _CachedPrompt:
    ids: NDArray[np.int64]
    states: Tensor

    def shared_with(self, ids: NDArray[np.int64]) -> int:
        size = min(len(ids), len(self.ids))
        return int(np.append(self.ids[:size] != ids[:size], True).argmax())


class SharedSteps(Adapted):
    def __init__(self, lm: Any, adapter: ToneAdapter | None, dtype: torch.dtype) -> None:
        from transformers import AttentionInterface

        super().__init__(lm, adapter)
        AttentionInterface.register("senti_ray", _attention)
        lm.set_attn_implementation("senti_ray")
        config = lm.config
        width = (
            getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        )
        shape = config.num_hidden_layers, 2 * config.num_key_value_heads, 0, width
        self._nothing = torch.empty(shape, dtype=dtype, device=self.device)
        self._pools: dict[int, _Pool] = {}  # of the replies, by capacity
        self._prompts: list[_CachedPrompt] = []  # the latest last

    def open(self, prompt: list[int]) -> tuple[_Memory, int]:
        ids, states = np.array(prompt[:-1]), self._nothing
        if self._prompts:
            best = max(self._prompts, key=lambda cached: cached.shared_with(ids))
            states = best.states[:, :, : best.shared_with(ids)]
        memory = _Memory(states.shape[2])
        _Pool(states, _rounded_up(len(prompt), _KEYS)).add(memory, states)
        return memory, memory.length

    def advance(
        self,
        reading: list[tuple[_Memory, list[int]]],
        writing: list[tuple[_Memory, list[int], Features]],
    ) -> Tensor:
        for memory, _, _ in writing:
            if memory.length == memory.pool.capacity:
                states = memory.states.clone()
                self.close(memory)
                self._place(memory, states)
        given = {memory: ids for memory, ids, _ in writing} | dict(reading)
        pools = dict.fromkeys(memory.pool for memory in given)
        pieces = {memory: given[memory] for pool in pools for memory in pool.members}
        groups: list[_Group] = []
        for pool in pools:
            start = groups[-1].tokens.stop if groups else 0
            groups.append(_Group(pool, start, len(pieces[pool.members[0]])))
        inputs = {
            "input_ids": self.row([token for ids in pieces.values() for token in ids]),
            "position_ids": torch.cat([group.places.flatten() for group in groups])[None],
            "groups": groups,
            "use_cache": False,
        }
        for memory, ids in pieces.items():
            memory.length += len(ids)
        if not writing:
            self.lm.base_model(**inputs)
            return torch.empty(0, 0)
        ends = dict(zip(pieces, accumulate(map(len, pieces.values())), strict=True))
        lasts = self.row([ends[memory] - 1 for memory, _, _ in writing])[0]
        with self.toned([features for _, _, features in writing], lasts):
            return self.lm(**inputs, logits_to_keep=lasts).logits[0]

    def branch(self, memory: _Memory, prompt: list[int], count: int) -> list[_Memory]:
        ids, states = np.array(prompt[:-1]), memory.states  # the last token had a tone
        memory.pool.members.clear()  # a cycle would keep its states until the next collection
        self._prompts = [old for old in self._prompts if old.shared_with(ids) < len(old.ids)]
        self._prompts = [
            *self._prompts[1 - _CACHED_PROMPTS :],
            _CachedPrompt(ids, states[:, :, :-1]),
        ]
        while sum(len(cached.ids) for cached in self._prompts) > _CACHED_TOKENS:
            del self._prompts[0]
        return [self._place(_Memory(memory.length), states) for _ in range(count)]

    def rewind(self, memory: _Memory, count: int) -> None:
        memory.length -= count

    def close(self, memory: _Memory) -> None:
        pool = memory.pool
        pool.remove(memory)
        if not pool.members:
            # Fresh memory costs a page fault for every few tokens, so one idle pool is kept.
            self._pools = {size: other for size, other in self._pools.items() if other.members}
            if pool.states.nbytes <= _IDLE_BYTES:
                self._pools[pool.capacity] = pool

    def _place(self, memory: _Memory, states: Tensor) -> _Memory:
        """Pools double in capacity, so one long text does not slow the short ones."""
        capacity = max(_SMALLEST_POOL, 1 << memory.length.bit_length())
        if capacity not in self._pools:
            self._pools[capacity] = _Pool(states, capacity)
        self._pools[capacity].add(memory, states)
        return memory
