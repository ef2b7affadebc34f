"""The measures that need no model. A text is a list of folded words."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senti_ray.text.lexicon import Lexicon

Words = Sequence[str]


def commonest_share(items: Iterable[Hashable]) -> float:
    counts = Counter(items)
    return max(counts.values()) / counts.total()


def ranks(values: ArrayLike) -> NDArray[np.float64]:
    """From 1 upwards; ties share the mean of their places."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse])


def auc(scores: Sequence[float], positive: Sequence[bool]) -> float:
    """The chance that a positive row outscores a negative one; 0.5 if either kind is missing."""
    chosen = np.asarray(positive, bool)
    n, m = int(chosen.sum()), int((~chosen).sum())
    return float((ranks(scores)[chosen].sum() - n * (n + 1) / 2) / (n * m)) if n and m else 0.5


def rank_correlation(a: Sequence[float], b: Sequence[float]) -> float | None:
    """Spearman's. None when either side never varies."""
    if len(set(a)) < 2 or len(set(b)) < 2:
        return None
    return float(np.corrcoef(ranks(a), ranks(b))[0, 1])


def polar_quality(scores: Sequence[float], labels: Sequence[float]) -> dict[str, float]:
    """A classifier's accuracy and AUC on the rows that are not neutral."""
    polar = [(s, label > 0.5) for s, label in zip(scores, labels, strict=True) if label != 0.5]
    if not polar:
        return {}
    return {
        "accuracy": fmean((score > 0.5) == positive for score, positive in polar),
        "auc": auc([score for score, _ in polar], [positive for _, positive in polar]),
    }


def ngrams(text: Words, n: int) -> list[tuple[str, ...]]:
    return [tuple(text[i : i + n]) for i in range(len(text) - n + 1)]


def distinct(texts: Iterable[Words], n: int) -> float | None:
    """Different n-grams over all n-grams. None when there are none."""
    grams = list(chain.from_iterable(ngrams(text, n) for text in texts))
    return len(set(grams)) / len(grams) if grams else None


@cache
def _bleu() -> Any:
    from sacrebleu import BLEU

    return BLEU(tokenize="none", max_ngram_order=2, effective_order=True, force=True)


def bleu_counts(text: Words, references: Sequence[Words]) -> list[int]:
    """Clipped matches and totals for n = 1, 2; the length; and the closest reference length."""
    found = _bleu().sentence_score(" ".join(text), [" ".join(words) for words in references])
    return [*found.counts, *found.totals, found.sys_len, found.ref_len]


def bleu(counts: Sequence[float], n: int) -> float:
    """Cumulative corpus BLEU-n from 0 to 1, unsmoothed, from the sum of `bleu_counts`."""
    matches, totals, lengths = list(counts[:n]), list(counts[2 : 2 + n]), map(round, counts[4:])
    found = _bleu().compute_bleu(matches, totals, *lengths, "none", max_ngram_order=n)
    return float(found.score / 100)


def embedding_average(
    text: Words, reference: Words, vectors: Mapping[str, NDArray[np.float32]]
) -> float:
    """The cosine of two mean word vectors. Zero if either text has no known word."""
    a, b = (sum(vectors[w] for w in side if w in vectors) for side in (text, reference))
    norms = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.dot(a, b) / norms) if norms else 0.0


def sentiment_words(texts: Iterable[Words], sign: int, lexicon: Lexicon) -> dict[str, float | None]:
    """How many lexicon words of the asked sign, and of the other, were used."""
    used = Counter(word for word in chain.from_iterable(texts) if word in lexicon)
    wrong = Counter({word: count for word, count in used.items() if lexicon[word] != sign})
    return {
        "right_types": len(used) - len(wrong),
        "wrong_types": len(wrong),
        "type_error": len(wrong) / len(used) if used else None,
        "token_error": wrong.total() / used.total() if used else None,
    }
