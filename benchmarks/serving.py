"""`senti-ray serve` against other ways to serve, none of which looks for distress."""

import sys
import time
from itertools import cycle

from benchmarks import peer
from benchmarks.bench import COMMAND, compared, memory_gb
from benchmarks.load import load, warm_load
from benchmarks.training import base_config
from senti_ray import Bot

_CONNECTIONS = 32


def _asked(bench, method, count):
    pairs = zip(bench.posts(count), cycle([0.05, 0.95]))
    return [("/v1/reply", {"text": text, "method": method, "sentiment": s}) for text, s in pairs]


def ours(bench, *options):
    return bench.server(*COMMAND, "serve", f"--run={bench.run}", *options)


def _plain(bench, kind):
    return bench.server(sys.executable, "-m", "benchmarks.plain_servers", kind, bench.run)


def persona(bench):
    requests = _asked(bench, "persona", 3000)
    with ours(bench, "--no-protect") as (url, _):
        rate, _ = warm_load(url, requests, _CONNECTIONS)
        _, latency = warm_load(url, requests[:300], 1)
    with _plain(bench, "fastapi") as (url, _):
        plain_rate, _ = warm_load(url, requests[:800], _CONNECTIONS)
        _, plain_latency = warm_load(url, requests[:300], 1)
    work = f"persona, {_CONNECTIONS} connections"
    yield compared(work, rate, "plain FastAPI", plain_rate, "requests/s")
    yield compared(
        "p50, one connection", latency, "plain FastAPI", plain_latency, "ms", lower_is_better=True
    )

    vocabulary, model = bench.corpus.vocabulary, peer.trained_model(bench, base_config(bench))
    options = {"model": "peer", "beam_size": 1, "top_k": 20, "temperature": 0.7, "max_length": 25}
    posts = (peer.spelt(vocabulary, vocabulary.encode(body["text"])) for _, body in requests[:1000])
    with bench.server(*peer.command(bench, "serve", model)) as (url, _):
        theirs, _ = warm_load(
            url, [("/infer", options | {"inputs": p}) for p in posts], _CONNECTIONS
        )
    yield compared(work, rate, "eole serve", theirs, "requests/s")


def chain(bench):
    requests = _asked(bench, "cyclegan", 1500)
    with ours(bench, "--no-protect") as (url, _):
        rate, _ = warm_load(url, requests, _CONNECTIONS)
    with _plain(bench, "serve") as (url, process):
        ready, log = f"ready at {url.rpartition(':')[2]}", bench.folder / "server.log"
        while ready not in log.read_text() and process.poll() is None:
            time.sleep(0.2)
        theirs, _ = warm_load(url, requests[:400], _CONNECTIONS)
    yield compared("base > cyclegan", rate, "Ray Serve's defaults", theirs, "requests/s")


def sustained_load(bench):
    """Every route and method in turn. Any failed request stops the benchmark."""
    bot = Bot.load(bench.run.location)

    def kinds(text, sentiment):
        body = {"text": text, "sentiment": sentiment}
        chat = {"messages": [{"role": "user", "content": text}], "sentiment": "mirror"}
        yield from (
            ("/v1/reply", body | {"method": name}) for name in bot.methods if name != "backbone"
        )
        yield from [("/v1/rewrite", body | {"method": "cyclegan"}), ("/v1/score", {"text": text})]
        yield "/v1/chat/completions", chat | {"model": "persona", "stream": sentiment > 0.5}

    pairs = zip(bench.posts(1000), cycle([0.05, 0.3, 0.5, 0.7, 0.95]))
    requests = [request for pair in pairs for request in kinds(*pair)]
    with ours(bench) as (url, process):
        for done in range(2000, 10_001, 2000):
            rate, latency = load(url, requests[done - 2000 : done], 64)
            yield {
                "requests at 64 connections": done,
                "a second": round(rate),
                "p50, ms": round(latency),
                "memory, GB": round(memory_gb(process), 2),
            }
