"""The HTTP layer, in front of models that run in this process."""

import asyncio

import pytest
from clusters import BIN
from fastapi.testclient import TestClient
from running import listening, started

from senti_ray.errors import OverloadedError
from senti_ray.serve.config import CLASSIFIER, DeploymentConfig
from senti_ray.serve.lanes import BatchingLane
from senti_ray.serve.replicas import each_on_its_own_merits


@pytest.fixture
def client(api):
    return lambda *key, **config: TestClient(api(*key, **config))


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


def test_a_lane_batches_what_waits_is_bounded_and_forgets_what_was_given_up():
    batches = []

    async def send(items):
        batches.append(items)
        await asyncio.sleep(0.01)
        return [ValueError() if item == 1 else -item for item in items]

    async def flood():
        lane = BatchingLane(send, DeploymentConfig(max_batch_size=3, max_waiting=9))
        calls = [asyncio.create_task(lane(n)) for n in range(10)]
        await asyncio.sleep(0)
        calls[8].cancel()
        return await asyncio.gather(*calls, return_exceptions=True)

    results = asyncio.run(flood())
    assert batches == [[0, 1, 2], [3, 4, 5], [6, 7]]
    assert results[2:8] == [-2, -3, -4, -5, -6, -7]
    assert (type(results[1]), type(results[9])) == (ValueError, OverloadedError)


def test_a_fault_is_logged_without_the_users_text(client, caplog):
    async def broken(text):
        raise KeyError(text)

    answer = client(lanes={CLASSIFIER: broken}).post("/v1/score", json={"text": "my secret"})
    assert (answer.status_code, answer.json()["error"]["type"]) == (500, "server_error")
    assert "KeyError" in caplog.text
    assert "my secret" not in caplog.text + answer.text


def test_the_operator_sets_the_default_and_the_range(client):
    http = client(sentiment={"default": 0.9, "min": 0.5})

    def reply(**body):
        return http.post("/v1/reply", json={"text": "The zoo was awful.", **body})

    assert reply().json()["target"] == 0.9
    assert reply(sentiment="mirror").json()["target"] == 0.5
    assert "from 0.5 to 1" in reply(sentiment=0.1).json()["error"]["message"]
    assert http.post("/v1/rewrite", json={"text": "Good.", "sentiment": 0}).status_code == 422


def test_metrics_show_latency_and_asked_against_achieved(client):
    http = client()
    score = http.post("/v1/reply", json={"text": "Hi", "sentiment": 0.25}).json()["score"]
    http.get("/a/path/that/a/client/made/up")
    text = http.get("/metrics").text
    assert 'senti_ray_sentiment_asked_sum{method="dial"} 0.25' in text
    assert f'senti_ray_sentiment_achieved_sum{{method="dial"}} {score}' in text
    assert 'senti_ray_request_seconds_count{route="/v1/reply",status="200"} 1' in text
    assert "made/up" not in text


def test_schemathesis_finds_no_server_error(api, tmp_path):
    with listening(api()) as url:
        options = ["--checks=not_a_server_error", "--max-examples=25", "--seed=0", "--workers=1"]
        command = [BIN / "schemathesis", "run", f"{url}/openapi.json", *options]
        with started(*command, "--phases=coverage,fuzzing", cwd=tmp_path) as run:
            assert "passed" in run.succeeds()
