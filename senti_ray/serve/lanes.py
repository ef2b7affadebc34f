"""The ingress's way to one deployment: bounded, batched, and safe from a replica's death."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from ray.exceptions import ActorDiedError, ActorUnavailableError
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from senti_ray.errors import OverloadedError
from senti_ray.serve.config import DeploymentConfig

BATCHES_PER_REPLICA = 2  # one is computed while the next is on its way
_ATTEMPTS = 4


class BatchingLane:
    """Batches before the hop, which costs more than a small model does.

    A batch leaves as soon as there is room for it, so a lone request never waits for company.
    `serve.batch` would do, but that it needs a replica to run in.
    """

    def __init__(
        self, send: Callable[[list[Any]], Awaitable[list[Any]]], config: DeploymentConfig
    ) -> None:
        self._send, self._config = send, config
        self._waiting: deque[tuple[Any, asyncio.Future[Any]]] = deque()
        self._senders: set[asyncio.Task[None]] = set()
        self._room = config.max_waiting

    async def __call__(self, item: Any) -> Any:
        if not self._room:
            raise OverloadedError
        entry = item, asyncio.get_running_loop().create_future()
        self._waiting.append(entry)
        if len(self._senders) < BATCHES_PER_REPLICA * self._config.max_replicas:
            self._senders.add(asyncio.create_task(self._send_while_any_wait()))
        self._room -= 1
        try:
            result = await entry[1]
        except asyncio.CancelledError:
            self._waiting = deque(other for other in self._waiting if other is not entry)
            raise
        finally:
            self._room += 1
        if isinstance(result, Exception):
            raise result
        return result

    async def _send_while_any_wait(self) -> None:
        while size := min(len(self._waiting), self._config.max_batch_size):
            batch = [self._waiting.popleft() for _ in range(size)]
            try:
                results = await self._send([item for item, _ in batch])
            except Exception as error:
                results = [error] * size
            for (_, future), result in zip(batch, results, strict=True):
                if not future.done():
                    future.set_result(result)
        self._senders.discard(asyncio.current_task())


def ray_lane(handle: DeploymentHandle[Any], config: DeploymentConfig) -> BatchingLane:
    async def send(items: list[Any]) -> list[Any]:
        for _ in range(_ATTEMPTS):
            try:
                return await handle.remote(items)
            except (ActorDiedError, ActorUnavailableError):
                continue
            except DeploymentUnavailableError:
                break
        return [OverloadedError() for _ in items]

    return BatchingLane(send, config)
