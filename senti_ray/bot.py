"""The Python interface."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from senti_ray.control.methods import METHODS, Part
from senti_ray.control.parts import Edit, Parts, by_group
from senti_ray.control.requests import (
    DEFAULT_REWRITE_SENTIMENT,
    Reply,
    ReplyRequest,
    RewriteRequest,
    ScoreRequest,
)
from senti_ray.control.routing import Router
from senti_ray.errors import SentiRayError
from senti_ray.store import STARTER, Artifact, Location, Run
from senti_ray.text.blocklist import BlocklistConfig

if TYPE_CHECKING:
    from senti_ray.control.blocking_relay import UpstreamChoice

Sentiment = float | str | None
Request = TypeVar("Request", ReplyRequest, RewriteRequest, ScoreRequest)


def open_run(run: Location | None) -> Run:
    """With none named here or in the environment, the starter model."""
    return Run.open(run or os.environ.get("SENTI_RAY_RUN") or STARTER)


def _is_many(value: Any) -> bool:
    scalar = isinstance(value, str | bytes) or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not scalar


def _requests(kind: type[Request], texts: Any, **fields: Any) -> list[Request]:
    """One checked request per text. `sentiment` may be one for all or one for each."""
    if not _is_many(texts):
        return [kind.parse({"text": texts, **fields})]
    rows = [{"text": text, **fields} for text in texts]
    if _is_many(fields.get("sentiment")):
        sentiments = list(fields["sentiment"])
        if len(sentiments) != len(rows):
            raise SentiRayError(
                f"{len(sentiments)} sentiments for {len(rows)} texts; give one, or one for each"
            )
        rows = [row | {"sentiment": s} for row, s in zip(rows, sentiments, strict=True)]
    requests: list[Request] = []
    try:
        requests.extend(map(kind.parse, rows))
    except SentiRayError as error:
        raise SentiRayError(f"input {len(requests) + 1}: {error}") from None
    return requests


class Bot:
    """A run's trained methods. Give one text for one result, or many for a list in their order."""

    def __init__(
        self,
        artifacts: Mapping[str, Artifact],
        run: str,
        device: str = "cpu",
        blocklist: Mapping[str, Any] | None = None,
        upstream: "UpstreamChoice | None" = None,
        int8: bool = True,
    ) -> None:
        self.router = Router.of(artifacts, run)
        blocked = BlocklistConfig.parse(blocklist or {}).load(self.router.language)
        self._parts = Parts(artifacts, blocked, device, int8=int8)
        self._relay = None
        if upstream is not None:
            from senti_ray.control.blocking_relay import BlockingRelay

            self.router = self.router.with_upstream()
            self._relay = BlockingRelay(upstream, self.router, self._parts)

    @classmethod
    def load(
        cls,
        run: Location | None = None,
        *,
        device: str = "cpu",
        blocklist: Mapping[str, Any] | None = None,
        upstream: "UpstreamChoice | None" = None,
        int8: bool = True,
    ) -> "Bot":
        """The models in service now. Later training does not change a loaded bot.

        `blocklist` may hold `words` and `files` to block as well, and `defaults=False`.
        `upstream` is your own bot: its URL, its settings, or a function from messages to text.
        `int8=False` answers in fp32 even on a CPU that is quicker in 8 bits.
        """
        opened = open_run(run)
        return cls(opened.artifacts(), str(opened), device, blocklist, upstream, int8)

    @property
    def methods(self) -> list[str]:
        """Those that can reply. The first is the default."""
        return list(self.router.replying)

    @overload
    def reply(self, text: str, sentiment: Sentiment = None, **options: Any) -> Reply: ...

    @overload
    def reply(
        self, text: Iterable[str], sentiment: Sentiment | Iterable[Sentiment] = None, **options: Any
    ) -> list[Reply]: ...

    def reply(self, text: Any, sentiment: Any = None, **options: Any) -> Reply | list[Reply]:
        """The options are `method`, `seed`, `history`, `guidance` and those of `Decoding`."""
        requests = _requests(ReplyRequest, text, sentiment=sentiment, **options)
        replies = self.answer(requests)
        return replies if _is_many(text) else replies[0]

    def answer(self, requests: Sequence[ReplyRequest]) -> list[Reply]:
        """Replies to requests that may each have their own method and options."""
        requests = [self.router.for_reply(request) for request in requests]
        mirrored = iter(self._parts.score([r.text for r in requests if r.sentiment == "mirror"]))
        requests = [
            r.model_copy(update={"sentiment": next(mirrored)}) if r.sentiment == "mirror" else r
            for r in requests
        ]
        if self._relay:
            return self._relay.replies(requests)

        def follow(route: tuple[Part, Part | None], alike: list[ReplyRequest]) -> list[Reply]:
            responder, rewriter = route
            drafts = self._parts.respond(responder, alike)
            return self._parts.rewrite(rewriter, list(map(Edit.of, drafts))) if rewriter else drafts

        return by_group(requests, lambda r: METHODS[str(r.method)].route(r.target), follow)

    @overload
    def rewrite(self, text: str, sentiment: float = ..., **options: Any) -> Reply: ...

    @overload
    def rewrite(
        self, text: Iterable[str], sentiment: float | Iterable[float] = ..., **options: Any
    ) -> list[Reply]: ...

    def rewrite(
        self, text: Any, sentiment: Any = DEFAULT_REWRITE_SENTIMENT, **options: Any
    ) -> Reply | list[Reply]:
        """The options are `method` and `guard`."""
        requests = _requests(RewriteRequest, text, sentiment=sentiment, **options)
        routed = [self.router.for_rewrite(request) for request in requests]
        replies = by_group(
            routed,
            lambda pair: pair[0],
            lambda part, alike: self._parts.rewrite(part, [edit for _, edit in alike]),
        )
        return replies if _is_many(text) else replies[0]

    @overload
    def score(self, text: str) -> float: ...  # type: ignore[overload-overlap]

    @overload
    def score(self, text: Iterable[str]) -> list[float]: ...

    def score(self, text: Any) -> float | list[float]:
        requests = _requests(ScoreRequest, text)
        scores = self._parts.score([self.router.readable(request.text) for request in requests])
        return scores if _is_many(text) else scores[0]
