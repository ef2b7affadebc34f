"""The HTTP routes."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from senti_ray.control.requests import Reply, ReplyRequest, RewriteRequest, ScoreRequest
from senti_ray.errors import SentiRayError
from senti_ray.serve.config import ServeConfig
from senti_ray.serve.gate import Gate, error_response
from senti_ray.serve.service import OverloadedError, Service
from senti_ray.settings import Settings, explain


class Score(Settings):
    input: str
    score: float


def make_api(service: Service, config: ServeConfig, api_key: str | None = None) -> FastAPI:
    api = FastAPI(title="senti-ray", summary="A chatbot with a sentiment dial.", redoc_url=None)
    api.add_middleware(Gate, config=config, api_key=api_key)
    _explain_errors(api)

    @api.post("/v1/reply")
    async def reply(request: ReplyRequest) -> Reply:
        return await service.reply(request)

    @api.post("/v1/rewrite")
    async def rewrite(request: RewriteRequest) -> Reply:
        return await service.rewrite(request)

    @api.post("/v1/score")
    async def score(request: ScoreRequest) -> Score:
        return Score(input=request.text, score=await service.score(request.text))

    @api.get("/healthz")
    async def health() -> dict[str, Any]:
        router = service.router
        return {
            "status": "ok",
            "language": router.language,
            "synthetic": router.synthetic,
            "methods": router.replying,
            "rewriters": router.rewriting,
        }

    return api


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

    @api.exception_handler(OverloadedError)
    async def overloaded(_: Request, __: OverloadedError) -> Response:
        return error_response(503, "this method is busy; try again shortly", {"Retry-After": "1"})

    @api.exception_handler(HTTPException)
    async def failed(_: Request, error: HTTPException) -> Response:
        return error_response(error.status_code, error.detail, error.headers)
