"""A user dictionary: Chinese terms that stay whole, however the segmenter cut them."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

from senti_ray.text.language import has_han
from senti_ray.text.tokens import words


def as_term(entry: str) -> str | None:
    """None for an entry with no Chinese, which spaces delimit already."""
    return "".join(words(entry)) if has_han(entry) else None


class Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = frozenset(terms)
        self._lengths = sorted({len(term) for term in self._terms}, reverse=True)

    def regroup(self, tokens: Iterable[str]) -> Iterable[str]:
        """The same characters, cut so that each term is one token. The longest term wins."""
        if not self._terms:
            return tokens
        tokens = list(tokens)
        text, cuts = "".join(tokens), {0, *accumulate(map(len, tokens))}

        def may_cut(at: int) -> bool:
            return at in cuts or has_han(text[at : at + 1])

        start = 0
        while start < len(text):
            ends = (start + n for n in self._lengths if text[start : start + n] in self._terms)
            end = min(next(ends, start), len(text))
            if end > start and may_cut(start) and may_cut(end):
                cuts.difference_update(range(start, end))
                cuts.update((start, end))
                start = end
            else:
                start += 1
        return [text[a:b] for a, b in pairwise(sorted(cuts))]
