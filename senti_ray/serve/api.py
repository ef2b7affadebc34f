"""The HTTP routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, Header, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from senti_ray.control.requests import Reply, ReplyRequest, RewriteRequest, ScoreRequest
from senti_ray.errors import OverloadedError, SentiRayError, UpstreamError
from senti_ray.serve.chat import UnknownModelError, complete, model_names
from senti_ray.serve.chat_shapes import ChatRequest, as_events, as_json
from senti_ray.serve.gate import Gate, error_response
from senti_ray.serve.service import Service
from senti_ray.settings import Settings, explain

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; "
    "img-src data:; frame-ancestors 'none'"
)


class Score(Settings):
    input: str
    score: float


def make_api(service: Service, api_key: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await service.close()

    api = FastAPI(
        title="senti-ray",
        summary="A chatbot with a sentiment dial.",
        redoc_url=None,
        lifespan=lifespan,
    )
    api.add_middleware(Gate, config=service.config, api_key=api_key, metrics=service.metrics)
    _explain_errors(api)
    _add_own_routes(api, service)
    _add_openai_routes(api, service)
    _add_pages(api, service)
    return api


def _add_own_routes(api: FastAPI, service: Service) -> None:
    @api.post("/v1/reply")
    async def reply(request: ReplyRequest) -> Reply:
        return await service.reply(request)

    @api.post("/v1/rewrite")
    async def rewrite(request: RewriteRequest) -> Reply:
        return await service.rewrite(request)

    @api.post("/v1/score")
    async def score(request: ScoreRequest) -> Score:
        return Score(input=request.text, score=await service.score(request.text))


def _add_openai_routes(api: FastAPI, service: Service) -> None:
    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": 0, "owned_by": "senti-ray"}

    @api.post("/v1/chat/completions")
    async def chat(
        request: ChatRequest, x_sentiment: Annotated[str | None, Header()] = None
    ) -> Response:
        completion = await complete(service, request.with_header(x_sentiment))
        score = completion["sentiment"]["score"]
        headers = {} if score is None else {"X-Sentiment-Score": str(score)}
        if not request.stream:
            return Response(as_json(completion), headers=headers, media_type="application/json")
        events = as_events(completion, with_usage=request.wants_usage)
        return Response(events, headers=headers, media_type="text/event-stream")

    @api.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": list(map(described, await model_names(service)))}

    @api.get("/v1/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        if name not in (names := await model_names(service)):
            raise UnknownModelError(name, names)
        return described(name)


def _add_pages(api: FastAPI, service: Service) -> None:
    page, script = ((files(__package__) / f"playground.{e}").read_bytes() for e in ("html", "js"))

    @api.get("/healthz")
    async def health() -> dict[str, Any]:
        router, sentiment = service.router, service.config.sentiment
        return {
            "status": "ok",
            "language": router.language,
            "synthetic": router.synthetic,
            "methods": router.replying,
            "rewriters": router.rewriting,
            "sentiment": sentiment.model_dump(),
        }

    @api.get("/metrics")
    async def metrics() -> Response:
        return Response(service.metrics.text(), media_type="text/plain; version=0.0.4")

    @api.get("/", include_in_schema=False)
    async def playground() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    @api.get("/playground.js", include_in_schema=False)
    async def playground_script() -> Response:
        return Response(script, media_type="text/javascript")


def _explain_errors(api: FastAPI) -> None:
    @api.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        place = problem["loc"][1:]
        if problem["type"] == "json_invalid" or not place:
            return error_response(422, "the body must be a JSON object, sent as application/json")
        return error_response(422, explain(problem | {"loc": place}), param=str(place[0]))

    @api.exception_handler(SentiRayError)
    async def refused(_: Request, error: SentiRayError) -> Response:
        return error_response(422, str(error))

    @api.exception_handler(UnknownModelError)
    async def unknown(_: Request, error: UnknownModelError) -> Response:
        return error_response(404, str(error), param="model", code="model_not_found")

    @api.exception_handler(UpstreamError)
    async def let_down(_: Request, error: UpstreamError) -> Response:
        headers = {"Retry-After": error.retry_after} if error.retry_after else None
        return error_response(error.status, str(error), headers, code="upstream_error")

    @api.exception_handler(OverloadedError)
    async def overloaded(_: Request, __: OverloadedError) -> Response:
        return error_response(503, "this method is busy; try again shortly", {"Retry-After": "1"})

    @api.exception_handler(HTTPException)
    async def failed(_: Request, error: HTTPException) -> Response:
        return error_response(error.status_code, error.detail, error.headers)
