"""What every HTTP request passes first: the key, the size limit and the deadline."""

import asyncio
import secrets
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from senti_ray.serve.config import ServeConfig

_OPEN_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error"}


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None, param: str | None = None
) -> JSONResponse:
    """Every error has OpenAI's shape."""
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    message = message.encode(errors="backslashreplace").decode()
    error = {"message": message, "type": kind, "param": param, "code": None}
    return JSONResponse({"error": error}, status, headers)


class Gate:
    def __init__(self, app: ASGIApp, config: ServeConfig, api_key: str | None) -> None:
        self._app, self._config = app, config
        self._authorisation = f"Bearer {api_key}".encode() if api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if not self._is_admitted(scope):
            refusal = error_response(
                401,
                "send the API key as `Authorization: Bearer KEY`",
                {"WWW-Authenticate": "Bearer"},
            )
            return await refusal(scope, receive, send)
        deadline = asyncio.timeout(self._config.deadline_s)

        async def send_in_time(message: Message) -> None:
            if not deadline.expired():
                deadline.reschedule(None)
            await send(message)

        try:
            async with deadline:
                await self._app(scope, self._limited(scope, receive), send_in_time)
        except TimeoutError:
            late = error_response(504, f"no answer within {self._config.deadline_s:g} s; try again")
            await late(scope, receive, send)

    def _is_admitted(self, scope: Scope) -> bool:
        if self._authorisation is None or scope["path"] in _OPEN_PATHS:
            return True
        given = Headers(scope=scope).get("authorization", "").encode("latin-1")
        return secrets.compare_digest(given, self._authorisation)

    def _limited(self, scope: Scope, receive: Receive) -> Receive:
        limit, received = self._config.max_body_bytes, 0
        declared = Headers(scope=scope).get("content-length", "")

        async def limited() -> Message:
            nonlocal received
            if not declared.isdecimal() or int(declared) <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body is over the limit of {limit:,} bytes")

        return limited
