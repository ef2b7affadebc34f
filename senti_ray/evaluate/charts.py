"""The report's charts, as inline SVG."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from senti_ray.evaluate.measures import stop_name
from senti_ray.evaluate.systems import BASELINES, STOPS
from senti_ray.store import Json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKERS = "os^DvP*Xh<>"


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def as_svg(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def _data_uri(figure: "Figure") -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(as_svg(figure)).decode()


def _style(index: int, name: str) -> dict[str, Any]:
    colour = "grey" if name in BASELINES else f"C{index}"
    return {
        "color": colour,
        "marker": _MARKERS[index % len(_MARKERS)],
        "label": name.replace("$", r"\$"),
    }


def steering_chart(systems: Mapping[str, Json]) -> str:
    """Asked against achieved sentiment, and achieved sentiment against coherence."""
    figure = new_figure(11, 4.4)
    dial, trade = figure.subplots(1, 2)
    dial.plot([0, 1], [0, 1], ":", color="black", linewidth=1)
    for index, (name, groups) in enumerate(systems.items()):
        stops = [stop for stop in STOPS if stop_name(stop) in groups]
        scl, coh2 = ([groups[stop_name(stop)][key] for stop in stops] for key in ("scl", "coh2"))
        achieved, style = [point["value"] for point in scl], _style(index, name)
        dial.plot(stops, achieved, linewidth=0.7 if name in BASELINES else 1.5, **style)
        low, high = ([point[end] for point in scl] for end in ("low", "high"))
        dial.fill_between(stops, low, high, color=style["color"], alpha=0.15, linewidth=0)
        trade.plot(achieved, [point["value"] for point in coh2], **style | {"label": None})
    dial.set(title="The dial", xlabel="asked", ylabel="achieved (SCL)", xticks=STOPS)
    trade.set(title="Sentiment against coherence", xlabel="achieved (SCL)", ylabel="COH2")
    figure.legend(loc="outside right center", frameon=False)
    return _data_uri(figure)


def training_chart(histories: Mapping[str, Sequence[Json]]) -> str:
    """Each stage's training loss, and the validation figure that says most about it."""
    columns = 4
    rows = math.ceil(len(histories) / columns)
    figure = new_figure(11, 2.1 * rows)
    for index, (stage, history) in enumerate(histories.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        keys = (
            f"valid/{key}"
            for key in ("sentiment", "flipped", "words_rebuilt", "auc", "nll", "loss")
        )
        watched = next(key for key in keys if key in history[-1])
        for side, key, colour in ((axes, "train/loss", "C0"), (axes.twinx(), watched, "C1")):
            points = [(point["step"], point[key]) for point in history if key in point]
            side.plot(
                *zip(*points, strict=True), color=colour, marker="." if colour == "C1" else ""
            )
            side.tick_params(labelsize=7)
            side.set_ylabel(key, color=colour, fontsize=7)
        axes.set_title(stage, fontsize=9)
    return _data_uri(figure)
