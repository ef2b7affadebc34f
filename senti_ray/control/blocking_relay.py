"""The relay for `Bot`, whose callers have no event loop, or one of their own."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from senti_ray.control.methods import Part
from senti_ray.control.parts import Edit, Parts
from senti_ray.control.relay import Relay
from senti_ray.control.requests import Reply, ReplyRequest
from senti_ray.control.routing import Router
from senti_ray.control.upstream import BotFunction, FunctionUpstream, HttpUpstream, UpstreamConfig
from senti_ray.errors import SentiRayError

UpstreamChoice = str | BotFunction | Mapping[str, Any]

_POSTS_AT_ONCE = 8


class BlockingRelay:
    def __init__(self, choice: UpstreamChoice, router: Router, parts: Parts) -> None:
        async def score(text: str) -> float:
            return parts.score([text])[0]

        async def rewrite(part: Part, edit: Edit) -> Reply:
            return parts.rewrite(part, [edit])[0]

        if not isinstance(choice, Mapping):
            choice = {"function" if callable(choice) else "url": choice}
        settings = dict(choice)
        function = settings.pop("function", None)
        config = UpstreamConfig.parse(settings)
        if (function is None) == (config.url is None):
            raise SentiRayError("an upstream needs either a url or a function")
        upstream = FunctionUpstream(function) if function else HttpUpstream(config)
        self._relay = Relay(upstream, config, router, parts.blocklist, score, rewrite)

    def replies(self, requests: Sequence[ReplyRequest]) -> list[Reply]:
        thread = ThreadPoolExecutor(1)
        loop = asyncio.new_event_loop()
        task = loop.create_task(self._replies(requests))
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)  # on Ctrl-C, or the calls would go on
            thread.shutdown()
            loop.close()

    async def _replies(self, requests: Sequence[ReplyRequest]) -> list[Reply]:
        room = asyncio.Semaphore(_POSTS_AT_ONCE)

        async def reply(request: ReplyRequest) -> Reply:
            async with room:
                return await self._relay.reply(request)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(reply(request)) for request in requests]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            await self._relay.upstream.close()
        return [task.result() for task in tasks]
