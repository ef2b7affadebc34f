"""Positive and negative words, counted as the dual-decoder paper counts them."""

from collections.abc import Iterable
from importlib.resources import files

from senti_ray.text.tokens import fold

Lexicon = dict[str, int]  # folded word -> 1 or -1

# HowNet lists these, but they are rarely used for their sentiment. The paper removes them too.
_EVERYDAY_WORDS = frozenset("是能大老小黑")


def build_lexicon(entries: Iterable[tuple[str, int]]) -> Lexicon:
    """Fold the words, and leave out those listed with both signs."""
    signs: dict[str, set[int]] = {}
    for word, sign in entries:
        signs.setdefault(fold(word), set()).add(sign)
    return {
        word: found.pop()
        for word, found in signs.items()
        if len(found) == 1 and word not in _EVERYDAY_WORDS
    }


def vader_lexicon() -> Lexicon:
    lines = (files("vaderSentiment") / "vader_lexicon.txt").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line)
    return build_lexicon((row[0], 1 if float(row[1]) > 0 else -1) for row in rows)


def polarity(text_words: Iterable[str], lexicon: Lexicon) -> int:
    """The sign of positive minus negative words. Negation is ignored, as in the paper."""
    total = sum(lexicon.get(word, 0) for word in text_words)
    return (total > 0) - (total < 0)
