"""A request's way through the deployments. Nothing here depends on Ray or HTTP."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from senti_ray.control.methods import METHODS
from senti_ray.control.parts import Edit
from senti_ray.control.requests import Reply, ReplyRequest, RewriteRequest
from senti_ray.control.routing import Router
from senti_ray.serve.config import CLASSIFIER

# Takes one item to a deployment, and brings back its result.
Lane = Callable[[Any], Awaitable[Any]]


class OverloadedError(Exception):
    """Too many requests are waiting for a deployment, or it has no replica just now."""


class Service:
    def __init__(self, router: Router, lanes: Mapping[str, Lane]) -> None:
        self.router, self._lanes = router, lanes

    async def score(self, text: str) -> float:
        return float(await self._lanes[CLASSIFIER](self.router.readable(text)))

    async def reply(self, request: ReplyRequest) -> Reply:
        request = self.router.for_reply(request)
        if request.sentiment == "mirror":
            request = request.model_copy(update={"sentiment": await self.score(request.text)})
        responder, rewriter = METHODS[str(request.method)].route(request.target)
        reply: Reply = await self._lanes[responder.name](request)
        return await self._lanes[rewriter.name](Edit.of(reply)) if rewriter else reply

    async def rewrite(self, request: RewriteRequest) -> Reply:
        rewriter, edit = self.router.for_rewrite(request)
        reply: Reply = await self._lanes[rewriter.name](edit)
        return reply
