"""Training pairs for rewriters, made by spoiling the sentiment of real sentences."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from senti_ray.text.surface import SENTENCE_ENDS
from senti_ray.text.tokens import is_word
from senti_ray.text.vocabulary import SPECIALS, Vocabulary

_POLAR = 1.0  # log-odds beyond which a word carries sentiment
_SUBSTITUTES = 8
_POOL = 3000


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


class Spoiler:
    """Swaps, drops or contradicts the words that give a sentence its sentiment.

    The spoilt sentence is the input and the real one the target, so a model only ever learns to
    write real text.
    """

    def __init__(
        self, sentences: pa.Table, vocabulary: Vocabulary, vectors: NDArray[np.float32]
    ) -> None:
        def frequencies(side: pa.ChunkedArray) -> NDArray[np.float64]:
            ids = pc.list_flatten(sentences.filter(side)["ids"]).to_numpy()
            return np.asarray(np.bincount(ids, minlength=len(vocabulary)) / max(1, len(ids)))

        positive = frequencies(pc.greater(sentences["score"], 0.7))
        negative = frequencies(pc.less(sentences["score"], 0.3))
        real = np.array([is_word(token) for token in vocabulary.tokens])
        real[: len(SPECIALS)] = False
        smoothing = 1e-5
        self.leaning = np.log((positive + smoothing) / (negative + smoothing)) * real
        self._stops = {
            vocabulary.ids[stop] for stop in {*SENTENCE_ENDS, ","} & vocabulary.ids.keys()
        }

        commonness = np.log(positive + negative + 1e-9)
        classes = np.sign(self.leaning) * (np.abs(self.leaning) > _POLAR)
        self._substitutes, self._intruders = {}, {}
        for sign in (-1, 0, 1):
            pool = np.flatnonzero(real & (classes == sign))[:_POOL]
            pool = pool if len(pool) else np.flatnonzero(real)[:_POOL]
            # Word vectors put opposites side by side, since they fit the same places.
            fit = 12 * (vectors @ vectors[pool].T) + 0.7 * commonness[pool]
            best = np.argsort(-fit, axis=1)[:, :_SUBSTITUTES]
            chances = _softmax(np.take_along_axis(fit, best, 1))
            self._substitutes[sign] = pool[best], chances.cumsum(1)
            self._intruders[sign] = pool, _softmax(1.5 * commonness[pool]).cumsum()

    def spoil(self, ids: list[int], sign: int, rng: np.random.Generator) -> list[int]:
        """A version of a positive (1) or negative (-1) sentence that has lost its sentiment."""
        if not ids:
            return ids
        strengths = sign * self.leaning[ids]
        strongest = int(strengths.argmax())
        if rng.random() < 0.15 and (rest := self._without_clause(ids, strongest)):
            return rest
        spoilt: list[int] = []
        for position, token in enumerate(ids):
            chance = min(0.9, 0.6 * (strengths[position] - _POLAR / 2))
            if strengths[position] <= 0 or (position != strongest and rng.random() > chance):
                spoilt.append(token)
                continue
            action, draw = rng.random(2) * 0.999
            if action < 0.7:
                choices, chances = self._substitutes[-sign if action < 0.55 else 0]
                spoilt.append(int(choices[token, chances[token].searchsorted(draw)]))
            elif action < 0.82:
                choices, chances = self._intruders[-sign]
                spoilt += [int(choices[chances.searchsorted(draw)]), token]
        return spoilt or ids

    def _without_clause(self, ids: list[int], position: int) -> list[int]:
        ends = [i + 1 for i, token in enumerate(ids) if token in self._stops]
        start = max((end for end in ends if end <= position), default=0)
        end = min((end for end in ends if end > position), default=len(ids))
        return ids[:start] + ids[end:] if end - start <= 5 else []
