"""The HTTP layer, in front of models that run in this process."""

import asyncio

import pytest
from fastapi.testclient import TestClient

from senti_ray.control.parts import Parts
from senti_ray.serve.api import make_api
from senti_ray.serve.config import CLASSIFIER, ServeConfig
from senti_ray.serve.replicas import answer_of, each_on_its_own_merits
from senti_ray.serve.service import OverloadedError, Service
from senti_ray.text.blocklist import Blocklist


@pytest.fixture(scope="module")
def lanes(bot, artifacts):
    parts = Parts(artifacts, Blocklist([]))

    def lane(part):
        answer = answer_of(parts, part)

        async def send(item):
            return answer([item])[0]

        return send

    return {CLASSIFIER: lane(None)} | {part.name: lane(part) for part in bot.router.parts()}


@pytest.fixture
def client(bot, lanes):
    def make(key=None, lanes=lanes, **config):
        return TestClient(make_api(Service(bot.router, lanes), ServeConfig(**config), key))

    return make


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"text": "Hi", "sentiment": 1.5}', "from 0 to 1"),
        ('{"text": "Hi", "sentiment": NaN}', "from 0 to 1"),
        ('{"text": "Hi", "sentiment": true}', "from 0 to 1"),
        ('{"text": " "}', "text is empty"),
        ('{"text": "\\ud800 a"}', "text"),
        ('{"sentiment": 1}', "text is required"),
        ('{"text": "Hi", "sentimnet": 1}', "unknown setting 'sentimnet'"),
        ('{"text": "Hi", "method": "nope"}', "unknown method"),
        ('{"text": "Hi"', "JSON object"),
        ("[" * 50_000, "body"),
    ],
    ids=range(10),
)
def test_a_bad_request_gets_its_reason(client, body, message):
    answer = client().post("/v1/reply", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 422)
    assert message in answer.json()["error"]["message"]


def test_a_large_body_is_refused_with_or_without_its_length(client):
    http, body = client(max_body_bytes=2000), b'{"text": "' + b"a" * 3000 + b'"}'
    for content in (body, iter([body[:1500], body[1500:]])):
        assert (
            http.post(
                "/v1/score", content=content, headers={"Content-Type": "application/json"}
            ).status_code
            == 413
        )


def test_the_key_guards_every_model_route(client):
    http = client("secret")
    assert http.get("/healthz").status_code == 200
    for headers, status in [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer secret"}, 200),
    ]:
        assert http.post("/v1/score", json={"text": "Hi"}, headers=headers).status_code == status


def test_overload_and_lateness_have_their_own_answers(client):
    async def full(item):
        raise OverloadedError

    async def slow(item):
        await asyncio.sleep(30)

    busy = client(lanes={CLASSIFIER: full}).post("/v1/score", json={"text": "Hi"})
    assert (busy.status_code, busy.headers["Retry-After"]) == (503, "1")
    late = client(lanes={CLASSIFIER: slow}, deadline_s=0.05).post("/v1/score", json={"text": "Hi"})
    assert late.status_code == 504


def test_one_failing_item_does_not_fail_its_batch():
    first, failed, last = each_on_its_own_merits(lambda items: [1 / n for n in items], [1, 0, 4])
    assert (first, type(failed), last) == (1, ZeroDivisionError, 0.25)
