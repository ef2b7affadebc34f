"""The service on real Ray Serve."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from running import COMMAND, cli, free_port, started

from senti_ray.control.methods import METHODS

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module")
def server(english_run):
    port = free_port()
    with started(*COMMAND, "serve", "--run", english_run, "--port", port) as process:
        process.says("ready at")
        process.port = port
        yield process


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(
        base_url=f"http://127.0.0.1:{server.port}", timeout=90, trust_env=False
    ) as client:
        yield client


def test_http_and_bot_give_the_same_replies_under_load(http, bot, posts):
    asked = [
        {"text": post, "method": method, "sentiment": sentiment, "seed": seed}
        for seed, post in enumerate(posts[:4])
        for method in METHODS
        for sentiment in (0, 0.5, 0.9, "mirror")
    ]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda body: http.post("/v1/reply", json=body).json(), asked))
    assert answers == [pytest.approx(bot.reply(**body).model_dump(), abs=2e-4) for body in asked]


def test_rewrite_score_and_health(http, bot):
    text = "The soup was awful."
    assert (
        http.post("/v1/rewrite", json={"text": text, "sentiment": 1}).json()
        == bot.rewrite(text, 1).model_dump()
    )
    assert http.post("/v1/score", json={"text": text}).json() == {
        "input": text,
        "score": bot.score(text),
    }
    health = http.get("/healthz").json()
    assert (health["methods"], health["synthetic"]) == (list(METHODS), True)


def test_it_listens_only_on_loopback_and_a_taken_port_is_refused(server, english_run):
    listening = {
        connection.laddr.ip
        for process in server.descendants()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.laddr.port == server.port
    }
    assert listening == {"127.0.0.1"}
    assert "--port" in cli("serve", "--run", english_run, "--port", server.port).refusal()


def test_sigterm_stops_it_cleanly(server):
    family = server.descendants()
    server.send_signal(signal.SIGTERM)
    assert "Traceback" not in server.succeeds(60)
    assert psutil.wait_procs(family, timeout=30)[1] == []
