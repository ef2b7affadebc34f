"""Turn a file's labels into sentiments from 0 to 1."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Any

from senti_ray.errors import SentiRayError

_POSITIVE = """positive pos good true like happy happiness joy joyful love admiration amusement
approval caring excitement excited gratitude grateful optimism hopeful pride proud relief content
confident impressed trust trusting 正面 正向 积极 積極 褒义 褒義 好评 好評 喜欢 喜歡 高兴 高興
开心 開心 推"""
_NEGATIVE = """negative neg bad false sad sadness anger angry disgust disgusted fear fearful afraid
annoyance annoyed disappointment disappointed disapproval embarrassment embarrassed grief
nervousness remorse anxious ashamed devastated furious guilty jealous lonely terrified hate worry
负面 負面 负向 負向 消极 消極 贬义 貶義 差评 差評 悲伤 悲傷 愤怒 憤怒 厌恶 厭惡 恐惧 恐懼 噓 嘘"""
_NEUTRAL = "neutral neu none other 中性 中立 其他 →"
_WORDS = {
    word: value
    for value, names in [(1.0, _POSITIVE), (0.0, _NEGATIVE), (0.5, _NEUTRAL)]
    for word in names.split()
}
_STRAY = 5  # a label this many times the size of every other is no part of their scale


def parse_number(label: str) -> float | None:
    try:
        value = float(unicodedata.normalize("NFKC", label).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _name(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".。")


def is_label(cell: str) -> bool:
    return _name(cell) in _WORDS or parse_number(cell) is not None


def _key(label: str) -> str | float:
    number = parse_number(label)
    return _name(label) if number is None else number


def _scale(values: set[float], signs_only: bool) -> dict[float, float] | None:
    """None for numbers that could be a scale or class numbers."""
    low, high = min(values, default=0), max(values, default=0)
    if signs_only and low < 0:
        return {value: 0.5 + 0.5 * ((value > 0) - (value < 0)) for value in values}
    if low >= 0 and high <= 1:
        return {value: value for value in values}
    if low >= -1 and high <= 1:
        return {value: (value + 1) / 2 for value in values}
    if values <= {0, 2, 4} and high == 4:  # Sentiment140
        return {value: value / 4 for value in values}
    return None


def read_labels(
    lines: Mapping[str, int], path: str, given: Mapping[str, float], *, signs_only: bool = False
) -> dict[str, float]:
    """The sentiment of each label that has one. `lines` says where each label first stands.

    `given` is the user's mapping. In a file that it is meant for, it replaces the built-in one.
    With `signs_only`, as for a lexicon, numbers on any scale around zero are read by their sign.
    """
    keys = {label: _key(label) for label in lines if label}
    own, present = {_key(name): value for name, value in given.items()}, set(keys.values())
    numbers = {key for key in present if isinstance(key, float)}
    scale = _scale(numbers, signs_only)
    # A mapping of five stars is not meant for another file's 0 and 1, though they share a number.
    is_for_another = scale and not (numbers <= own.keys() or own.keys() <= present)
    if present & own.keys() and not is_for_another:
        known: Mapping[str | float, float] = own
    elif scale is not None:
        known = dict([*_WORDS.items(), *scale.items()])
    else:
        raise _unknown_scale(path, {n: lines[label] for label, n in keys.items() if n in numbers})
    return {label: known[key] for label, key in keys.items() if key in known}


def _unknown_scale(path: str, lines: Mapping[Any, int]) -> SentiRayError:
    *others, high = numbers = sorted(lines)
    if high > _STRAY * max([1, *map(abs, others)]):
        return SentiRayError(
            f"{path}, line {lines[high]}: the label {high:g} is far from all the others; "
            "correct or remove that row"
        )
    # Among class numbers, 4,27 is two classes and not a fraction.
    shown = [number for number in numbers if number.is_integer()] or numbers
    example = ", ".join(f"{number:g}: ?" for number in shown[:6]) + ", ..." * (len(shown) > 6)
    return SentiRayError(
        f"{path}: labels from {numbers[0]:g} to {high:g} could be a scale or class numbers; give "
        f"each a sentiment from 0 (negative) to 1 (positive) with "
        f"--set 'corpus.labels={{{example}}}'"
    )
