"""What an operator can set, all in one file."""

from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from senti_ray.control.methods import METHODS
from senti_ray.control.requests import Sentiment, Share
from senti_ray.control.upstream import UpstreamConfig
from senti_ray.errors import SentiRayError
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


class SentimentConfig(Settings):
    """What clients may ask for, and what they get if they do not ask."""

    default: Sentiment = None
    min: Share = 0
    max: Share = 1

    @model_validator(mode="after")
    def _default_is_allowed(self) -> Self:
        if self.min > self.max:
            raise ValueError("has min above max")
        if isinstance(self.default, float) and self.nearest(self.default) != self.default:
            raise ValueError("has a default outside min and max")
        return self

    def nearest(self, sentiment: float) -> float:
        return min(max(sentiment, self.min), self.max)

    def allowed(self, asked: float | Literal["mirror"] | None) -> float | Literal["mirror"] | None:
        if isinstance(asked, float) and self.nearest(asked) != asked:
            raise SentiRayError(f"sentiment must be from {self.min:g} to {self.max:g} here")
        chosen = self.default if asked is None else asked
        # A reply with no target could land anywhere.
        narrowed = (self.min, self.max) != (0, 1)
        return (self.min + self.max) / 2 if chosen is None and narrowed else chosen


class ServeConfig(Settings):
    sentiment: SentimentConfig = SentimentConfig()
    upstream: UpstreamConfig = UpstreamConfig()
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
