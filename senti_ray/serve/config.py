"""What an operator can set, all in one file."""

from typing import Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from senti_ray.control.methods import METHODS
from senti_ray.settings import Settings, suggest
from senti_ray.text.blocklist import BlocklistConfig

INGRESS, CLASSIFIER = "ingress", "classifier"


class DeploymentConfig(Settings):
    min_replicas: NonNegativeInt = 1
    max_replicas: PositiveInt = 1
    num_cpus: NonNegativeFloat = 0.05  # what a replica reserves; it runs at least one thread
    num_gpus: NonNegativeFloat = 0
    resources: dict[str, PositiveFloat] = {}
    target_ongoing_requests: PositiveFloat = 1  # for a model, these are batches
    upscale_delay_s: NonNegativeFloat = 10
    downscale_delay_s: NonNegativeFloat = 300
    max_batch_size: PositiveInt = 64
    max_waiting: PositiveInt = 512  # requests; any more are answered with 503

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError("has min_replicas above max_replicas")
        return self


class ServeConfig(Settings):
    deployments: dict[str, DeploymentConfig] = {}
    blocklist: BlocklistConfig = BlocklistConfig()
    deadline_s: PositiveFloat = 60
    max_body_bytes: int = Field(1_000_000, ge=1024)

    @model_validator(mode="after")
    def _deployments_exist(self) -> Self:
        known = [INGRESS, CLASSIFIER, *METHODS]
        for name in self.deployments.keys() - known:
            raise ValueError(f"unknown deployment {name!r}; {suggest(name, known)}")
        return self

    def of(self, deployment: str) -> DeploymentConfig:
        return self.deployments.get(deployment) or DeploymentConfig()
