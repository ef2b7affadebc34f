"""Training curves, for TensorBoard."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from senti_ray.store import Json, Run


def write_events(run: Run, folder: str, points: Sequence[Json]) -> None:
    """One more event file for a stage's log. Whole files also work on S3, which cannot append."""
    from tensorboardX import SummaryWriter

    with tempfile.TemporaryDirectory() as local:
        with SummaryWriter(local) as writer:
            for point in points:
                for name, value in point.items():
                    if name != "step":
                        writer.add_scalar(name, value, point["step"])
        (events,) = Path(local).iterdir()
        run.write(f"{folder}/events.out.tfevents.{points[-1]['step']:09d}", events.read_bytes())
