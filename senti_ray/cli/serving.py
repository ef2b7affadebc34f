"""`serve`."""

from typing import Annotated

from typer import Option

from senti_ray.cli.options import Assignments, ConfigFile, RunOption
from senti_ray.console import say


def serve(
    run: RunOption = None,
    host: Annotated[
        str, Option(help="Beyond loopback, SENTI_RAY_API_KEY is required.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    upstream: Annotated[
        str | None,
        Option(help="The base URL of an OpenAI-compatible bot; its key is SENTI_RAY_UPSTREAM_KEY."),
    ] = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Serve a run over HTTP, until Ctrl-C or SIGTERM."""
    from senti_ray.bot import open_run
    from senti_ray.overrides import merge, read_overrides
    from senti_ray.serve.config import ServeConfig
    from senti_ray.serve.server import serve_until_stopped

    values = read_overrides(config, assignments or [])
    if upstream is not None:
        values = merge(values, {"upstream": {"url": upstream}})
    settings = ServeConfig.parse(values)
    serve_until_stopped(open_run(run), host, port, settings, lambda url: say(f"ready at {url}"))
