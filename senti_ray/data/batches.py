"""Which rows make each step's batch, and their padded ids."""

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from senti_ray.text.vocabulary import EOS, PAD

Rows = NDArray[np.int64]

_BATCHES_PER_POOL = 100


class Sequences:
    """A column of token id lists."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        lists = column.combine_chunks()
        self.lengths = lists.value_lengths().to_numpy().astype(np.int64)
        self._starts = np.cumsum(self.lengths) - self.lengths
        self._ids = lists.flatten().to_numpy()

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> list[int]:
        start = self._starts[row]
        return list(self._ids[start : start + self.lengths[row]].tolist())

    def padded(self, rows: Rows, device: torch.device) -> torch.Tensor:
        """[B, T]: each row's ids, then EOS, then PAD."""
        lengths = self.lengths[rows, None]
        positions = np.arange(lengths.max() + 1)
        ids = self._ids.take(self._starts[rows, None] + positions, mode="clip")
        tail = np.where(positions == lengths, EOS, PAD)
        return torch.from_numpy(np.where(positions < lengths, ids, tail)).to(device)


class Batches:
    """Batches of rows of similar size. A step's batch depends only on the seed and the step."""

    def __init__(
        self,
        sizes: NDArray[np.int64],
        batch_size: int,
        seed: int,
        weights: NDArray[np.float64] | None = None,
    ) -> None:
        self._sizes, self._batch_size, self._seed = sizes, batch_size, seed
        self._weights = np.ones(len(sizes)) if weights is None else weights
        self._per_epoch = max(1, len(sizes) // batch_size)
        self._epoch, self._order = -1, np.empty((0, batch_size), np.int64)

    def __getitem__(self, step: int) -> Rows:
        epoch, index = divmod(step, self._per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffled(epoch)
        return np.asarray(self._order[index])

    def _shuffled(self, epoch: int) -> Rows:
        rng = np.random.default_rng([self._seed, epoch])
        count = self._per_epoch * self._batch_size
        # Evenly spaced draws give each row its due number of turns, give or take one.
        order = rng.permutation(len(self._sizes))
        edges = np.cumsum(self._weights[order])
        draws = (np.arange(count) + rng.random()) * edges[-1] / count
        rows = rng.permutation(order[np.searchsorted(edges, draws)])
        pools = np.arange(count) // (_BATCHES_PER_POOL * self._batch_size)
        rows = rows[np.lexsort((self._sizes[rows], pools))]
        return rng.permutation(rows.reshape(-1, self._batch_size))


def balancing_weights(groups: NDArray[np.int64], strength: float = 1.0) -> NDArray[np.float64]:
    """Row weights under which every group is drawn equally often, or part of the way there."""
    return np.asarray(np.bincount(groups)[groups] ** -float(strength))
