"""HTTP load from a fixed number of connections."""

import asyncio
import json
import time
from statistics import median

import aiohttp

from benchmarks.bench import seconds


def _sent(requests, connections, send, *, reuse=True):
    """Requests a second, and each one's result from `send(session, request)`."""
    waiting, results = iter(enumerate(requests)), {}

    async def connection(session):
        for index, request in waiting:
            results[index] = await send(session, request)

    async def all_connections():
        connector = aiohttp.TCPConnector(limit=0, force_close=not reuse)
        async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
            await asyncio.gather(*(connection(session) for _ in range(connections)))

    took = seconds(lambda: asyncio.run(all_connections()))
    return len(results) / took, [results[index] for index in range(len(results))]


def load(url, requests, connections):
    """Sends each (path, body). Returns requests a second, and the median latency in ms."""

    async def send(session, request):
        (path, body), started = request, time.perf_counter()
        async with session.post(url + path, json=body) as answer:
            await answer.read()
        return time.perf_counter() - started

    rate, latencies = _sent(requests, connections, send)
    return rate, 1000 * median(latencies)


def streams(url, bodies, connections):
    """Chat completions. Each one's result has its `tokens`, and its `first` and `whole` seconds."""

    async def send(session, body):
        body = body | {"stream": True, "stream_options": {"include_usage": True}}
        result, started = {}, time.perf_counter()
        async with session.post(f"{url}/v1/chat/completions", json=body) as answer:
            async for line in answer.content:
                chunk = json.loads(line[5:]) if line.startswith(b"data: {") else {}
                if any(choice["delta"].get("content") for choice in chunk.get("choices", ())):
                    result.setdefault("first", time.perf_counter() - started)
                if usage := chunk.get("usage"):
                    result["tokens"] = usage["completion_tokens"]
        return result | {"whole": time.perf_counter() - started}

    # llama-server closes a connection after a stream, and would fail the next request on it.
    return _sent(bodies, connections, send, reuse=False)


def warm_load(url, requests, connections):
    load(url, requests[: max(20, len(requests) // 10)], connections)
    return load(url, requests, connections)
