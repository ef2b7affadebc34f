"""95% percentile bootstrap intervals, resampling whole posts."""

from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

_DRAWS = 500


class Estimate(TypedDict):
    value: float
    low: NotRequired[float]
    high: NotRequired[float]


class Bootstrap:
    """Every measure uses the same draws, and the replies to one post are drawn together."""

    def __init__(self, posts: int) -> None:
        draws = np.random.default_rng(0).multinomial(posts, [1 / posts] * posts, _DRAWS)
        self._times_drawn = draws.astype(np.float64)

    def estimate(
        self,
        posts: Sequence[int],
        counts: Sequence[Sequence[float]],
        of_sums: Callable[[Any], float],
    ) -> Estimate:
        """A measure of the sum of `counts`, which has a row for each entry of `posts`."""
        per_post = np.zeros((self._times_drawn.shape[1], len(counts[0])))
        np.add.at(per_post, np.asarray(posts), np.asarray(counts, np.float64))
        resampled = [of_sums(sums) for sums in (self._times_drawn @ per_post).tolist() if any(sums)]
        low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
        return {"value": of_sums(per_post.sum(0).tolist()), "low": low, "high": high}

    def mean(self, posts: Sequence[int], values: Sequence[float]) -> Estimate:
        return self.estimate(posts, [(value, 1) for value in values], lambda s: float(s[0] / s[1]))
