"""A request's way through the deployments. Nothing here depends on Ray or HTTP."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from senti_ray.control.methods import METHODS, Part
from senti_ray.control.parts import Edit
from senti_ray.control.relay import Relay
from senti_ray.control.requests import Reply, ReplyRequest, RewriteRequest
from senti_ray.control.routing import Router
from senti_ray.control.upstream import HttpUpstream
from senti_ray.errors import OverloadedError
from senti_ray.serve.config import CLASSIFIER, ServeConfig
from senti_ray.serve.metrics import Metrics
from senti_ray.text.blocklist import Blocklist

# Takes one item to a deployment, and brings back its result.
Lane = Callable[[Any], Awaitable[Any]]


class Service:
    def __init__(
        self, router: Router, lanes: Mapping[str, Lane], config: ServeConfig, blocklist: Blocklist
    ) -> None:
        self.router, self._lanes, self.config, self.metrics = router, lanes, config, Metrics()
        self.relay, self._relaying = None, 0
        if config.upstream.url:
            upstream = HttpUpstream(config.upstream)
            self.relay = Relay(
                upstream, config.upstream, router, blocklist, lanes[CLASSIFIER], self._edit
            )

    async def score(self, text: str) -> float:
        return await self._lanes[CLASSIFIER](self.router.readable(text))

    async def target(self, asked: float | Literal["mirror"] | None, post: str) -> float | None:
        """What to aim for, under the operator's default and range."""
        chosen = self.config.sentiment.allowed(asked)
        if chosen == "mirror":
            return self.config.sentiment.nearest(await self.score(post))
        return chosen

    async def reply(self, request: ReplyRequest) -> Reply:
        request = self.router.for_reply(request)
        if (target := await self.target(request.sentiment, request.text)) != request.sentiment:
            request = request.model_copy(update={"sentiment": target})
        if self.relay:
            with self.place_at_the_upstream():
                reply = await self.relay.reply(request)
        else:
            responder, rewriter = METHODS[str(request.method)].route(target)
            reply = await self._lanes[responder.name](request)
            reply = await self._edit(rewriter, Edit.of(reply)) if rewriter else reply
        self.metrics.steered(reply.method, reply.target, reply.score)
        return reply

    async def rewrite(self, request: RewriteRequest) -> Reply:
        limits = self.config.sentiment
        if "sentiment" in request.model_fields_set:
            limits.allowed(request.sentiment)
        request = request.model_copy(update={"sentiment": limits.nearest(request.sentiment)})
        reply = await self._edit(*self.router.for_rewrite(request))
        self.metrics.steered(reply.method, reply.target, reply.score)
        return reply

    @contextmanager
    def place_at_the_upstream(self) -> Iterator[None]:
        if self._relaying >= self.config.upstream.max_waiting:
            raise OverloadedError
        self._relaying += 1
        try:
            yield
        finally:
            self._relaying -= 1

    async def close(self) -> None:
        if self.relay:
            await self.relay.upstream.close()

    async def _edit(self, rewriter: Part, edit: Edit) -> Reply:
        return await self._lanes[rewriter.name](edit)
