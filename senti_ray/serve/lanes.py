"""The ingress's way to one deployment: bounded, batched, and safe from a replica's death."""

from typing import Any

from ray import serve
from ray.exceptions import ActorDiedError, ActorUnavailableError
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from senti_ray.serve.config import DeploymentConfig
from senti_ray.serve.service import OverloadedError

BATCHES_PER_REPLICA = 2  # one is computed while the next is on its way
_ATTEMPTS = 4


class RayLane:
    """Batches before the hop, which costs more than a small model does.

    A batch leaves as soon as there is room for it, so a lone request never waits for company.
    """

    def __init__(self, handle: DeploymentHandle[Any], config: DeploymentConfig) -> None:
        async def send(items: list[Any]) -> list[Any]:
            for _ in range(_ATTEMPTS):
                try:
                    results: list[Any] = await handle.remote(items)
                    return results
                except (ActorDiedError, ActorUnavailableError):
                    continue
                except DeploymentUnavailableError:
                    break
            return [OverloadedError() for _ in items]

        self._send = serve.batch(
            max_batch_size=config.max_batch_size,
            batch_wait_timeout_s=0,
            max_concurrent_batches=BATCHES_PER_REPLICA * config.max_replicas,
        )(send)
        self._room = config.max_waiting

    async def __call__(self, item: Any) -> Any:
        if not self._room:
            raise OverloadedError
        self._room -= 1
        try:
            result = await self._send(item)
        finally:
            self._room += 1
        if isinstance(result, Exception):
            raise result
        return result
