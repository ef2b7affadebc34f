"""A sweep's charts, as SVG. Trials are numbered as in its table."""

import json
from collections import defaultdict

from senti_ray.evaluate.charts import as_svg, new_figure
from senti_ray.store import Json, Run
from senti_ray.tune.scoring import axes

_Curves = defaultdict[int, list[tuple[int, float]]]  # by trial


def pareto_chart(result: Json) -> bytes:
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
    return as_svg(figure)


def learning_curves(run: Run, result: Json) -> bytes | None:
    """Each validation figure against the step, with a line for each trial. None if none trained."""
    panels: defaultdict[str, _Curves] = defaultdict(lambda: defaultdict(list))
    for place, trial in enumerate(result["trials"], 1):
        for stage, folder in trial["folders"].items():
            if "valid" in (artifact := run.stored(stage, folder)).summary:
                for point in json.loads(artifact.read("history.json")):
                    for name in artifact.summary["valid"]:
                        if (value := point.get(f"valid/{name}")) is not None:
                            panels[f"{stage}: {name}"][place].append((point["step"], value))
    if not panels:
        return None
    rows = -(-len(panels) // 2)
    figure, lines = new_figure(7.2, 2 * rows + 0.25 * len(result["trials"])), {}
    for number, (title, curves) in enumerate(panels.items(), 1):
        chart = figure.add_subplot(rows, 2, number, title=title, xlabel="step")
        for place, points in curves.items():
            (lines[place],) = chart.plot(*zip(*points, strict=True), ".-", color=f"C{place - 1}")
    labels = [f"{place}: {_described(result['trials'][place - 1])}" for place in lines]
    figure.legend([*lines.values()], labels, loc="outside lower center", frameon=False)
    return as_svg(figure)


def _described(trial: Json) -> str:
    pairs = (f"{key.rpartition('.')[2]} {value}" for key, value in trial["settings"].items())
    return ", ".join(pairs).replace("$", r"\$")
