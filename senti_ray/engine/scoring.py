"""Scores of any dial for texts of any length, and what the user's own turns tell."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

from senti_ray.dials.tone import SENTIMENT
from senti_ray.engine.catalog import SCORER, Catalog
from senti_ray.engine.executor import Executor
from senti_ray.methods.spec import Component
from senti_ray.text.sentences import stretches

Reading = dict[str, float]

_PIECE_CHARS = 2_000
_TURNS_KEPT = 4096


def _combined(pieces: list[str], readings: list[Reading]) -> Reading:
    """The mean by length. Distress anywhere is distress."""
    if len(readings) == 1:
        return readings[0]
    total = sum(map(len, pieces))
    return {
        name: max(reading[name] for reading in readings)
        if name == "distress"
        else round(sum(r[name] * len(p) for p, r in zip(pieces, readings, strict=True)) / total, 4)
        for name in readings[0]
    }


class Scoring:
    def __init__(self, catalog: Catalog, executor: Executor) -> None:
        self._catalog, self._executor = catalog, executor
        self._turns: OrderedDict[bytes, Reading] = OrderedDict()

    async def score(self, texts: Sequence[str], dial: str = SENTIMENT) -> list[float]:
        return [reading[dial] for reading in await self.read(texts, self._catalog.scorer(dial))]

    async def read(
        self, texts: Sequence[str], scorer: Component = SCORER, method: str = "read"
    ) -> list[Reading]:
        """A long text goes in pieces, so that a server can answer others in between."""
        if callable(scorer.options.get("choice")) or all(len(t) <= _PIECE_CHARS for t in texts):
            return await self._executor.call(scorer.name, method, texts)
        cut = [stretches(text, _PIECE_CHARS) for text in texts]
        found = iter(await self._executor.call(scorer.name, method, [p for c in cut for p in c]))
        return [_combined(pieces, [next(found) for _ in pieces]) for pieces in cut]

    async def read_turns(self, turns: Sequence[str]) -> dict[str, Reading]:
        """A chat sends each turn several times, so readings are kept, under digests."""
        keys = {turn: hashlib.blake2b(turn.encode(), digest_size=16).digest() for turn in turns}
        found = {turn: known for turn, key in keys.items() if (known := self._turns.get(key))}
        new = [turn for turn in keys if turn not in found]
        for turn, reading in zip(new, await self.read(new, SCORER, "screen"), strict=True):
            found[turn] = self._turns[keys[turn]] = reading
        with suppress(KeyError):  # another thread was quicker
            while len(self._turns) > _TURNS_KEPT:
                self._turns.popitem(last=False)
        return found
