"""`serve`."""

import threading
from contextlib import suppress
from typing import Annotated

from typer import Option

from senti_ray.cli.options import Assignments, ConfigFile, RunOption
from senti_ray.console import say, stop_on_sigterm


def serve(
    run: RunOption = None,
    host: Annotated[
        str, Option(help="Beyond loopback, SENTI_RAY_API_KEY is required.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Serve a run over HTTP, until Ctrl-C or SIGTERM."""
    from senti_ray.bot import open_run
    from senti_ray.overrides import read_overrides
    from senti_ray.serve.config import ServeConfig
    from senti_ray.serve.server import serving

    settings = ServeConfig.parse(read_overrides(config, assignments or []))
    with serving(open_run(run), host, port, settings) as url, suppress(KeyboardInterrupt):
        stop_on_sigterm()
        say(f"ready at {url}")
        threading.Event().wait()
