"""A frozen chat model's loss on several replies to each prompt, at little cost.

Prompts are read once, with no gradient, and so is an opening that they share.
"""

from contextlib import AbstractContextManager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

IGNORED = -100
_LIKELY = 8192
_SEARCHED_EVERY = 5  # places; the whole output layer at each would be a fifth of a step's cost


class _LikelyHead(nn.Module):
    """Logits for the targets and the likeliest tokens alone. The rest have next to no gradient."""

    def __init__(self, head: nn.Linear) -> None:
        super().__init__()
        self.head, self.columns = head, torch.empty(0)

    def forward(self, hidden: Tensor) -> Tensor:
        """`columns` holds the targets before the call, and all the chosen tokens after it."""
        with torch.no_grad():
            logits = self.head(hidden[:, ::_SEARCHED_EVERY].flatten(0, 1))
            nearest = logits.sub_(logits.amax(1, keepdim=True)).amax(0)
            likely = nearest.topk(min(_LIKELY, len(nearest))).indices
            self.columns = torch.cat([self.columns, likely]).unique()
        bias = None if self.head.bias is None else self.head.bias[self.columns]
        return F.linear(hidden, self.head.weight[self.columns], bias)


class ReplyLoss:
    def __init__(self, lm: Any) -> None:
        self._lm, self._head = lm, _LikelyHead(lm.get_output_embeddings())
        lm.set_output_embeddings(self._head)

    def __call__(
        self,
        prompts: list[list[int]],
        inputs: Tensor,
        places: Tensor,
        targets: Tensor,
        toned: AbstractContextManager[None],
    ) -> Tensor:
        """Each prompt's replies lie end to end in [B, T]; `places` count from each one's start."""
        cache = self._read(prompts)
        lengths = torch.tensor(list(map(len, prompts)), device=places.device)
        in_prompt = torch.arange(max(map(len, prompts)), device=places.device) < lengths[:, None]
        order = torch.arange(places.shape[1], device=places.device)
        back = order[:, None] - order
        in_reply = (back >= 0) & (back <= places[:, :, None])
        seen = torch.cat([in_prompt[:, None].expand(-1, len(order), -1), in_reply], 2)
        real = targets != IGNORED
        self._head.columns = targets[real]
        with toned:
            logits = self._lm(
                input_ids=inputs,
                attention_mask=self._mask(seen),
                position_ids=lengths[:, None] + places,
                cache=cache,
            ).logits
        columns = torch.searchsorted(self._head.columns, targets).where(real, IGNORED)
        losses = F.cross_entropy(logits.flatten(0, 1).float(), columns.flatten(), reduction="none")
        return losses.view_as(targets).sum(1)

    @torch.no_grad()
    def _read(self, prompts: list[list[int]]) -> Any:
        """The prompts go through the model as one tree, and its cache is then dealt out in rows."""
        from transformers import DynamicCache

        nodes: dict[tuple[int, ...], int] = {}
        paths = [
            torch.tensor([nodes.setdefault(tuple(p[: i + 1]), len(nodes)) for i in range(len(p))])
            for p in prompts
        ]
        seen = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for path in paths:
            seen[path[:, None], path] = path[:, None] >= path
        cache, device = DynamicCache(), self._lm.device
        self._lm.base_model(
            input_ids=torch.tensor([[node[-1] for node in nodes]], device=device),
            attention_mask=self._mask(seen[None].to(device)),
            position_ids=torch.tensor([[len(node) - 1 for node in nodes]], device=device),
            cache=cache,
            use_cache=True,
        )
        rows = pad_sequence(paths, batch_first=True).to(device)
        return DynamicCache(
            (keys[0][:, rows].transpose(0, 1), values[0][:, rows].transpose(0, 1))
            for keys, values, _ in cache
        )

    def _mask(self, seen: Tensor) -> Tensor:
        dtype = self._lm.dtype
        return torch.where(seen[:, None], 0, torch.finfo(dtype).min).to(dtype)
