"""The proxy under many streams, against asking its upstream directly."""

import sys
from statistics import median

from benchmarks.bench import COMMAND, compared
from benchmarks.load import streams


def many_streams(bench):
    """The upstream writes 50 words at 25 a second. Every message is new to the distress check."""
    messages = (f"{text} ({number})" for number, text in enumerate(bench.messages(1000)))

    def medians(url, connections):
        asked = ([{"role": "user", "content": next(messages)}] for _ in range(2 * connections))
        bodies = [{"model": "any", "messages": own, "sentiment": 0.9} for own in asked]
        _, results = streams(url, bodies, connections)
        return [1000 * median(one[part] for one in results) for part in ("first", "whole")]

    with (
        bench.server(sys.executable, "-m", "benchmarks.plain_servers", "upstream") as (direct, _),
        bench.server(*COMMAND, "serve", f"--upstream={direct}/v1") as (proxy, _),
    ):
        medians(proxy, 1)
        for connections in (6, 64):
            both = medians(proxy, connections), medians(direct, connections)
            for part, ours, theirs in zip(("first word", "whole reply"), *both, strict=True):
                work = f"{connections} streams, {part}"
                yield compared(work, ours, "no proxy", theirs, "ms", lower_is_better=True)
