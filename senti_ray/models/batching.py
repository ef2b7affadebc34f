"""Run a model over any number of inputs, in bounded batches of similar length."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_batches(
    function: Callable[[list[Item]], Iterable[Result]],
    items: Sequence[Item],
    length: Callable[[Item], int],
    *,
    max_rows: int = 256,
    max_tokens: int = 8192,
) -> list[Result]:
    """One result per item, in the items' order."""
    lengths = [length(item) + 1 for item in items]
    order = sorted(range(len(items)), key=lengths.__getitem__, reverse=True)
    results: dict[int, Result] = {}
    while (start := len(results)) < len(order):
        rows = order[start : start + max(1, min(max_rows, max_tokens // lengths[order[start]]))]
        results.update(zip(rows, function([items[row] for row in rows]), strict=True))
    return [results[row] for row in range(len(items))]
