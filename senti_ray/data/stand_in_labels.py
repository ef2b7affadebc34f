"""Labelled texts for a run that was given none: its own replies, under labels from elsewhere."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from senti_ray.data.corpus import sample, select, word_lists
from senti_ray.data.readers import Source
from senti_ray.text.lexicon import Lexicon
from senti_ray.text.negation import is_negation

Scorer = Callable[[Sequence[Sequence[str]]], list[float]]

_ROWS = 100_000
_NEGATION_REACH = 2


def lexicon_scorer(lexicon: Lexicon) -> Scorer:
    """The sign of the word count, in which a word counts the other way just after a negation."""

    def score(text: Sequence[str]) -> float:
        total = 0
        for at, word in enumerate(text):
            before = text[max(0, at - _NEGATION_REACH) : at]
            negated = any(is_negation(w) and w not in lexicon for w in before)
            total += lexicon.get(word, 0) * (-1 if negated else 1)
        return 0.5 + 0.5 * ((total > 0) - (total < 0))

    return lambda texts: list(map(score, texts))


def scored_replies(pairs: pa.Table, score: Scorer, scorer_name: str) -> Source:
    rows = sample(
        select(pairs.select(["response", "response_words", "split"]), split="train"), _ROWS
    )
    labels = pa.array(score(word_lists(rows, "response_words")), pa.float64())
    table = pa.table({"text": rows["response"], "label": labels})
    return Source(f"replies labelled by the {scorer_name}", "sentiment", table)
