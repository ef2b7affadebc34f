"""The Serve application. `serve run senti_ray.serve.graph:application run=RUN` also builds it."""

import asyncio
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve import Application
from ray.serve.handle import DeploymentHandle

from senti_ray.bot import open_run
from senti_ray.errors import SentiRayError
from senti_ray.serve.config import CLASSIFIER, INGRESS, DeploymentConfig, ServeConfig
from senti_ray.serve.front import API_KEY_VARIABLE, Front
from senti_ray.serve.lanes import BATCHES_PER_REPLICA
from senti_ray.serve.replicas import Replica
from senti_ray.store import Artifact

_INGRESS_REQUESTS = 4096  # high, so that it is each lane's own bound that turns requests away


@serve.ingress()
class Ingress:
    """Serve counts it as ready once every model has answered it."""

    async def __init__(  # type: ignore[misc]
        self, front: Front, **handles: DeploymentHandle[Any]
    ) -> None:
        await asyncio.gather(
            *(h.remote([]) for name, h in handles.items() if front.config.of(name).min_replicas)
        )
        self._api = front.api(handles)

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


def model_deployments(artifacts: Mapping[str, Artifact], front: Front) -> dict[str, Application]:
    """The artifacts are fixed here, so a replica that starts later loads the same weights."""
    bound = {}
    for name, part in [(CLASSIFIER, None), *((part.name, part) for part in front.router.parts())]:
        stages = part.needs(artifacts) if part else ["classifier"]
        own, config = {stage: artifacts[stage] for stage in stages}, front.config.of(name)
        deployment = _deployment(Replica, name, config, BATCHES_PER_REPLICA)
        bound[name] = deployment.bind(own, part, config, front.blocklist)
    return bound


def build_graph(artifacts: Mapping[str, Artifact], front: Front) -> Application:
    ingress = _deployment(Ingress, INGRESS, front.config.of(INGRESS), _INGRESS_REQUESTS)
    return ingress.bind(front, **model_deployments(artifacts, front))


def application(args: dict[str, Any]) -> Application:
    """For Serve's own tools. `args` holds `run` and any settings of `ServeConfig`."""
    run = open_run(args.get("run"))
    config = ServeConfig.parse({key: value for key, value in args.items() if key != "run"})
    artifacts = run.artifacts()
    front = Front.of(artifacts, str(run), config)
    # Serve's own config listens on every interface unless told otherwise, and cannot be read here.
    if not front.api_key:
        raise SentiRayError(f"an application built by Serve needs a key; set {API_KEY_VARIABLE}")
    return build_graph(artifacts, front)
