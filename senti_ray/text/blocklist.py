"""Words that our own models may not write."""

import re
from collections.abc import Iterable
from importlib.resources import files

from senti_ray.settings import Settings
from senti_ray.text.files import read_text, split_lines
from senti_ray.text.language import HAN, has_han
from senti_ray.text.tokens import fold, words

_SCRIPT_RUNS = re.compile(rf"[{HAN}]+|[^\s{HAN}]+")


def _units(tokens: Iterable[str]) -> list[str]:
    """Chinese by character, since a term may span words or lie within one; the rest by word."""
    return [
        unit
        for token in tokens
        for unit in (token if has_han(token) else token.removesuffix("'s").split("-"))
    ]


class Blocklist:
    """Blind to case and script. One Chinese character is blocked only as a word on its own."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {tuple(_units(_SCRIPT_RUNS.findall(fold(term)))) for term in terms} - {()}
        self._lengths = sorted({len(term) for term in self._terms})
        self._openers = {term[0] for term in self._terms}

    def hits(self, tokens: list[str]) -> set[int]:
        """The positions of the tokens that make up blocked terms."""
        units, found = _units(tokens), set[int]()
        if self._openers.isdisjoint(units):
            return found
        owners = [i for i, token in enumerate(tokens) for _ in _units([token])]
        starts = [start for start, unit in enumerate(units) if unit in self._openers]
        for size in self._lengths:
            for start in (start for start in starts if start + size <= len(units)):
                if tuple(units[start : start + size]) in self._terms:
                    part_of_a_word = has_han(units[start]) and len(tokens[owners[start]]) > 1
                    if size > 1 or not part_of_a_word:
                        found.update(owners[start : start + size])
        return found

    def ids_in(self, tokens: Iterable[str]) -> list[int]:
        return [index for index, token in enumerate(tokens) if self.hits([token])]

    def finds(self, text: str) -> bool:
        return bool(self.hits(words(text)))


def insults() -> Blocklist:
    """Words that are rude but not obscene. `dial` avoids them, and guidance never adds them."""
    return Blocklist(
        (files(__package__) / "blocked" / "insults.txt").read_text("utf-8").split("\n")
    )


class BlocklistConfig(Settings):
    defaults: bool = True  # the built-in slurs and obscenities, English and Chinese
    words: list[str] = []
    files: list[str] = []  # one term per line

    def load(self, *languages: str) -> Blocklist:
        built_in = (files(__package__) / "blocked" / f"{name}.txt" for name in {"en", *languages})
        terms = [
            term for path in built_in if self.defaults for term in path.read_text("utf-8").split()
        ]
        listed = [line for path in self.files for line in split_lines(read_text(path))]
        return Blocklist(terms + self.words + listed)
