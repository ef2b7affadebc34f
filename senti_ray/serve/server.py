"""Start the service, and stop it again."""

import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from senti_ray import cluster
from senti_ray.control.routing import Router
from senti_ray.errors import SentiRayError
from senti_ray.serve.config import CLASSIFIER, INGRESS, ServeConfig
from senti_ray.shared_storage import require_shared
from senti_ray.store import Run

API_KEY_VARIABLE = "SENTI_RAY_API_KEY"
APPLICATION = "senti-ray"


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _require_key(host: str, api_key: str | None) -> None:
    if not api_key and not _is_loopback(host):
        raise SentiRayError(f"anyone could reach {host}; set {API_KEY_VARIABLE} to a secret first")


def _require_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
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


@contextmanager
def serving(run: Run, host: str, port: int, config: ServeConfig) -> Iterator[str]:
    """Yields the service's URL once every model is loaded."""
    api_key = os.environ.get(API_KEY_VARIABLE) or None
    _require_key(host, api_key)
    artifacts = run.artifacts()
    router = Router.of(artifacts, str(run))
    for stage in {
        "classifier",
        *(stage for part in router.parts() for stage in part.needs(artifacts)),
    }:
        artifacts[stage].verify()
    if not cluster.is_joining():
        _require_free(host, port)
    _require_room(config, router)
    require_shared(run)
    cluster.connect()

    from ray import serve

    from senti_ray.serve.graph import build_graph

    serve.start(
        http_options={"host": host, "port": port}, logging_config={"enable_access_log": False}
    )
    # A cluster that runs Serve already keeps its own address.
    client: Any = serve.context._get_global_client()
    host, port = client.http_config.host, client.http_config.port
    _require_key(host, api_key)
    try:
        serve.run(build_graph(artifacts, router, config, api_key), name=APPLICATION)
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
    finally:
        serve.delete(APPLICATION)
