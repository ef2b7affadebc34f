"""HTTP load from a fixed number of connections."""

import asyncio
import time
from statistics import median

import aiohttp


def load(url, requests, connections):
    """Sends each (path, body). Returns requests a second, and the median latency in ms."""
    waiting, latencies = iter(requests), []

    async def connection(session):
        for path, body in waiting:
            started = time.perf_counter()
            async with session.post(url + path, json=body, raise_for_status=True) as answer:
                await answer.read()
            latencies.append(time.perf_counter() - started)

    async def all_connections():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(connection(session) for _ in range(connections)))

    started = time.perf_counter()
    asyncio.run(all_connections())
    return len(latencies) / (time.perf_counter() - started), 1000 * median(latencies)


def warm_load(url, requests, connections):
    load(url, requests[: max(20, len(requests) // 10)], connections)
    return load(url, requests, connections)
