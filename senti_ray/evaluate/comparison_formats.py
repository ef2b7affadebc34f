"""A comparison as tables, CSV, Markdown or LaTeX."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence

from senti_ray.console import Cell, Table
from senti_ray.evaluate.comparison import Column, Figure
from senti_ray.evaluate.ratings import as_text_cell
from senti_ray.evaluate.tables import number

_TABLES = {
    "run": ("Runs", "Each evaluation's own figures"),
    "mean": ("Mean over runs", "With the sample standard deviation between runs"),
    "difference": ("Paired tests", "Differences, with two-sided p from a bootstrap over posts"),
}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def _label(figure: Figure, *, one_run: bool) -> str:
    if figure.kind == "run" and one_run:
        return figure.system
    if figure.kind == "difference" and figure.run:
        return f"{figure.system}, {figure.run} - {figure.against}"
    if figure.kind == "difference":
        return f"{figure.system} - {figure.against}"
    return f"{figure.system}, {figure.run or f'{figure.runs} runs'}"


def _cell(figure: Figure) -> Cell:
    value = number(figure.estimate["value"])
    if figure.deviation is not None:
        return f"{value} ± {number(figure.deviation)}", ""
    if (p := figure.estimate.get("p")) is None:
        return value, ""
    signed = value if value.startswith("-") else f"+{value}"
    return signed, "p < 0.001" if p < 0.001 else f"p {p:.3f}"


def as_tables(figures: Sequence[Figure], columns: Sequence[Column], note: str) -> list[Table]:
    tables, one_run = [], len({figure.run for figure in figures if figure.kind == "run"}) == 1
    for kind, (title, meaning) in _TABLES.items():
        cells: defaultdict[str, dict[Column, Cell]] = defaultdict(dict)
        for figure in figures:
            if figure.kind == kind:
                cells[_label(figure, one_run=one_run)][figure.column] = _cell(figure)
        shown = [column for column in columns if any(column in own for own in cells.values())]
        rows = [(label, [own.get(c, ("", "")) for c in shown]) for label, own in cells.items()]
        if rows:
            tables.append(Table(title, f"{meaning}. {note}", [c.heading for c in shown], rows))
    return tables


def as_csv(figures: Sequence[Figure]) -> str:
    """One figure on each row."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow("kind system run against measure group value low high p deviation runs".split())
    for f in figures:
        names = map(as_text_cell, (f.system, f.run, f.against))
        numbers = (f.estimate.get(key) for key in ("value", "low", "high", "p"))
        writer.writerow(
            [f.kind, *names, f.column.measure, f.column.group, *numbers, f.deviation, f.runs]
        )
    return text.getvalue()


def _lines(table: Table) -> list[list[str]]:
    rows = [
        [
            " ".join(name.split()),
            *(f"{value} ({aside})" if aside else value for value, aside in own),
        ]
        for name, own in table.rows
    ]
    return [["system", *table.headings], *rows]


def as_markdown(table: Table) -> str:
    head, *rows = ([_MARKDOWN.sub(r"\\\g<0>", text) for text in line] for line in _lines(table))
    lines = [head, ["---", *["---:"] * len(table.headings)], *rows]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"**{table.title}.** {table.note}\n\n{body}"


def as_latex(table: Table) -> str:
    """Needs no package."""
    escapes = str.maketrans(_LATEX)
    head, *rows = (" & ".join(text.translate(escapes) for text in line) for line in _lines(table))
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{table.title}. {table.note.translate(escapes)}}}",
            rf"\begin{{tabular}}{{l{'r' * len(table.headings)}}}",
            r"\hline",
            rf"{head} \\",
            r"\hline",
            *(rf"{row} \\" for row in rows),
            r"\hline",
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )
