"""What every generator takes and gives."""

import math
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from senti_ray.dials.tone import Tone
from senti_ray.store import Json

Headers = dict[str, str]  # by lower-case name


@dataclass(frozen=True)
class Forwarded:
    """An HTTP client's own request, which an upstream gets in place of the prompt's messages."""

    path: str
    body: Json
    headers: Headers = field(default_factory=dict, repr=False)
    wants_prose: bool = True  # and not JSON, or a text held to a grammar


@dataclass(frozen=True)
class Prompt:
    messages: list[Json]  # OpenAI's roles and text; the user's comes last
    tone: Tone | None = None
    # `steer` replies in the tone by the best means at hand, and `prompt` only asks for it in words.
    # `rewrite` rewords the last message.
    task: Literal["steer", "prompt", "rewrite"] = "steer"
    seed: int | None = None
    options: Json = field(default_factory=dict)  # of decoding; only those that the caller set
    max_tokens: int | None = None
    stop: tuple[str, ...] = ()
    max_surprisal: float = math.inf  # a reply that passes it is of no use, and may be cut there
    sad_news: bool = False  # the user has just told of a loss or a grave worry
    post_score: float = 0.5  # the last message's own sentiment, if it has been read
    model: str | None = None  # which of an upstream's
    forwarded: Forwarded | None = None

    @property
    def post(self) -> str:
        return self.messages[-1]["content"]

    @property
    def history(self) -> list[str]:
        """The earlier turns of both sides, the bot's last."""
        return [m["content"] for m in self.messages[:-1] if m["role"] != "system"]

    @property
    def level(self) -> float | None:
        return self.tone.level if self.tone else None


@dataclass(frozen=True)
class Generation:
    text: str
    finish_reason: str = "stop"  # or `length`, where the caller's limit cut it, or `tool_calls`
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_editable: bool = True
    score: float | None = None  # if choosing it has measured that already
    surprisal: float = 0.0  # in nats, to the adapted model that wrote it; nonsense has more


class Generator(Protocol):
    async def generate(
        self, prompts: Sequence[Prompt], count: int = 1, turn: int = 0
    ) -> list[list[Generation]]:
        """`count` texts for each prompt. Under one seed, each `turn` gives other texts."""

    def stream(self, prompt: Prompt) -> AsyncGenerator[Any, None]:
        """Pieces of text as they are written, and last the whole, which they add up to."""
