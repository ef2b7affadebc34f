"""Tell English from Chinese, and move between the two Chinese scripts."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal

Language = Literal["en", "zh"]
LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}

HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HAN = re.compile(f"[{HAN}]")
_LATIN_WORD = re.compile("[A-Za-z]+")


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def is_chinese(text: str) -> bool:
    return has_han(text) and len(_HAN.findall(text)) >= len(_LATIN_WORD.findall(text))


def detect_language(texts: Sequence[str]) -> Language:
    sample = texts[:: max(1, len(texts) // 2000)]
    return "zh" if 2 * sum(map(is_chinese, sample)) > len(sample) else "en"


@cache
def _converter(name: str) -> Any:
    import opencc

    return opencc.OpenCC(name)


def to_simplified(text: str) -> str:
    return str(_converter("t2s").convert(text)) if has_han(text) else text


def to_traditional(text: str) -> str:
    return str(_converter("s2tw").convert(text)) if has_han(text) else text


def is_traditional(texts: Iterable[str]) -> bool:
    """Whether more of the texts would change in becoming Simplified than Traditional."""
    return sum((to_simplified(t) != t) - (to_traditional(t) != t) for t in texts) > 0
