"""What an edit of someone else's text must leave alone."""

import re
from collections.abc import Callable, Collection
from functools import cache

from senti_ray.text.draft import Draft
from senti_ray.text.language import has_han
from senti_ray.text.negation import is_negation
from senti_ray.text.tokens import is_word, spans, words
from senti_ray.text.vocabulary import UNK

_NUMBER_WORDS = frozenset(
    """zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty
    hundred thousand million billion half""".split()
)
_ASCII_RUN = re.compile(r"[!-~]+")
_PLAIN_WORD = re.compile(r"[A-Za-z'-]*")
_EDGE_PUNCTUATION = ".,!?;:()\"'*"


@cache
def _chinese_names_and_numbers() -> frozenset[str]:
    import jieba

    with jieba.Tokenizer().get_dict_file() as dictionary:
        entries = [line.split() for line in dictionary.read().decode().splitlines()]
    return frozenset(word for word, _, tag in entries if tag in ("nr", "ns", "nt", "nrt", "m"))


def _facts(text: str) -> tuple[list[str], list[str]]:
    """Numbers, links and code as written; and every negation, number and symbol, in order."""
    runs = (run.strip(_EDGE_PUNCTUATION) for run in _ASCII_RUN.findall(text))
    return (
        [run for run in runs if not _PLAIN_WORD.fullmatch(run)],
        [
            word
            for word in words(text)
            if is_negation(word)
            or word in _NUMBER_WORDS
            or not is_word(word)
            or any(map(str.isdigit, word))
        ],
    )


class Guard:
    """`is_polar` says whether a word on its own carries sentiment."""

    def __init__(self, draft: Draft, is_polar: Callable[[str], int]) -> None:
        self._facts = _facts(draft.text)
        self._protected = {i for i, token in enumerate(draft.ids) if token == UNK}
        starts = {start: i for i, (start, _) in enumerate(draft.spans)}
        text_words = words(draft.text)
        negated = False
        for word, (start, end) in zip(text_words, spans(draft.text, text_words), strict=True):
            written, position = draft.text[start:end], starts[start]
            if word not in draft.vocabulary.ids:
                protected = True
            elif has_han(word):
                protected = (negated or word in _chinese_names_and_numbers()) and not is_polar(word)
            elif written != written.lower():
                # "Terrible" may start a sentence, but so may "Mark".
                common = draft.starts_sentence(position) and word not in draft.vocabulary.forms
                protected = not (common and is_polar(word))
            else:
                # "can't refund" must not become "can't wait".
                protected = negated and not is_polar(word)
            if protected or is_negation(word):
                self._protected.update(starts[at] for at in range(start, end) if at in starts)
            negated = is_negation(word)

    def allows(self, text: str, kept: Collection[int]) -> bool:
        """`kept` holds the draft's positions that the edit left in place."""
        return self._protected.issubset(kept) and _facts(text) == self._facts
