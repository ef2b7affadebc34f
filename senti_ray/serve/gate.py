"""What every HTTP request passes first: the key, the size limit, the deadline and the clock."""

import asyncio
import ipaddress
import logging
import secrets
import time
import traceback
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from senti_ray.serve.config import ServeConfig
from senti_ray.serve.metrics import Metrics

_OPEN_PATHS = ("/", "/playground.js", "/healthz", "/docs", "/openapi.json")
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error"}


def error_response(
    status: int,
    message: str,
    headers: Mapping[str, str] | None = None,
    param: str | None = None,
    code: str | None = None,
) -> JSONResponse:
    """Every error has OpenAI's shape."""
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    message = message.encode(errors="backslashreplace").decode()
    error = {"message": message, "type": kind, "param": param, "code": code}
    return JSONResponse({"error": error}, status, headers)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _names_loopback(host: str) -> bool:
    return is_loopback(host.lstrip("[").partition("]" if "]" in host else ":")[0])


class Gate:
    def __init__(
        self, app: ASGIApp, config: ServeConfig, api_key: str | None, metrics: Metrics
    ) -> None:
        self._app, self._config, self._metrics = app, config, metrics
        self._authorisation = f"Bearer {api_key}".encode() if api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        deadline = asyncio.timeout(self._config.deadline_s)

        async def send_in_time(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                deadline.reschedule(None)
            await send(message)

        try:
            if not (refusal := self._refusal(scope)):
                async with deadline:
                    await self._app(scope, self._limited(scope, receive), send_in_time)
        except TimeoutError:
            seconds = self._config.deadline_s
            refusal = error_response(504, f"no answer within {seconds:g} s; try again")
        except ClientDisconnect:
            return
        except Exception as error:
            # Without the exception's message, which may quote a user.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger(__name__).error("a request failed: %s\n%s", type(error), frames)
            refusal = error_response(500, "the server failed; its log says where")
        if refusal and not status:
            status = refusal.status_code
            await refusal(scope, receive, send)
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requested(route, status, time.perf_counter() - started)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        if not self._is_admitted(scope):
            advice = "send the API key as `Authorization: Bearer KEY`"
            return error_response(401, advice, {"WWW-Authenticate": "Bearer"})
        # A web page could point its own name at loopback, and spend the upstream's key.
        unguarded = self._config.upstream.url and not self._authorisation
        if unguarded and not _names_loopback(Headers(scope=scope).get("host", "")):
            return error_response(403, "without an API key, only localhost may be named as Host")
        return None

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
