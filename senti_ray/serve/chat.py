"""Answer an OpenAI chat request, by the run's own methods or through the upstream."""

import asyncio
import time
import uuid
from contextlib import suppress
from itertools import groupby

from senti_ray.control.methods import METHODS
from senti_ray.control.parts import status_of
from senti_ray.control.relay import Choice, Relay
from senti_ray.control.requests import MAX_TEXT_CHARS, MAX_TURNS, Reply, ReplyRequest
from senti_ray.errors import SentiRayError, UpstreamError
from senti_ray.serve.chat_shapes import ChatRequest
from senti_ray.serve.service import Service
from senti_ray.store import Json
from senti_ray.text.tokens import is_word, spans, words


class UnknownModelError(SentiRayError):
    def __init__(self, name: str, known: list[str]) -> None:
        super().__init__(f"there is no model {name!r:.60}; choose from {', '.join(known[:20])}")


async def model_names(service: Service) -> list[str]:
    names = list(service.router.replying)
    if service.relay:
        with suppress(UpstreamError):  # not every bot lists its models
            names += await service.relay.upstream.models()
    return list(dict.fromkeys(names))


async def complete(service: Service, request: ChatRequest) -> Json:
    router, names_a_method = service.router, request.model in METHODS
    if request.model and request.model not in router.replying and not service.relay:
        raise UnknownModelError(request.model, router.replying)
    method = router.method(request.method or (request.model if names_a_method else None))
    if service.relay:
        body = request.for_upstream()
        if names_a_method or not request.model:
            body.pop("model", None)
        target = await _relayed_target(service, request)
        choices, rest = await _relayed(service, service.relay, body, method, target)
    else:
        target, choices, rest = await _own(service, request, method)

    def sentiment(choice: Choice) -> Json:
        found = {"score": choice.score, "draft": choice.draft, "status": choice.status}
        return {"method": method, "target": target, **found}

    own = {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": method,
    }
    numbered = [
        {"finish_reason": "stop", **choice.body, "index": index, "sentiment": sentiment(choice)}
        for index, choice in enumerate(choices)
    ]
    return own | rest | {"choices": numbered, "sentiment": sentiment(choices[0])}


async def _relayed_target(service: Service, request: ChatRequest) -> float | None:
    post, limits = request.last_post[-MAX_TEXT_CHARS:], service.config.sentiment
    readable = is_word(post) and service.router.can_read(post)
    if limits.allowed(request.sentiment) == "mirror" and not readable:
        return limits.nearest(0.5)  # an image, say, has no tone to follow
    return await service.target(request.sentiment, post)


async def _relayed(
    service: Service, relay: Relay, body: Json, method: str, target: float | None
) -> tuple[list[Choice], Json]:
    with service.place_at_the_upstream():
        choices, rest = await relay.complete(body, method, target)
    for choice in choices:
        service.metrics.steered(method, target, choice.score)
    return choices, rest


def _turns(request: ChatRequest) -> list[str]:
    """What the two sides said, in turn. Our own models read no system prompt."""
    wants_tool = (request.model_extra or {}).get("tool_choice") not in (None, "auto", "none")
    if wants_tool or (request.response_format or {}).get("type", "text") != "text":
        raise SentiRayError("these models write only plain text; tools and JSON need --upstream")
    spoken = [message for message in request.messages if message.role in ("user", "assistant")]
    if not spoken or spoken[-1].role != "user":
        raise SentiRayError("the last message must be the user's")
    for message in spoken:
        for part in message.content if isinstance(message.content, list) else ():
            if part.type not in ("text", "refusal"):
                raise SentiRayError(f"these models read only text, not {part.type!r:.40} parts")
    *earlier, last = spoken
    history = ["\n".join(m.text for m in own) for _, own in groupby(earlier, lambda m: m.role)]
    if earlier and earlier[-1].role == "user":
        history.append("")  # the bot's turn, in which it said nothing
    return [*history, last.text]


async def _own(
    service: Service, request: ChatRequest, method: str
) -> tuple[float | None, list[Choice], Json]:
    *history, post = _turns(request)
    fields = {"text": post, "history": history[-MAX_TURNS:], "method": method}
    options = request.model_dump(include={"sentiment", "temperature", "top_p"}, exclude_none=True)
    if options.get("top_p") == 0:  # OpenAI's other way to ask for greedy decoding
        options |= {"top_p": 1, "temperature": 0}
    asked = ReplyRequest.parse(fields | options)

    async def choice(index: int) -> tuple[Reply, Choice]:
        seed = None if request.seed is None else (request.seed + index) % 2**63
        reply = await service.reply(asked.model_copy(update={"seed": seed}))
        return reply, await _within_limits(service, reply, request)

    replies, choices = zip(*await asyncio.gather(*map(choice, range(request.n or 1))), strict=True)
    read = await asyncio.to_thread(_count, [*history, post]) if history else _count([post])
    written = _count([choice.text for choice in choices])
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return replies[0].target, list(choices), {"usage": usage}


def _count(texts: list[str]) -> int:
    return sum(len(words(text)) for text in texts)


async def _within_limits(service: Service, reply: Reply, request: ChatRequest) -> Choice:
    """Cut at `stop` and `max_tokens`. The score is that of what is left."""
    stops = [request.stop] if isinstance(request.stop, str) else request.stop or []
    found = (reply.text.find(stop) for stop in stops if stop)
    text, reason = reply.text[: min((at for at in found if at >= 0), default=None)], "stop"
    limit = request.max_completion_tokens or request.max_tokens
    if limit and len(tokens := words(text)) > limit:
        text, reason = text[: spans(text, tokens)[limit - 1][1]], "length"
    score, status = reply.score, str(reply.status)
    if text != reply.text:
        score = await service.score(text)
        status = status_of(reply.method, reply.target, score)
    message = {"role": "assistant", "content": text, "refusal": None}
    body = {"message": message, "finish_reason": reason, "logprobs": None}
    return Choice(body, score, reply.draft, status)
