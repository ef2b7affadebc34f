"""A sweep's trials in order, as tables."""

from senti_ray.console import Table
from senti_ray.errors import SentiRayError
from senti_ray.evaluate.tables import cell
from senti_ray.store import Json, Run
from senti_ray.tune.charts import learning_curves, pareto_chart
from senti_ray.tune.scoring import Figures, axes, objective, pareto_front, shortfalls
from senti_ray.tune.sweep import Floors
from senti_ray.tune.trial import Trials

_BESIDE = ("in_service", "base")


def _notes(trials: Trials, record: Json, base: Figures, floors: Floors) -> list[str]:
    """Why a trial cannot win."""
    if "figures" not in record:
        return [record.get("failure", "stopped early")]
    notes = [f"misses the {name} floor" for name in shortfalls(record["figures"], base, floors)]
    try:
        trials.plan_for(record["point"]).config.require_independent_judge()
    except SentiRayError:
        notes.append("same architecture as the SCL judge")
    return notes + ([f"collapsed: {record['collapse']}"] if record["collapse"] else [])


def ranked(trials: Trials, base: Figures, floors: Floors) -> list[Json]:
    sweep = trials.sweep
    rows: list[Json] = [
        record
        | {
            "settings": sweep.to_settings(record["point"]),
            "notes": _notes(trials, record, base, floors),
        }
        for record in trials.records()
        if sweep.ranges or record["point"] in sweep.points
    ]
    whole = [row for row in rows if "figures" in row]
    points = [(f[axes(f)[0]], f[axes(f)[1]]) for f in (row["figures"] for row in whole)]
    for row, on_front in zip(whole, pareto_front(points), strict=True):
        row["pareto"] = on_front
    whole.sort(key=lambda row: (bool(row["notes"]), -objective(row["figures"], base, floors)))
    return whole + [row for row in rows if "figures" not in row]


def sweep_tables(result: Json) -> list[Table]:
    """The ranking, and then each direction by itself, as the paper's tables have it."""
    measures = list(result["trials"][0].get("figures", {}))
    corpus = " of the built-in synthetic corpus" if result["synthetic"] else ""
    pooled, apart = ([name for name in measures if ("_at_" in name) == by] for by in (False, True))
    tables = [_table(result, result["sweep"], f"On validation rows{corpus}, best first.", pooled)]
    if apart:
        note = "Asked for 0, and for 1."
        tables.append(_table(result, "By direction", note, apart, verdicts=False))
    return tables


def _table(
    result: Json, title: str, note: str, measures: list[str], *, verdicts: bool = True
) -> Table:
    settings = list(result["trials"][0]["settings"])
    named = [(str(place), trial) for place, trial in enumerate(result["trials"], 1)]
    named += [(n.replace("_", " "), {"figures": result[n]}) for n in _BESIDE if result[n]]
    rows = []
    for name, trial in named:
        own, figures = trial.get("settings", {}), trial.get("figures", {})
        cells = [(str(own.get(key, "")), "") for key in settings]
        cells += [cell({"value": figures[key]} if key in figures else None) for key in measures]
        if verdicts:
            cells += [
                ("*" * trial.get("pareto", False), ""),
                ("; ".join(trial.get("notes", [])), ""),
            ]
        rows.append((name, cells))
    headings = [*settings, *(name.replace("_at_", " at ") for name in measures)]
    return Table(title, note, headings + ["Pareto", "cannot win"] * verdicts, rows)


def write_results(run: Run, result: Json) -> str:
    """Returns the folder that holds results.json and the charts."""
    folder = f"sweeps/{result['sweep']}"
    run.write(f"{folder}/pareto.svg", pareto_chart(result))
    if curves := learning_curves(run, result):
        run.write(f"{folder}/curves.svg", curves)
    run.write_record(f"{folder}/results.json", result)
    return f"{run}/{folder}"
