"""Start the service, and stop it again."""

import gc
import logging
import math
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from senti_ray import cluster
from senti_ray.control.routing import Router
from senti_ray.errors import SentiRayError
from senti_ray.serve.config import CLASSIFIER, INGRESS, ServeConfig
from senti_ray.serve.front import API_KEY_VARIABLE, Front
from senti_ray.serve.gate import is_loopback
from senti_ray.shared_storage import require_shared
from senti_ray.store import Artifact, Run

APPLICATION = "senti-ray"

# Replicas answer on their own loop, since the models have a thread already; none logs a request.
_LEAN_SERVE = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",  # under half the time of an actor call
}
_QUIET = {"enable_access_log": False}


def _require_key(host: str, api_key: str | None) -> None:
    if not api_key and not is_loopback(host):
        raise SentiRayError(f"anyone could reach {host}; set {API_KEY_VARIABLE} to a secret first")


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise SentiRayError(
            f"cannot listen on {host}:{port} ({reason}); change --host or --port"
        ) from None


def _require_room(config: ServeConfig, router: Router) -> None:
    """Serve would wait for ever for replicas that cannot be placed."""
    names = [INGRESS, CLASSIFIER, *(part.name for part in router.parts())]
    deployments = [config.of(name) for name in names]
    needs = [
        sum(d.min_replicas * getattr(d, key) for d in deployments)
        for key in ("num_cpus", "num_gpus")
    ]
    for kind, needed, present in zip(("CPUs", "GPUs"), needs, cluster.capacity(), strict=True):
        if needed > present:
            raise SentiRayError(
                f"the deployments need {needed:g} {kind}, but the cluster can give {present}; "
                "ask for less in --config"
            )


def _url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve_until_stopped(
    run: Run, host: str, port: int, config: ServeConfig, ready: Callable[[str], None]
) -> None:
    """Calls `ready` with the URL once every model is loaded. Ends on Ctrl-C or SIGTERM."""
    artifacts = run.artifacts()
    front = Front.of(artifacts, str(run), config)
    _require_key(host, front.api_key)
    parts = front.router.parts()
    for stage in {"classifier", *(stage for part in parts for stage in part.needs(artifacts))}:
        artifacts[stage].verify()
    if not cluster.is_joining():
        _listener(host, port).close()
    _require_room(config, front.router)
    require_shared(run)
    behind_proxy = cluster.is_joining() or config.of(INGRESS).max_replicas > 1
    if not behind_proxy:
        os.environ.update(_LEAN_SERVE | os.environ.copy())
    cluster.connect()
    if behind_proxy:
        _behind_serves_proxy(artifacts, front, host, port, ready)
    else:
        _from_this_process(artifacts, front, host, port, ready)


def _from_this_process(
    artifacts: Mapping[str, Artifact],
    front: Front,
    host: str,
    port: int,
    ready: Callable[[str], None],
) -> None:
    """On one machine, Serve's proxy would only add a hop that costs more than our models do."""
    import uvicorn
    from ray import serve

    from senti_ray.serve.graph import model_deployments

    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    serve.start(proxy_location="Disabled", logging_config=_QUIET)
    bound = model_deployments(artifacts, front)
    targets = [serve.RunTarget(app, name, route_prefix=None) for name, app in bound.items()]
    handles = dict(zip(bound, serve.run_many(targets), strict=True))
    server = uvicorn.Server(
        uvicorn.Config(
            front.api(handles),
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=90,  # longer than a load balancer's, so that it closes first
            timeout_graceful_shutdown=math.ceil(front.config.deadline_s),
        )
    )
    gc.freeze()
    with _listener(host, port) as listener, suppress(KeyboardInterrupt):
        ready(_url(host, port))
        server.run([listener])


def _behind_serves_proxy(
    artifacts: Mapping[str, Artifact],
    front: Front,
    host: str,
    port: int,
    ready: Callable[[str], None],
) -> None:
    from ray import serve

    from senti_ray.serve.graph import build_graph

    serve.start(http_options={"host": host, "port": port}, logging_config=_QUIET)
    # A cluster that runs Serve already keeps its own address.
    client: Any = serve.context._get_global_client()
    host, port = client.http_config.host, client.http_config.port
    _require_key(host, front.api_key)
    try:
        serve.run(build_graph(artifacts, front), name=APPLICATION)
        with suppress(KeyboardInterrupt):
            ready(_url(host, port))
            threading.Event().wait()
    finally:
        serve.delete(APPLICATION)
