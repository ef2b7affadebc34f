"""Put tokens back together as people write."""

import re
from collections.abc import Sequence

from senti_ray.text.language import Language, has_han
from senti_ray.text.tokens import is_word

SENTENCE_ENDS = frozenset(".!?。")
FULL_WIDTH = dict(zip(",!?:;()~", "，！？：；（）～", strict=True))

_JOINS_LEFT = frozenset(".,!?;:)]}%/…")
_JOINS_RIGHT = frozenset("([{$#@/")
_PAUSES = frozenset(",;:、")
_PAIRS = {'"': '"', "'": "'", "(": ")", "[": "]", "「": "」", "《": "》", "【": "】"}
_QUESTION_OPENERS = frozenset(
    "who who's what what's when where where's why how how's which do does did is are were".split()
)

# Chat corpora often drop the apostrophe.
_CONTRACTIONS = {
    word.replace("'", ""): word
    for word in """i'm i've don't doesn't didn't isn't wasn't aren't weren't hasn't haven't can't
    couldn't wouldn't shouldn't won't that's what's there's he's she's you're they're""".split()
}

_SPACED_APOSTROPHE = re.compile(r"(?<=\w) ?['’] ?(?=(?:s|m|t|d|re|ve|ll)\b)", re.I)
_SPACED_PUNCTUATION = re.compile(r" (?=[.,!?;:%](?!\w))")
_UNSPACED_STOP = re.compile(r"(?<=[a-z]{2}[.!?])(?=[A-Z])")
_LOWER_START = re.compile(r"(?:^|(?<=[.!?] )(?<!\.\. ))[a-z]|\bi\b(?!\.\w)")
_BARE_WORD = re.compile(r"\b[A-Za-z]+\b(?!')")


def polish(text: str, language: Language) -> str:
    """A corpus's reply as a careful person would type it, for a model that copies spelling."""
    if language != "en":
        return text
    text = _SPACED_PUNCTUATION.sub("", _SPACED_APOSTROPHE.sub("'", text))
    text = _BARE_WORD.sub(lambda word: _CONTRACTIONS.get(word[0].lower(), word[0]), text)
    text = _LOWER_START.sub(lambda letter: letter[0].upper(), _UNSPACED_STOP.sub(" ", text))
    return text + _stop_after(text.rpartition(". ")[2].split()[0]) * text[-1].isalnum()


def _stop_after(opener: str) -> str:
    return "?" if opener.lower() in _QUESTION_OPENERS else "."


def needs_space(left: str, right: str, language: Language) -> bool:
    """Whether a space goes between two pieces of text."""
    if not left or not right or has_han(left[-1] + right[0]):
        return False
    if language == "zh":
        return left[-1].isalnum() and right[0].isalnum()
    return right[0] not in _JOINS_LEFT and left[-1] not in _JOINS_RIGHT


def capitalise(word: str) -> str:
    return word[:1].upper() + word[1:]


def join(forms: Sequence[str], language: Language) -> str:
    """A whole reply from its words, each already in its usual spelling."""
    forms = _tidy(forms) or list(forms)
    if language == "zh":
        forms = [FULL_WIDTH.get(form, form) for form in forms]
    else:
        forms = _as_sentences([_CONTRACTIONS.get(form.lower(), form) for form in forms])
    text, open_quotes, after_opening = "", set[str](), False
    for form in forms:
        closing = form in open_quotes
        if not closing and not after_opening and needs_space(text, form, language):
            text += " "
        text += form
        after_opening = form in ("'", '"') and not closing
        if closing or after_opening:
            open_quotes ^= {form}
    return text


def _tidy(forms: Sequence[str]) -> list[str]:
    """Drop unpaired brackets and quotes, and punctuation that has no words to go with."""
    unpaired: set[str] = set()
    for opening, closing in _PAIRS.items():
        marks = [form for form in forms if form in (opening, closing)]
        if marks != [opening, closing] * (len(marks) // 2):
            unpaired |= {opening, closing}
    kept: list[str] = []
    for form in forms:
        if form in unpaired:
            continue
        if form in _PAUSES or form in SENTENCE_ENDS:
            if kept and kept[-1] in _PAUSES:
                kept.pop()
            if not kept or (kept[-1][-1] in SENTENCE_ENDS and form not in "!?"):
                continue
        kept.append(form)
    return kept[:-1] if kept and kept[-1] in _PAUSES else kept


def _as_sentences(forms: Sequence[str]) -> list[str]:
    written, opener = [], ""
    for form in forms:
        starts = not opener and is_word(form)
        if starts:
            opener = form.lower()
        elif form in SENTENCE_ENDS:
            opener = ""
        written.append(capitalise(form) if starts or form.partition("'")[0] == "i" else form)
    if written and written[-1][-1].isalnum():
        written.append(_stop_after(opener))
    return written
