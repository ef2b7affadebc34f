"""A sweep's trials in order, as a table and a chart."""

from senti_ray.console import Table
from senti_ray.errors import SentiRayError
from senti_ray.evaluate.charts import as_svg, new_figure
from senti_ray.evaluate.tables import cell
from senti_ray.store import Json, Run
from senti_ray.tune.scoring import Figures, axes, objective, pareto_front, shortfalls
from senti_ray.tune.sweep import Floors
from senti_ray.tune.trial import Trials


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


def sweep_table(result: Json) -> Table:
    trials = result["trials"]
    measures = list(trials[0].get("figures", {}))

    def figures(values: Figures) -> list[tuple[str, str]]:
        return [cell({"value": values[name]} if name in values else None) for name in measures]

    rows = [
        (
            str(place),
            [
                *((str(value), "") for value in trial["settings"].values()),
                *figures(trial.get("figures", {})),
                ("*" * trial.get("pareto", False), ""),
                ("; ".join(trial["notes"]), ""),
            ],
        )
        for place, trial in enumerate(trials, 1)
    ]
    blank = [("", "")] * len(trials[0]["settings"])
    rows += [
        (name.replace("_", " "), [*blank, *figures(result[name]), ("", ""), ("", "")])
        for name in ("in_service", "base")
        if result[name]
    ]
    corpus = " of the built-in synthetic corpus" if result["synthetic"] else ""
    headings = [*trials[0]["settings"], *measures, "Pareto", "cannot win"]
    return Table(result["sweep"], f"On validation rows{corpus}, best first.", headings, rows)


def write_results(run: Run, result: Json) -> str:
    """Returns the folder that holds results.json and pareto.svg."""
    figure = new_figure(6.4, 4.4)
    chart, front = figure.subplots(), []
    for place, trial in enumerate(result["trials"], 1):
        if values := trial.get("figures"):
            ranking, traded = axes(values)
            x, y = values[traded], values[ranking]
            chart.plot(x, y, "x" if trial["notes"] else "o", color="C0")
            chart.annotate(str(place), (x, y), xytext=(5, 3), textcoords="offset points")
            chart.set(xlabel=traded, ylabel=ranking, title=f"{result['sweep']} (x cannot win)")
            front += [(x, y)] * trial["pareto"]
    if front:
        chart.plot(*zip(*sorted(front), strict=True), ":", color="C1", label="Pareto front")
        chart.legend(frameon=False)
    folder = f"sweeps/{result['sweep']}"
    run.write(f"{folder}/pareto.svg", as_svg(figure))
    run.write_record(f"{folder}/results.json", result)
    return f"{run}/{folder}"
