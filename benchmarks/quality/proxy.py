"""The proxy in front of another bot: the tables of docs/upstream.md.

python -m benchmarks.quality.proxy poles --upstream URL --posts FILE   one English post on each line
python -m benchmarks.quality.proxy delay
"""

import argparse
import asyncio
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import openai
import uvicorn
from starlette.responses import StreamingResponse

from senti_ray.engine.catalog import Catalog
from senti_ray.engine.engine import Engine
from senti_ray.engine.executor import LocalExecutor
from senti_ray.evaluate.public import public_scores
from senti_ray.generators.upstream_client import UpstreamClient
from senti_ray.serve.api import make_api
from senti_ray.serve.config import ServeConfig

POLES = (0.05, 0.95)
SYSTEM = "Reply in one or two short sentences."
MESSAGES = Path(__file__).parent / "messages.en.txt"


@contextmanager
def client_of(app):
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_level="error", lifespan="off"))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while not server.started:
        time.sleep(0.01)
    port = server.servers[0].sockets[0].getsockname()[1]
    try:
        with openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="-") as client:
            yield client.with_options(max_retries=0)
    finally:
        server.should_exit = True
        thread.join()


def proxy_of(url, **settings):
    config = ServeConfig.parse({"upstream": url, **settings})
    catalog = Catalog.of(None, config)
    return client_of(make_api(Engine(catalog, LocalExecutor.of(catalog)), config))


def answer(client, post, target, method, seed):
    completion = client.chat.completions.create(
        model="any",
        messages=[{"role": "system", "content": SYSTEM}, {"role": "user", "content": post}],
        max_tokens=80,
        temperature=0.7,
        seed=seed,
        extra_body={"sentiment": target, "method": method},
    )
    text = completion.choices[0].message.content
    return {"input": post, "text": text, **completion.sentiment, "target": target}


def show_poles(posts, results):
    """`results` has each method's replies and calls, at each pole."""
    whole = [pair for texts, _ in results.values() for pair in enumerate(texts)]
    shortened = [(row, " ".join(text.split()[3:])) for row, text in whole]
    judged = dict(zip(whole + shortened, public_scores(posts, whole + shortened), strict=True))
    for at, ((method, target), (_, calls)) in enumerate(results.items()):
        own = slice(at * len(posts), (at + 1) * len(posts))
        figures = {
            name: mean(judged[pair]["public_positive"] == (target > 0.5) for pair in pairs[own])
            for name, pairs in (("right", whole), ("right_without_opening", shortened))
        }
        figures["relevance"] = mean(judged[pair]["public_relevance"] for pair in whole[own])
        figures = {name: round(value, 3) for name, value in figures.items()}
        print(json.dumps({"method": method, "target": target, **figures, "calls": calls}))


def poles(options):
    """`steer` is the first call of `dial`, so it is not paid for again."""
    posts, results = Path(options.posts).read_text("utf-8").splitlines()[: options.count], {}
    counting = patch.object(UpstreamClient, "call", autospec=True, side_effect=UpstreamClient.call)
    with proxy_of(options.upstream) as client, counting as call, options.out.open("w") as out:
        for method, target in product(options.methods, POLES):
            call.reset_mock()
            with ThreadPoolExecutor(options.at_once) as pool:
                asked = [(client, post, target, method, seed) for seed, post in enumerate(posts)]
                rows = list(pool.map(answer, *zip(*asked, strict=True)))
            print(*map(json.dumps, rows), sep="\n", file=out, flush=True)
            results[method, target] = [row["text"] for row in rows], call.call_count / len(rows)
            if method == "dial":
                results["steer", target] = [row["draft"] or row["text"] for row in rows], 1
    show_poles(posts, results)


async def one_word(scope, receive, send):
    """A bot that says its first word at once, and then no more."""

    async def events():
        yield f"data: {json.dumps({'choices': [{'index': 0, 'delta': {'content': 'Well'}}]})}\n\n"
        await asyncio.Future()

    await StreamingResponse(events(), media_type="text/event-stream")(scope, receive, send)


def first_word_ms(client, post):
    """In CPU time, of which the client, the proxy and the bot all take theirs in turn."""
    messages, started = [{"role": "user", "content": post}], time.process_time()
    asked = {"model": "any", "messages": messages, "extra_body": {"sentiment": 0.9}}
    with client.chat.completions.create(**asked, stream=True) as chunks:
        next(chunks)
        spent = time.process_time() - started
    time.sleep(0.05)  # for both servers to notice that we left
    return 1000 * spent


def delay(options):
    """Each message is new, since the proxy remembers what it has read."""
    chance, words = random.Random(0), MESSAGES.read_text("utf-8").split()
    with client_of(one_word) as direct:
        for protect in (True, False):
            with proxy_of(str(direct.base_url), protect=protect) as proxied:
                for length in (15, 150, 500, 1500):
                    posts = [" ".join(chance.choices(words, k=length)) for _ in range(15)]
                    added = [first_word_ms(proxied, p) - first_word_ms(direct, p) for p in posts]
                    own = {"protect": protect, "words": length, "added_ms": round(median(added), 1)}
                    print(json.dumps(own), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["poles", "delay"])
    parser.add_argument("--upstream", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--posts")
    parser.add_argument("--methods", nargs="+", default=["dial", "prompt"])
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--at-once", type=int, default=4, help="requests")
    parser.add_argument("--out", type=Path, default=Path("proxy.jsonl"), help="for every reply")
    options = parser.parse_args()
    if options.part == "poles" and not options.posts:
        parser.error("poles needs --posts")
    {"poles": poles, "delay": delay}[options.part](options)


if __name__ == "__main__":
    main()
