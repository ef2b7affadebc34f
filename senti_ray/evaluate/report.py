"""The evaluation as one HTML page that needs no other file."""

from collections.abc import Mapping

import jinja2

from senti_ray.evaluate.charts import steering_chart, training_chart
from senti_ray.evaluate.tables import heading, result_tables
from senti_ray.store import Artifact, Json


def render_report(result: Json, artifacts: Mapping[str, Artifact]) -> str:
    histories = {
        stage: artifact.read_json("history.json")
        for stage, artifact in artifacts.items()
        if "history.json" in artifact.files
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("senti_ray.evaluate", "."), autoescape=True
    )
    return templates.get_template("report.html").render(
        result=result,
        heading=heading(result),
        tables=result_tables(result),
        steering=steering_chart(result["systems"]),
        training=training_chart(histories),
        collapsed={
            s: a.summary["collapse"] for s, a in artifacts.items() if a.summary.get("collapse")
        },
    )
