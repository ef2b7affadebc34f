"""Tell what lines with no known header hold. What could be two things is refused."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from statistics import fmean
from typing import Literal

from senti_ray.data.formats.columns import (
    Kind,
    is_column_name,
    layouts_for,
    missing_columns,
    ways_to_name,
)
from senti_ray.data.formats.content import Row, filled
from senti_ray.data.formats.conversations import pairs_of
from senti_ray.data.formats.json_items import is_json
from senti_ray.data.formats.labels import is_label, parse_number
from senti_ray.data.formats.line_corpora import (
    SAMPLE_LINES,
    alternating_rows,
    has_chained_pairs,
    paragraph_rows,
    sample_of,
    script_in,
    unread_format,
)
from senti_ray.data.formats.tables import SEPARATORS, cell_rows, possible_headers
from senti_ray.errors import SentiRayError
from senti_ray.text.language import has_han

Format = Literal["turns", "alternating", "conversations", "chat"]

_POLAR_NAMES = {
    "positive": re.compile(r"正面|正向|褒|积极|積極|(?<![a-z])pos(?:itives?)?(?![a-z])", re.I),
    "negative": re.compile(
        r"负面|負面|负向|負向|贬|貶|消极|消極|(?<![a-z])neg(?:atives?)?(?![a-z])", re.I
    ),
}
_COLUMN_NAME = re.compile(r"(?!(?:hi|hello|hey|yes|no|ok|okay|thanks|bye)$)[a-z_][a-z_\d]*", re.I)
_LONGEST_NAME = 30
# What a line of plain speech does not begin with: a bullet, a tag, a time or an id, or a name.
_MARKUP = re.compile(
    r"\W?[-*>]\s|[\[<{]|\W?[A-Za-z]?\d+(?:[\W_]|$)|[^:：.!?,。]{1,25}(?::\s|:$|：)"
)
# Such as " , ", "; " or " => ", and never a mark inside a word or a number.
_BETWEEN_TEXTS = re.compile(r"[,;](?=\s)|(?<=\s)[,;]|(?<=\s)[^\w\s]+(?=\s)")


def _share(test: Callable[[str], object], cells: Sequence[str]) -> float:
    return fmean(bool(test(cell)) for cell in cells) if cells else 0.0


def _is_sentence(cell: str) -> bool:
    digits = sum(map(str.isdigit, cell))
    return (" " in cell or (has_han(cell) and len(cell) > 4)) and digits < 0.25 * len(cell)


def _is_turns(column: list[str]) -> bool:
    """False for a column of speakers, categories, ids, times or symbols."""
    repetitive = len(set(column)) < min(33, 0.7 * len(column))
    coded = _share(lambda cell: re.search(r"\d", cell) and not _is_sentence(cell), column) > 0.5
    worded = _share(lambda cell: any(map(str.isalpha, cell)), column) >= 0.5
    return worded and not coded and not (repetitive and not _share(_is_sentence, column))


def _text_and_label(line: str) -> tuple[str, str]:
    """Cut at the last space or @, with any separator that stands alone before it."""
    text, label = re.split(r"(?:\s[,;])?[\s@](?=[^\s@]*$)|$", line.strip(), maxsplit=1)
    return text, label


def _is_polarity(word: str) -> bool:
    """Stricter than `is_label`, since a sentence may well end in "good"."""
    return word.casefold() in (*_POLAR_NAMES, "neutral") or parse_number(word) is not None


def _is_flag_table(rows: list[list[str]]) -> bool:
    """NRC's lexicon has a row for each word and each emotion or polarity, with a 0 or a 1."""
    flagged = [row for row in rows if len(row) == 3 and row[2].strip() in ("0", "1")]
    has_poles = {"positive", "negative"} <= {row[1] for row in flagged}
    return has_poles and len(flagged) > 0.9 * len(rows) > 2 * len({row[0] for row in flagged})


@dataclass(frozen=True)
class Headerless:
    lines: list[str]
    path: str
    expected: Kind | None
    form: Format | None
    columns: Mapping[str, str]

    def rows(self) -> Iterator[Row]:
        lines, path, sample = self.lines, self.path, sample_of(self.lines)
        if any(is_json("".join(sample[start : start + 2])) for start in (1, 2)):
            number, _ = next(filled(lines))
            raise SentiRayError(f"{path}, line {number}: text before the JSON; remove it")
        may_be_dialogues = self.expected in (None, "dialogues")
        if may_be_dialogues and self.form == "alternating":
            return alternating_rows(lines, path)
        if may_be_dialogues and self.form == "conversations":
            return paragraph_rows(lines)
        if separator := self._separator(sample):
            return self._table_rows(separator)
        name = Path(path).name
        labels = [label for label, pattern in _POLAR_NAMES.items() if pattern.search(name)]
        if len(labels) == 1 and self.expected != "dialogues":
            return self._listed_rows(labels[0], self._text_role(sample))
        if _share(lambda line: _is_polarity(_text_and_label(line)[1]), sample) > 0.9:
            roles = self._text_role([_text_and_label(line)[0] for line in sample]), "label"
            cut = ((number, _text_and_label(line)) for number, line in filled(lines))
            return ((number, dict(zip(roles, cells, strict=True))) for number, cells in cut)
        if has_chained_pairs(sample):
            return alternating_rows(lines, path)
        raise self._near_miss() or self._one_column(sample)

    def flag_rows(self, separator: str) -> Iterator[Row] | None:
        """None unless the lines are a table of flags."""
        first = [cells for _, cells in self._first_rows(separator) if any(cells[1:])]
        rows = cell_rows(self.lines, separator, self.path)
        return map(_flag_row, rows) if _is_flag_table(first) else None

    def _one_column(self, sample: list[str]) -> SentiRayError:
        marks = Counter(mark for line in sample for mark in set(_BETWEEN_TEXTS.findall(line)))
        shared = sorted(mark for mark, count in marks.items() if count > max(1, 0.9 * len(sample)))
        if self.expected in ("sentiment", "lexicon"):
            fix = "add a header and a label column, or put positive or negative in its name"
        elif _share(_MARKUP.match, sample) >= 0.3:
            return unread_format(self.path)
        elif shared:
            return SentiRayError(
                f"{self.path} has no header, and nearly every line has "
                f"{' and '.join(repr(mark[:10]) for mark in shared[:3])} beside a space, which may "
                "be punctuation or a separator; put a tab between each post and its reply"
            )
        else:
            fix = (
                "say --format alternating (post, reply, post, reply) or --format conversations "
                "(blank lines between them), or give it with its other half as POSTS,REPLIES"
            )
        return SentiRayError(f"{self.path} has no header, and one text on each line; {fix}")

    def _near_miss(self, separators: str = SEPARATORS) -> SentiRayError | None:
        """For a header that has a known name, but not all that are needed."""
        first, _ = next(filled(self.lines))
        for number, separator, names in possible_headers(self.lines, separators):
            is_short = all(len(name) < _LONGEST_NAME for name in names)
            is_whole = len(names) > 1 or (number == first and is_column_name(names[0]))
            known = [name for name in names if is_column_name(name)]
            # Further down, one known name may be a text that happens to be that word.
            if is_short and is_whole and len(known) > (number > first):
                return self._unknown_header(number, separator, names)
        return None

    def _unknown_header(self, number: int, separator: str, names: Sequence[str]) -> SentiRayError:
        place = f"{self.path}, line {number}"
        _, cells = next(cell_rows(self.lines, separator, self.path, number), (0, list[str]()))
        script = script_in(place, dict(zip(names, cells, strict=False)))
        return script or missing_columns(place, names, self.expected, self.columns)

    def _text_role(self, cells: Sequence[str]) -> str:
        if self.expected in ("sentiment", "lexicon"):
            return "word" if self.expected == "lexicon" else "text"
        return "text" if _share(_is_sentence, cells) > 0.5 else "word"

    def _first_rows(self, separator: str) -> list[tuple[int, list[str]]]:
        return list(islice(cell_rows(self.lines, separator, self.path), SAMPLE_LINES))

    def _separator(self, sample: list[str]) -> str | None:
        if _share(lambda line: "\t" in line, sample[1:] or sample) >= 0.5:  # past any title
            return "\t"
        for separator in SEPARATORS[1:]:
            try:
                rows = self._first_rows(separator)
            except SentiRayError:
                continue
            widths = Counter(len(cells) for _, cells in rows).most_common(1)
            # In prose, a space follows the comma.
            bare = _share(re.compile(f"[{separator}](?!(?<=[,;]) )").search, sample) > 0.5
            if bare and widths and widths[0][0] > 1 and widths[0][1] >= 0.9 * len(rows) - 1:
                return separator
        return None

    def _numbered_places(self) -> dict[str, int]:
        places = {role: int(at) - 1 for role, at in self.columns.items() if at.isdecimal()}
        for layout in layouts_for(self.expected, {}):
            if layout.fits(places) and self.expected in (None, layout.kind):
                roles = {*layout.required, *layout.other_names}
                return {role: place for role, place in places.items() if role in roles}
        return {}

    def _table_rows(self, separator: str) -> Iterator[Row]:
        places, rows = self._numbered_places(), cell_rows(self.lines, separator, self.path)
        if not places and not (self.form == "turns" and self.expected in (None, "dialogues")):
            if flags := self.flag_rows(separator):
                yield from flags
                return
            first = [(n, cells) for n, cells in self._first_rows(separator) if any(cells[1:])]
            places = self._evident_places(first, separator)
        for number, cells in rows:
            while not cells[-1].strip():
                cells.pop()
            if not places:
                yield from pairs_of(number, cells)
            elif max(places.values()) >= len(cells):
                yield number, "too few cells"
            else:
                yield number, {role: cells[place] for role, place in places.items()}

    def _evident_places(
        self, numbered: list[tuple[int, list[str]]], separator: str
    ) -> dict[str, int]:
        """Role -> column, for labelled texts. Empty when every cell is a turn of a conversation."""
        rows = [[cell.strip() for cell in cells] for _, cells in numbered] or [[]]
        columns = (list(filter(None, cells)) for cells in zip_longest(*rows, fillvalue=""))
        used = {place: cells for place, cells in enumerate(columns) if cells}
        marks = [place for place, cells in used.items() if _share(is_label, cells) > 0.5]
        texts = [place for place in used if place not in marks]
        if len(texts) > 1 and marks:
            texts = _one_of(
                used,
                texts,
                lambda cells: _share(_is_sentence, cells) > 0.5 and cells[0][0] != "[",
                lambda cells: not all(cell[0] + cell[-1] == "[]" for cell in cells),
            )
        marks = _one_of(
            used,
            marks,
            lambda cells: any((parse_number(cell) or 0) < 0 for cell in cells),
            lambda cells: len(set(cells)) < len(cells),  # not an id
        )
        if len(marks) == len(texts) == 1 and is_label("".join(rows[0][marks[0] :][:1])):
            return {self._text_role(used[texts[0]]): texts[0], "label": marks[0]}
        if near_miss := self._near_miss(separator):
            raise near_miss
        if numbered and all(_COLUMN_NAME.fullmatch(cell) for cell in rows[0] if cell):
            raise self._unknown_header(numbered[0][0], separator, rows[0])
        if len(texts) == len(used) > 1 and all(map(_is_turns, used.values())):
            return {}
        if max(Counter(map(len, rows)).values()) < 0.6 * len(rows):  # so it has no fixed columns
            raise unread_format(self.path)
        raise SentiRayError(
            f"{self.path} has no header with names that are known, so its columns are unclear; "
            f"give their names, or their numbers from 1, with {ways_to_name(self.expected, 'N')}"
        )

    def _listed_rows(self, label: str, role: str) -> Iterator[Row]:
        """One entry on each line, all with the polarity in the file's name."""
        for index, (number, line) in enumerate(filled(self.lines)):
            describes = _POLAR_NAMES[label].search(line) and re.search(r"\s\S|[词詞]", line.strip())
            if line.startswith((";", "# ")) or (index == 0 and role == "word" and describes):
                yield number, "a title or a comment"
            else:
                yield number, {role: line, "label": label}


def _one_of(
    columns: Mapping[int, list[str]], places: list[int], *tests: Callable[[list[str]], bool]
) -> list[int]:
    """The place that is alone in passing one of the tests, or else all of them."""
    passing = ([place for place in places if test(columns[place])] for test in tests)
    return next((found for found in passing if len(found) == 1), places)


def _flag_row(row: tuple[int, list[str]]) -> Row:
    number, (word, *rest) = row
    if [cell.strip() for cell in rest] in (["positive", "1"], ["negative", "1"]):
        return number, {"word": word, "label": rest[0]}
    return number, "an emotion, or a polarity that the word does not have"
