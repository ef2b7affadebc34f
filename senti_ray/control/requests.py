"""What can be asked and what comes back: the same in Python, on the command line and over HTTP."""

import math
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from senti_ray.models.decoding import Decoding
from senti_ray.settings import Settings

MAX_POST_CHARS = 2_000
MAX_TEXT_CHARS = 100_000
MAX_TURNS = 200
DEFAULT_REWRITE_SENTIMENT = 0.95


def _sentiment(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value == "mirror"):
        return value
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number <= 1:
        raise ValueError(f"must be a number from 0 to 1, or 'mirror', not {value!r:.40}")
    return number


def _text(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > limit:
            raise ValueError(f"has {len(text):,} characters; the limit is {limit:,}")
        if not any(character.isprintable() and not character.isspace() for character in text):
            raise ValueError("is empty; give at least one word")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise ValueError("is not valid Unicode; send it as UTF-8") from None
        return text

    return AfterValidator(check)


Share = Annotated[float, Field(ge=0, le=1)]
Sentiment = Annotated[Share | Literal["mirror"] | None, BeforeValidator(_sentiment)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class ScoreRequest(Settings):
    text: Annotated[str, _text(MAX_TEXT_CHARS)]


class ReplyRequest(Decoding):
    text: Annotated[str, _text(MAX_POST_CHARS)]
    sentiment: Sentiment = None
    method: str | None = None
    seed: Seed | None = None
    history: Annotated[
        list[Annotated[str, Field(max_length=MAX_TEXT_CHARS)]], Field(max_length=MAX_TURNS)
    ] = []
    guidance: float | None = Field(None, ge=0, le=10, description="How hard to lean to a pole.")

    @property
    def target(self) -> float | None:
        """The sentiment, once `mirror` has been replaced by a number."""
        assert not isinstance(self.sentiment, str)
        return self.sentiment

    def decoding(self) -> Decoding:
        """The options that requests must share to be decoded together."""
        return _decoding(self.temperature, self.top_k, self.top_p, self.beam, self.no_repeat)


@lru_cache(maxsize=256)
def _decoding(*values: Any) -> Decoding:
    return Decoding(**dict(zip(Decoding.model_fields, values, strict=True)))


class RewriteRequest(ScoreRequest):
    sentiment: Annotated[Share, BeforeValidator(_sentiment)] = DEFAULT_REWRITE_SENTIMENT
    method: str | None = None
    seed: Seed | None = Field(None, description="Has no effect: rewriting draws nothing at random.")
    guard: bool = True


class Reply(Settings):
    input: str
    text: str
    method: str
    target: float | None
    score: float
    draft: str | None = None
    status: Literal["ok", "missed", "unchanged"] = "ok"
