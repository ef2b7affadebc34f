"""Progress on standard error: bars with an ETA on a terminal, plain lines elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

from senti_ray.train.launcher import Report

_LINE_SECONDS = 30


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        self.bars = Progress(
            TextColumn("{task.description:<14}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[loss]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )

    def say(self, line: str) -> None:
        self._console.print(line)

    @contextmanager
    def showing(self) -> Iterator[None]:
        if self._console.is_terminal:
            with self.bars:
                yield
        else:
            yield

    @contextmanager
    def stage(self, name: str, steps: int | None) -> Iterator[Report]:
        task_id = self.bars.add_task(name, total=steps, loss="")
        task = next(task for task in self.bars.tasks if task.id == task_id)
        last_line = time.monotonic()

        def report(step: int, loss: float) -> None:
            nonlocal last_line
            self.bars.update(task_id, completed=step, loss=f"loss {loss:.3f}")
            if not self._console.is_terminal and time.monotonic() - last_line > _LINE_SECONDS:
                last_line = time.monotonic()
                eta = task.time_remaining or 0
                self.say(f"{name}: step {step}/{steps}, loss {loss:.3f}, ETA {eta:.0f} s")

        try:
            yield report
        finally:
            self.bars.update(task_id, visible=False)
