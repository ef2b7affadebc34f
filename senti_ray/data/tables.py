"""Read CSV, TSV, JSONL and Parquet as rows of named cells."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from senti_ray.data.columns import Layout, roles_of
from senti_ray.errors import SentiRayError
from senti_ray.text.files import decode, read_bytes, split_lines

# Line number, and the cells by role or the reason why the line has none.
Row = tuple[int, Mapping[str, Any] | str]

MAX_LINE_CHARS = 100_000
_MAX_TITLE_LINES = 20
_QUOTED_TSV_CELL = re.compile(r'(?<![^\t\n])(?:"(?:[^"\t]++|"")*+"|"(?:[^"\n]++|"")*+")(?![^\t\n])')


def read_rows(path: str, layout: Layout) -> Iterator[Row]:
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        return _parquet_rows(content, path, layout)
    lines = split_lines(decode(content, path))
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARS:
            raise SentiRayError(
                f"{path}, line {number}: over {MAX_LINE_CHARS:,} characters; put one row on a line"
            )
    first = next((line.lstrip() for line in lines if line.strip()), None)
    if first is None:
        raise SentiRayError(f"{path} is empty; give a file with a header and rows")
    return (_jsonl_rows if first.startswith("{") else _delimited_rows)(lines, path, layout)


def _by_role(record: Mapping[str, Any], path: str, layout: Layout) -> dict[str, Any]:
    return {role: record[name] for role, name in roles_of(tuple(record), layout, path).items()}


def _parquet_rows(content: bytes, path: str, layout: Layout) -> Iterator[Row]:
    try:
        records = pq.read_table(pa.BufferReader(content)).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise SentiRayError(f"{path} is not a whole Parquet file: {error}") from None
    return ((number, _by_role(record, path, layout)) for number, record in enumerate(records, 1))


def _jsonl_rows(lines: list[str], path: str, layout: Layout) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise SentiRayError(f"{path}, line {number}: not a JSON object; put one on each line")
        yield number, _by_role(record, path, layout)


def _find_header(lines: list[str], path: str, layout: Layout) -> tuple[int, str, list[str]]:
    filled = ((index, line) for index, line in enumerate(lines) if line.strip())
    for index, line in islice(filled, _MAX_TITLE_LINES):
        for separator in "\t,;|":
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if layout.fits(roles_of(tuple(names), layout, path)):
                return index, separator, names
    raise SentiRayError(f"{path} has no header line; add one with the columns {layout}")


def _delimited_rows(lines: list[str], path: str, layout: Layout) -> Iterator[Row]:
    start, separator, names = _find_header(lines, path, layout)
    roles = roles_of(tuple(names), layout, path)
    columns = {role: names.index(name) for role, name in roles.items()}
    width = max(index for index, name in enumerate(names, 1) if name.strip())
    titles = (number for number, line in enumerate(lines[:start], 1) if line.strip(" \t,;|"))
    yield from ((number, "above the header") for number in titles)

    body = "\n".join(lines[start + 1 :])
    # Corpora write " in a TSV as a plain character, but a spreadsheet quotes whole cells with it.
    plain = separator == "\t" and '"' in _QUOTED_TSV_CELL.sub("", body)
    reader = csv.reader(
        io.StringIO(body),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    number = start + 2
    try:
        for cells in reader:
            if any(map(str.strip, cells[width:])):
                yield number, "more cells than the header"
            elif any(map(str.strip, cells)):
                yield number, {role: cells[i] for role, i in columns.items() if i < len(cells)}
            number = start + 2 + reader.line_num
    except csv.Error as error:
        raise SentiRayError(
            f'{path}, line {number}: broken quoting ({error}); write "" for a quote inside a cell'
        ) from None
