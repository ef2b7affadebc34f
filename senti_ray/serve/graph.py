"""The Serve application. `serve run senti_ray.serve.graph:application run=RUN` also builds it."""

import os
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve import Application
from ray.serve.handle import DeploymentHandle

from senti_ray.bot import open_run
from senti_ray.control.routing import Router
from senti_ray.errors import SentiRayError
from senti_ray.serve.api import make_api
from senti_ray.serve.config import CLASSIFIER, INGRESS, DeploymentConfig, ServeConfig
from senti_ray.serve.lanes import BATCHES_PER_REPLICA, RayLane
from senti_ray.serve.replicas import Replica
from senti_ray.serve.server import API_KEY_VARIABLE
from senti_ray.serve.service import Service
from senti_ray.store import Artifact

_INGRESS_REQUESTS = 4096  # high, so that it is each lane's own bound that turns requests away


@serve.ingress()
class Ingress:
    def __init__(
        self,
        router: Router,
        config: ServeConfig,
        api_key: str | None,
        **handles: DeploymentHandle[Any],
    ) -> None:
        lanes = {name: RayLane(handle, config.of(name)) for name, handle in handles.items()}
        self._api = make_api(Service(router, lanes), config, api_key)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api


def _deployment(kind: type, name: str, config: DeploymentConfig, requests: int) -> Any:
    scaling: dict[str, Any] = {"num_replicas": config.max_replicas}
    if config.min_replicas < config.max_replicas:
        delays = {"upscale_delay_s", "downscale_delay_s"}
        fields = {"min_replicas", "max_replicas", "target_ongoing_requests", *delays}
        window = {"look_back_period_s": 5, "metrics_interval_s": 1}
        scaling = {"autoscaling_config": config.model_dump(include=fields) | window}
    return serve.deployment(
        name=name,
        max_ongoing_requests=requests,
        max_queued_requests=requests if name == INGRESS else -1,
        ray_actor_options=config.model_dump(include={"num_cpus", "num_gpus", "resources"}),
        logging_config={"enable_access_log": False},
        graceful_shutdown_wait_loop_s=0.2,
        **scaling,
    )(kind)


def build_graph(
    artifacts: Mapping[str, Artifact], router: Router, config: ServeConfig, api_key: str | None
) -> Application:
    """The artifacts are fixed here, so a replica that starts later loads the same weights."""
    handles, blocklist = {}, config.blocklist.load(router.language)
    for name, part in [(CLASSIFIER, None), *((part.name, part) for part in router.parts())]:
        own = {
            stage: artifacts[stage] for stage in (part.needs(artifacts) if part else ["classifier"])
        }
        deployment = _deployment(Replica, name, config.of(name), BATCHES_PER_REPLICA)
        handles[name] = deployment.bind(own, part, config.of(name), blocklist)
    ingress = _deployment(Ingress, INGRESS, config.of(INGRESS), _INGRESS_REQUESTS)
    graph: Application = ingress.bind(router, config, api_key, **handles)
    return graph


def application(args: dict[str, Any]) -> Application:
    """For Serve's own tools. `args` holds `run` and any settings of `ServeConfig`."""
    run = open_run(args.get("run"))
    config = ServeConfig.parse({key: value for key, value in args.items() if key != "run"})
    # Serve's own config listens on every interface unless told otherwise, and cannot be read here.
    if not (api_key := os.environ.get(API_KEY_VARIABLE)):
        raise SentiRayError(f"an application built by Serve needs a key; set {API_KEY_VARIABLE}")
    artifacts = run.artifacts()
    return build_graph(artifacts, Router.of(artifacts, str(run)), config, api_key)
