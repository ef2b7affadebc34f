"""The command line that every sweep shares."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

from typer import Argument, Option

from senti_ray.console import new_app, print_tables, run_app, say
from senti_ray.tune.sweep import Sweep


def _run(
    sweep: Sweep,
    run: Annotated[
        str | None,
        Argument(envvar="SENTI_RAY_RUN", help="Default: a run in your data directory."),
    ] = None,
    promote: Annotated[bool, Option("--promote", help="Make the winner the run's model.")] = False,
    posts: Annotated[int, Option(help="Validation posts that judge each trial.")] = 300,
    gpus_per_trial: Annotated[float, Option(help="May be a fraction.")] = 0,
    floor: Annotated[list[str] | None, Option(help="key=value, as in max_commonest=0.1.")] = None,
    config: Annotated[str | None, Option(help="A file of settings, for every trial.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", help="key=value, for every trial.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    from platformdirs import user_data_path

    from senti_ray.errors import TrainingError
    from senti_ray.overrides import read_overrides
    from senti_ray.store import Run
    from senti_ray.train.plan import Plan
    from senti_ray.tune.driver import SweepOptions, run_sweep
    from senti_ray.tune.results import sweep_tables

    floors = read_overrides(None, floor or [])
    options = SweepOptions.parse(
        {"posts": posts, "gpus_per_trial": gpus_per_trial, "promote": promote, "floors": floors}
    )
    plan = Plan.make(Run(run or user_data_path("senti-ray") / "run"), refresh=False)
    result = run_sweep(sweep, plan, read_overrides(config, assignments or []), options, say)
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
    else:
        print_tables(sweep_tables(result))
    say(f"results: {result['results']}")
    if promote and not result["promoted"]:
        raise TrainingError("no trial can win, so none was promoted; see the table, and --floor")


def main(define: Callable[..., Sweep]) -> NoReturn:
    """Run the sweep that `define` returns. Its parameters become options beside the shared ones."""
    own = inspect.signature(define).parameters
    shared = list(inspect.signature(_run).parameters.values())[1:]

    def command(**values: Any) -> None:
        _run(define(**{name: values.pop(name) for name in own}), **values)

    command.__signature__ = inspect.Signature([*own.values(), *shared])  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in (*own.values(), *shared)}
    app = new_app("")
    app.command(help=define.__doc__)(command)
    run_app(app)
