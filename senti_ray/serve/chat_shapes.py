"""OpenAI's chat request, and its two forms of answer."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from senti_ray.control.requests import Sentiment
from senti_ray.settings import Settings
from senti_ray.store import Json

MAX_MESSAGES = 1000
MAX_CHOICES = 8
MAX_STOPS = 16

_OURS = {"sentiment", "method", "stream", "stream_options"}
_WORD_AND_SPACE = re.compile(r"\s*\S+\s*|\s+")


class _Open(BaseModel):
    """Fields that we do not know are kept, for an upstream that does."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class ContentPart(_Open):
    type: str
    text: str | None = None


class Message(_Open):
    role: str
    content: str | list[ContentPart] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


class _Header(Settings):
    sentiment: Sentiment


class ChatRequest(_Open):
    model: str | None = Field(None, description="A method; with an upstream, also its own models.")
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    sentiment: Sentiment = None
    method: str | None = Field(None, description="For when `model` names an upstream's model.")
    n: int | None = Field(None, ge=1, le=MAX_CHOICES)
    seed: int | None = None
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    stop: str | Annotated[list[str], Field(max_length=MAX_STOPS)] | None = None
    response_format: dict[str, Any] | None = None
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None

    @property
    def wants_usage(self) -> bool:
        return bool((self.stream_options or {}).get("include_usage"))

    @property
    def last_post(self) -> str:
        return next((m.text for m in reversed(self.messages) if m.role == "user"), "")

    def with_header(self, sentiment: str | None) -> Self:
        """The body's own sentiment wins."""
        if sentiment is None or self.sentiment is not None:
            return self
        return self.model_copy(update=_Header.parse({"sentiment": sentiment}).model_dump())

    def for_upstream(self) -> Json:
        return self.model_dump(exclude_unset=True, exclude=_OURS)


def as_json(value: Json) -> str:
    # Escaped to ASCII, since an upstream's text may hold half of a surrogate pair.
    return json.dumps(value, separators=(",", ":"))


def _deltas(choice: Json) -> Iterator[Json]:
    """The choice as the entries of successive chunks."""
    message = dict(choice["message"])
    content = message.get("content")
    if isinstance(calls := message.get("tool_calls"), list):
        message["tool_calls"] = [{"index": i, **call} for i, call in enumerate(calls)]
    entry = {"index": choice["index"], "finish_reason": None}
    yield entry | {"delta": message | ({"content": ""} if isinstance(content, str) else {})}
    for piece in _WORD_AND_SPACE.findall(content) if isinstance(content, str) else ():
        yield entry | {"delta": {"content": piece}}
    yield {key: value for key, value in choice.items() if key != "message"} | {"delta": {}}


def as_events(completion: Json, *, with_usage: bool) -> str:
    """A finished completion as server-sent events."""
    shared = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    shared["object"] = "chat.completion.chunk"
    chunks = [
        shared | {"choices": [entry]}
        for choice in completion["choices"]
        for entry in _deltas(choice)
    ]
    if with_usage:
        chunks.append(shared | {"choices": [], "usage": completion["usage"]})
    return "".join(f"data: {line}\n\n" for line in [*map(as_json, chunks), "[DONE]"])
