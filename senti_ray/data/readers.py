"""Read a file as dialogue, sentiment or lexicon records, counting every row left out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from senti_ray.data.columns import TRAINING_DATA, Kind, kind_of
from senti_ray.data.labels import read_labels
from senti_ray.data.tables import read_rows
from senti_ray.errors import SentiRayError
from senti_ray.text.tokens import normalise

Record = dict[str, Any]

_TEXT_FIELDS = {"dialogues": ("post", "response"), "sentiment": ("text",), "lexicon": ("word",)}
_MAX_LABEL_REASONS = 10


@dataclass(frozen=True)
class Source:
    name: str
    kind: Kind
    records: list[Record]
    skipped: Counter[str] = field(default_factory=Counter)

    def describe(self) -> Record:
        return {
            "kind": self.kind,
            "rows": len(self.records),
            "skipped": self.skipped.total(),
            "reasons": dict(self.skipped),
            "head": self.records[:5],
        }


def read_source(
    path: str, labels: Mapping[str, float] | None = None, *, dialogue_labels: bool = False
) -> Source:
    kind: Kind | None = None
    records: list[Record] = []
    skipped: Counter[str] = Counter()
    for number, row in read_rows(path, TRAINING_DATA):
        if isinstance(row, str):
            skipped[row] += 1
        elif (kind := kind or kind_of(row)) is None:
            skipped["missing columns"] += 1
        else:
            record = _record(row, kind, f"{path}, line {number}", dialogue_labels)
            if empty := next((name for name in _TEXT_FIELDS[kind] if not record[name]), None):
                skipped[f"empty {empty}"] += 1
            else:
                records.append(record)
    if kind is None:
        raise SentiRayError(f"{path} has no rows with the columns {TRAINING_DATA}")
    if kind != "dialogues" or dialogue_labels:
        records = _with_sentiments(Source(path, kind, records, skipped), labels or {})
    if not records:
        reason = skipped.most_common(1)[0][0]
        raise SentiRayError(f"{path} has no usable rows; most were left out for: {reason}")
    return Source(path, kind, records, skipped)


def _record(row: Mapping[str, Any], kind: Kind, place: str, dialogue_labels: bool) -> Record:
    def text(value: Any) -> str:
        if isinstance(value, list | dict | bytes):
            raise SentiRayError(f"{place}: a cell holds a {type(value).__name__}; it must be text")
        # JSON can carry half of a surrogate pair, which Parquet cannot store.
        return "" if value is None else normalise(str(value).encode(errors="replace").decode())

    record: Record = {name: text(row.get(name)) for name in _TEXT_FIELDS[kind]}
    if kind == "dialogues" and (turns := row.get("context")):
        record["context"] = [text(turn) for turn in (turns if isinstance(turns, list) else [turns])]
    if kind != "dialogues" or dialogue_labels:
        record["label"] = text(row.get("label"))
    return record


def _with_sentiments(source: Source, given: Mapping[str, float]) -> list[Record]:
    """A dialogue whose label has no sentiment stays, unlabelled; other such rows are skipped."""
    counts = Counter(record["label"] for record in source.records)
    values = read_labels(counts, source.name, given, signs_only=source.kind == "lexicon")
    records = [record | {"label": values.get(record["label"])} for record in source.records]
    if source.kind == "dialogues":
        return records
    unknown = [(label, count) for label, count in counts.most_common() if label not in values]
    for rank, (label, count) in enumerate(unknown):
        name = f"label {label[:20]!r}" if rank < _MAX_LABEL_REASONS else "another label"
        reason = f"{name} has no sentiment (see corpus.labels)" if label else "empty label"
        source.skipped[reason] += count
    return [record for record in records if record["label"] is not None]
