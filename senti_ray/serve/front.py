"""All that the ingress needs, in a form that can be sent to another process."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI

from senti_ray.control.routing import Router
from senti_ray.serve.api import make_api
from senti_ray.serve.config import ServeConfig
from senti_ray.serve.service import Service
from senti_ray.store import Artifact
from senti_ray.text.blocklist import Blocklist

API_KEY_VARIABLE = "SENTI_RAY_API_KEY"


@dataclass(frozen=True)
class Front:
    router: Router
    config: ServeConfig
    blocklist: Blocklist
    api_key: str | None = field(repr=False)

    @classmethod
    def of(cls, artifacts: Mapping[str, Artifact], run: str, config: ServeConfig) -> "Front":
        router = Router.of(artifacts, run)
        return cls(
            router.with_upstream() if config.upstream.url else router,
            config,
            config.blocklist.load(router.language),
            os.environ.get(API_KEY_VARIABLE) or None,
        )

    def api(self, handles: Mapping[str, Any]) -> FastAPI:
        from senti_ray.serve.lanes import ray_lane

        lanes = {name: ray_lane(handle, self.config.of(name)) for name, handle in handles.items()}
        return make_api(Service(self.router, lanes, self.config, self.blocklist), self.api_key)
