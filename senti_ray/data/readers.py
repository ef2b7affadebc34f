"""Read a file as dialogue, sentiment or lexicon records, counting every row left out."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from senti_ray.data.formats.columns import ROLES, Kind, kind_of, layouts_for
from senti_ray.data.formats.content import MAX_LINE_CHARS, Content, Row, read_contents
from senti_ray.data.formats.conversations import NO_POST, Speakers
from senti_ray.data.formats.headerless import Format, Headerless
from senti_ray.data.formats.labels import read_labels
from senti_ray.data.formats.line_corpora import marked_rows
from senti_ray.data.formats.parallel import parallel_rows
from senti_ray.data.formats.records import MISSING_COLUMNS, Records
from senti_ray.data.formats.tables import ABOVE_THE_HEADER, find_header, rows_under
from senti_ray.errors import SentiRayError
from senti_ray.settings import Settings, suggest
from senti_ray.text.files import DAMAGE
from senti_ray.text.tokens import normalise

Record = dict[str, Any]

CHUNK_ROWS = 50_000

_TEXT_FIELDS = {"dialogues": ("post", "response"), "sentiment": ("text",), "lexicon": ("word",)}
_MAX_LABEL_REASONS = 10
_SPEAKERS_SHOWN = 10
# Windows' quotes and dashes, in a file that someone once took for Latin-1, as MELD was.
_CONTROL = re.compile("[\x80-\x9f]")


def _encoding(name: str) -> str:
    try:
        b"".decode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r:.40} is unknown; try gb18030, big5 or cp1252") from None


def _columns(chosen: dict[str, str]) -> dict[str, str]:
    for role, column in chosen.items():
        if role not in ROLES:
            raise ValueError(f"has no role {role!r:.40}; {suggest(role, ROLES)}")
        if not column.strip("0 "):
            raise ValueError(f"needs a name, or a number from 1, for {role}")
    return chosen


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class Reading(Settings):
    """What a user can say about their files. Most files need none of it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    dialogue_labels: bool = False
    format: Format | None = None  # of dialogue files that could be read in two ways
    columns: Annotated[dict[str, str], AfterValidator(_columns)] | None = None  # role -> column
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None  # of files that are not UTF-8
    bot: Annotated[list[str], BeforeValidator(_listed)] | None = None  # speakers to learn from


def schema_of(kind: Kind, label: pa.DataType) -> pa.Schema:
    around = {"context": pa.list_(pa.string()), "conversation": pa.string()}
    fields = dict.fromkeys(_TEXT_FIELDS[kind], pa.string())
    return pa.schema(fields | (around if kind == "dialogues" else {}) | {"label": label})


@dataclass(frozen=True)
class Source:
    name: str
    kind: Kind
    table: pa.Table
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    first_lines: dict[str, int] = field(default_factory=dict)  # where each reason first applied
    speakers: Counter[str] = field(default_factory=Counter)  # their turns

    @classmethod
    def of(cls, name: str, kind: Kind, records: list[Record]) -> "Source":
        return cls(name, kind, pa.Table.from_pylist(records, schema_of(kind, pa.float64())))

    @property
    def records(self) -> list[Record]:
        return [{k: v for k, v in row.items() if v is not None} for row in self.table.to_pylist()]

    def describe(self) -> Record:
        return {
            "kind": self.kind,
            "rows": len(self.table),
            "skipped": self.skipped.total(),
            "reasons": dict(self.skipped),
            "first_lines": self.first_lines,
            "speakers": dict(self.speakers.most_common(_SPEAKERS_SHOWN)),
            "head": replace(self, table=self.table[:5]).records,
        }


def _rows(path: str, reading: Reading, expected: Kind | None, speakers: Speakers) -> Iterator[Row]:
    chosen = reading.columns or {}
    layouts = layouts_for(expected, chosen)

    def rows_in(place: str, content: Content, needs_header: bool) -> Iterator[Row]:
        records = Records(
            place,
            chosen,
            expected,
            speakers,
            one_chat=reading.format == "chat",
            sentiment_labels=reading.dialogue_labels,
        )
        if not isinstance(content, list):
            yield from records.from_items(content)
            return
        lines = Headerless(content, place, expected, reading.format, chosen)
        if marked := marked_rows(content, place):
            yield from marked
        elif header := find_header(content, place, layouts):
            # Under a header too, a 0 says that the word does not have the label beside it.
            flags = "word" in header.roles and lines.flag_rows(header.separator)
            yield from records.from_rows(flags or rows_under(header, content, place))
        elif needs_header:
            yield 1, f"{place.removeprefix(f'{path}, ')} has no known header"
        else:
            yield from records.from_rows(lines.rows())

    contents = read_contents(path, reading.encoding, keep_damage=True)
    # Beside a sheet that has a header, one that has none is notes.
    needs_header = len(contents) > 1 and any(
        isinstance(lines, list) and find_header(lines, place, layouts)
        for place, lines in contents.items()
    )
    for place, content in contents.items():
        yield from rows_in(place, content, needs_header)


def read_source(
    path: str,
    reading: Reading | None = None,
    expected: Kind | None = None,
    replies: str | None = None,
) -> Source:
    """`expected` settles a file that could be of two kinds. `replies` is a pair's other half."""
    reading = reading or Reading()
    source = _read(path, reading, expected, replies)
    if len(source.table):
        if source.kind == "lexicon":
            _require_one_polarity(source)
        return source
    if len(source.speakers) < 2 or source.kind != "dialogues":
        raise _nothing_usable(source)
    # Where speakers gave no pair at all, the likely cause is who was taken for the bot.
    names = [name for name, _ in source.speakers.most_common(_SPEAKERS_SHOWN)]
    can_read_again = path != "-"

    def with_bot(name: str) -> Source:
        return _read(path, reading.model_copy(update={"bot": [name]}), expected)

    if can_read_again and not reading.bot and set(names) == {"user", "system"}:
        answered = with_bot("system")
        # A system prompt opens a conversation or comes once; a bot only answers, and does so again.
        if NO_POST not in answered.skipped and answered.table["context"].drop_null():
            return answered
    helps = not can_read_again or any(len(with_bot(name).table) for name in names)
    raise _nothing_usable(
        source,
        f"; its speakers are {', '.join(repr(name[:30]) for name in names)}"
        + ", and --bot says whose turns are replies" * helps,
    )


def _read(path: str, reading: Reading, expected: Kind | None, replies: str | None = None) -> Source:
    speakers = Speakers(reading.bot or ())
    rows = (
        parallel_rows((path, replies), reading.encoding)
        if replies
        else _rows(path, reading, expected, speakers)
    )
    kind: Kind | None = None
    chunks: list[pa.Table] = []
    records: list[Record] = []
    skipped: Counter[str] = Counter()
    first_lines: dict[str, int] = {}
    label_lines: dict[str, int] = {}
    for number, row in rows:
        if not isinstance(row, str):
            kind = kind or kind_of(row)
            try:
                row = _record(row, kind, reading.dialogue_labels) if kind else MISSING_COLUMNS
            except ValueError as error:
                raise SentiRayError(f"{path}, line {number}: {error}") from None
        if isinstance(row, str):
            skipped[row] += 1
            first_lines.setdefault(row, number)
        elif kind:
            records.append(dict(row))
            if "label" in row:
                label_lines.setdefault(row["label"], number)
            if len(records) == CHUNK_ROWS:
                chunks.append(pa.Table.from_pylist(records, schema_of(kind, pa.string())))
                records.clear()
    kind = kind or "dialogues"
    chunks.append(pa.Table.from_pylist(records, schema_of(kind, pa.string())))
    source = Source(path, kind, pa.concat_tables(chunks), skipped, first_lines, speakers.turns)
    return _with_sentiments(source, reading.labels, label_lines)


def _require_one_polarity(lexicon: Source) -> None:
    words = lexicon.table.group_by("word").aggregate([("label", "min"), ("label", "max")])
    both = words.filter((pc.field("label_min") < 0.5) & (pc.field("label_max") > 0.5))
    if len(both) > max(1, len(words) / 2):
        raise SentiRayError(
            f"{lexicon.name} gives most words both a positive and a negative label, so another "
            "column must say which holds; keep only the rows that do"
        )


def _nothing_usable(source: Source, advice: str = "") -> SentiRayError:
    reasons = [reason for reason, _ in source.skipped.most_common() if reason != ABOVE_THE_HEADER]
    if not reasons:
        return SentiRayError(f"{source.name} has no rows, other than any header")
    return SentiRayError(
        f"{source.name} has no usable rows; most were left out for: {reasons[0]} (first on line "
        f"{source.first_lines[reasons[0]]}){advice}"
    )


class _Damaged(Exception):
    pass


def _text(value: Any) -> str:
    if isinstance(value, list | dict | bytes):
        raise ValueError(f"a cell holds a {type(value).__name__}; it must be text")
    text = "" if value is None else str(value)
    if len(text) > MAX_LINE_CHARS:
        raise ValueError(f"a text of over {MAX_LINE_CHARS:,} characters; shorten or remove it")
    if not text.isprintable():
        if DAMAGE.search(text):
            raise _Damaged
        # JSON can carry half of a surrogate pair, which Parquet cannot store.
        text = text.encode(errors="replace").decode()
        text = _CONTROL.sub(lambda c: c[0].encode("latin-1").decode("cp1252", "ignore"), text)
    return normalise(text)


def _record(row: Mapping[str, Any], kind: Kind, dialogue_labels: bool) -> Record | str:
    """A string says why the row has no record."""
    try:
        record: Record = {name: _text(row.get(name)) for name in _TEXT_FIELDS[kind]}
        if empty := next((name for name, text in record.items() if not text), None):
            return f"empty {empty}" if empty in row else MISSING_COLUMNS
        if kind != "dialogues" or dialogue_labels:
            record["label"] = _text(row.get("label"))
        if turns := row.get("context"):
            record["context"] = list(map(_text, turns))
        if row.get("conversation") not in (None, ""):
            record["conversation"] = _text(str(row["conversation"]))
    except _Damaged:
        return "a byte that is not text"
    return record


def _with_sentiments(
    source: Source, given: Mapping[str, float], lines: Mapping[str, int]
) -> Source:
    """A dialogue whose label has no sentiment stays, unlabelled; other such rows are skipped."""
    written = source.table["label"]
    values = read_labels(lines, source.name, given, signs_only=source.kind == "lexicon")
    places = pc.index_in(written, pa.array(list(values), pa.string()))
    labels = pa.array(list(values.values()), pa.float64()).take(places)
    table = source.table.drop_columns("label").append_column("label", labels)
    if source.kind == "dialogues":
        return replace(source, table=table)
    unknown = Counter(written.filter(labels.is_null()).to_pylist())
    for rank, (label, count) in enumerate(unknown.most_common()):
        name = f"label {label[:20]!r}" if rank < _MAX_LABEL_REASONS else "another label"
        reason = f"{name} has no sentiment (see corpus.labels)" if label else "empty label"
        source.skipped[reason] += count
        source.first_lines.setdefault(reason, lines[label])
    return replace(source, table=table.filter(labels.is_valid()))
