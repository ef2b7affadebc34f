"""Someone else's bot: an OpenAI-compatible server, or a Python function."""

import asyncio
import inspect
import json
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Protocol
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from senti_ray.errors import SentiRayError, UpstreamError
from senti_ray.settings import Settings
from senti_ray.store import Json

KEY_VARIABLE = "SENTI_RAY_UPSTREAM_KEY"
MAX_ANSWER_BYTES = 10_000_000

# OpenAI-style messages -> the reply's text
BotFunction = Callable[[list[Json]], str | Awaitable[str]]

_CLIENTS_FAULT = (400, 404, 413, 422)
_SHORTEST_SECRET = 8  # shorter keys are stand-ins such as "none", and are also ordinary words


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL such as http://127.0.0.1:8080/v1")
    if parts.username or parts.password:
        raise ValueError(f"must hold no password; put the key in {KEY_VARIABLE}")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path or "/v1").geturl()


class UpstreamConfig(Settings):
    url: Annotated[str, AfterValidator(_base_url)] | None = None
    model: str | None = None  # for requests that name none; unset, the only one that it lists
    candidates: int = Field(6, ge=1, le=64)  # 1 only asks for the tone
    timeout_s: PositiveFloat = 50
    max_waiting: PositiveInt = 256


class Upstream(Protocol):
    takes_n: bool  # whether one call may ask for several replies

    async def complete(self, body: Json) -> Json:
        """A chat completion with at least one choice."""

    async def models(self) -> list[str]: ...

    async def close(self) -> None: ...


class FunctionUpstream:
    takes_n = False

    def __init__(self, function: BotFunction) -> None:
        self._function = function
        self._one_at_a_time = threading.Lock()  # it may not be safe in threads

    async def complete(self, body: Json) -> Json:
        def call() -> Any:
            with self._one_at_a_time:
                return self._function([dict(message) for message in body["messages"]])

        text = await asyncio.to_thread(call)
        text = await text if inspect.isawaitable(text) else text
        if not isinstance(text, str):
            raise UpstreamError(
                f"the upstream function must return text, not {type(text).__name__}"
            )
        return {"choices": [{"message": {"role": "assistant", "content": text}}]}

    async def models(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass


class HttpUpstream:
    """No message names its URL, and nothing that it returns holds its key."""

    def __init__(self, config: UpstreamConfig) -> None:
        self._config, self._model = config, config.model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SentiRayError(f"{KEY_VARIABLE} must be one line of ASCII text")
        self._sessions: dict[asyncio.AbstractEventLoop, Any] = {}
        self.takes_n = True

    async def complete(self, body: Json) -> Json:
        if "model" not in body:
            body = body | {"model": await self._default_model()}
        answer = await self._call("/chat/completions", body)
        try:
            for choice in answer["choices"] or [None]:
                if not isinstance(choice["message"].get("content"), str | list | None):
                    raise TypeError
        except (KeyError, TypeError, AttributeError):
            raise UpstreamError("the upstream's answer is not a chat completion") from None
        return answer

    async def models(self) -> list[str]:
        try:
            return [str(model["id"]) for model in (await self._call("/models"))["data"]]
        except (KeyError, TypeError):
            raise UpstreamError("the upstream's list of models is not OpenAI's") from None

    async def close(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.close()

    async def _default_model(self) -> str:
        if self._model is None:
            try:
                listed = await self.models()
            except UpstreamError as error:
                if error.status != 404:
                    raise
                listed = []
            if len(listed) > 1:
                raise UpstreamError(
                    f"the upstream has {len(listed)} models; name one, or set upstream.model", 422
                )
            self._model = listed[0] if listed else "default"
        return self._model

    async def _call(self, path: str, body: Json | None = None) -> Any:
        import aiohttp

        url = urlsplit(str(self._config.url))
        loop = asyncio.get_running_loop()
        self._sessions[loop] = self._sessions.get(loop) or aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
            timeout=aiohttp.ClientTimeout(self._config.timeout_s),
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=url.scheme == "https",  # a proxy would see a plain request's key
        )
        try:
            async with self._sessions[loop].request(
                "POST" if body else "GET",
                url._replace(path=url.path + path).geturl(),
                json=body,
                allow_redirects=False,
            ) as response:
                content = bytearray()
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > MAX_ANSWER_BYTES:
                        raise UpstreamError(f"the upstream sent over {MAX_ANSWER_BYTES:,} bytes")
        except TimeoutError:
            seconds = self._config.timeout_s
            raise UpstreamError(f"the upstream gave no answer within {seconds:g} s", 504) from None
        except aiohttp.ClientError as error:
            raise UpstreamError(
                f"the connection to the upstream failed ({type(error).__name__}); is it running?"
            ) from None
        answer = self._parsed(bytes(content))
        if response.status != 200:
            raise _refusal(response.status, answer, response.headers.get("Retry-After", ""))
        if answer is None:
            raise UpstreamError("the upstream's answer is not JSON")
        return answer

    def _parsed(self, content: bytes) -> Any:
        try:
            # Written out anew, since JSON has several ways to spell the key.
            text = json.dumps(json.loads(content), allow_nan=False)
        except (ValueError, RecursionError):
            return None
        if len(self._key) >= _SHORTEST_SECRET:
            text = text.replace(json.dumps(self._key)[1:-1], "[key]")
        return json.loads(text)


def _refusal(status: int, answer: Any, retry_after: str) -> UpstreamError:
    if status in (401, 403):
        return UpstreamError(f"the upstream refused the key ({status}); check {KEY_VARIABLE}")
    if status == 429:
        wait = retry_after if retry_after.isascii() and retry_after.isdecimal() else "1"
        return UpstreamError("the upstream is limiting its rate; try again shortly", 429, wait)
    if status not in _CLIENTS_FAULT:
        return UpstreamError(f"the upstream failed with status {status}")
    reason = answer.get("error") or answer.get("detail") if isinstance(answer, dict) else None
    reason = reason.get("message") if isinstance(reason, dict) else reason
    return UpstreamError(f"the upstream refused the request: {reason or status!s:.500}", status)
