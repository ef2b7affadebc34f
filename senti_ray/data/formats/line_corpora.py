"""Dialogue corpora in plain text, in which marks or the order of lines show the turns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, islice, pairwise
from typing import Any

from senti_ray.data.formats.columns import is_column_name
from senti_ray.data.formats.content import Row, filled
from senti_ray.data.formats.conversations import is_script, pairs_of
from senti_ray.data.formats.tables import SEPARATORS
from senti_ray.errors import SentiRayError

SAMPLE_LINES = 2000

_SLASHED = re.compile(r"(?:./)+.?")  # some subtitle corpora put one after each character
_NUMBERED = re.compile(r"(\d{1,4})[^\S\t](.*)")
_NO_POST = "__SILENCE__"
_CONVERT = (
    "turn it into a table with the columns conversation, speaker, text (or, for labelled texts, "
    "text and label)"
)


def sample_of(lines: list[str]) -> list[str]:
    return [line.strip() for _, line in islice(filled(lines), SAMPLE_LINES)]


def unread_format(path: str) -> SentiRayError:
    return SentiRayError(
        f"{path} is in a format that is not read, with names, labels, times or other marks among "
        f"its texts; {_CONVERT}"
    )


def script_in(place: str, record: Mapping[str, Any]) -> SentiRayError | None:
    """For a record with a whole conversation in one cell, which no choice of columns can read."""
    for name, cell in record.items():
        if isinstance(cell, str) and is_script([line for _, line in filled(cell.splitlines())]):
            return SentiRayError(
                f"{place}: column {name[:30]!r} holds turns that each begin with a name and a "
                f"colon, a shape that is not read; {_CONVERT}"
            )
    return None


def marked_rows(lines: list[str], path: str) -> Iterator[Row] | None:
    """None unless the lines carry marks that leave no doubt of the format."""
    sample = sample_of(lines)
    if 2 * sum("__eou__" in line for line in sample) >= len(sample):
        has_header = "__eou__" not in sample[0] and any(
            map(is_column_name, re.split(f"[{SEPARATORS}]", sample[0]))
        )
        if has_header or any("__eot__" in line for line in sample):
            raise unread_format(path)
        return _eou_rows(lines)
    if sum(line == "E" or line.startswith("M ") for line in sample) > 0.7 * len(sample):
        return _em_rows(lines)
    return _numbered_rows(lines) if _is_numbered(sample) else None


def _eou_rows(lines: list[str]) -> Iterator[Row]:
    for number, line in filled(lines):
        yield from pairs_of(number, line.strip().removesuffix("__eou__").split("__eou__"))


def _em_rows(lines: list[str]) -> Iterator[Row]:
    """E starts a conversation, and M a turn."""
    for is_boundary, group in groupby(filled(lines), lambda line: line[1].strip() == "E"):
        own = [] if is_boundary else list(group)
        turns = [line[1:].strip() for _, line in own if line[:2].strip() == "M"]
        yield from ((n, "neither an E nor an M line") for n, line in own if line[:2].strip() != "M")
        if turns:
            yield from pairs_of(own[0][0], [t[::2] if _SLASHED.fullmatch(t) else t for t in turns])


def _is_numbered(sample: list[str]) -> bool:
    numbers = [int(match[1]) for match in map(_NUMBERED.match, sample) if match]
    in_step = sum(after in (1, before + 1) for before, after in pairwise([-1, *numbers]))
    return in_step >= max(2, 0.8 * len(sample)) and any("\t" in line for line in sample)


def _numbered_rows(lines: list[str]) -> Iterator[Row]:
    """ParlAI's `N post, reply, reward, candidates`, with N counting from 1 in each conversation."""
    start, turns = 0, list[str]()
    for number, line in filled(lines):
        match = _NUMBERED.match(line.strip())
        if match and match[1] == "1" and turns:
            yield from pairs_of(start, turns)
            turns = []
        if match and "\t" in match[2]:
            start = start if turns else number
            turns += (turn for turn in match[2].split("\t")[:2] if turn != _NO_POST)
        else:
            yield number, "a line with no reply, such as a persona's"
    if turns:
        yield from pairs_of(start, turns)


def has_chained_pairs(sample: list[str]) -> bool:
    """Pairs cut from conversations show it: a reply comes again as the next post."""
    repeats = Counter(i % 2 for i in range(len(sample) - 1) if sample[i] == sample[i + 1])
    return repeats[1] >= max(2, len(sample) / 20, 10 * repeats[0])


def alternating_rows(lines: list[str], path: str) -> Iterator[Row]:
    texts = list(filled(lines))
    if len(texts) % 2:
        raise SentiRayError(
            f"{path}, line {texts[-1][0]}: a post with no reply, so the lines may be out of step; "
            "remove any title, and give each post one reply"
        )
    for (number, post), (_, reply) in zip(texts[::2], texts[1::2], strict=True):
        yield number, {"post": post, "response": reply}


def paragraph_rows(lines: list[str]) -> Iterator[Row]:
    """A turn on each line, and blank lines between conversations."""
    turns: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        if line.strip():
            turns.append(line)
        elif turns:
            yield from pairs_of(number - len(turns), turns)
            turns = []
