"""`senti-ray serve` with the default models, against llama-server and `transformers serve`."""

import os
import sys
import time
from itertools import cycle
from statistics import median

from benchmarks.bench import COMMAND, compared, memory_gb, seconds
from benchmarks.chat import TARGETS
from benchmarks.load import load, streams, warm_load
from senti_ray import Bot
from senti_ray.dials.tone import SENTIMENT, Tone
from senti_ray.dials.wording import Wording
from senti_ray.models.pretrained import DEFAULT_CHAT_MODEL

_CONNECTIONS, _TOGETHER, _ALONE = 16, 64, 10


def _peers(bench):
    """llama-server runs with our chat model's threads, which leave a core free, and with all."""
    options = bench.options
    for threads in (max(1, os.cpu_count() - 1), os.cpu_count()):
        if options.llama_server:
            command = [options.llama_server, "-m", options.gguf, "-t", threads, "-np", _CONNECTIONS]
            command += ["-c", 512 * _CONNECTIONS, "--kv-unified"]
            yield f"llama-server, {threads} thread(s)", command, {"ignore_eos": True}
    command = ["env", f"OMP_NUM_THREADS={os.cpu_count()}", sys.executable, "-m"]
    command += ["transformers.cli.transformers", "serve", DEFAULT_CHAT_MODEL, "--host=127.0.0.1"]
    yield "transformers serve", [*command, "--dtype=bfloat16", "--continuous-batching"], {}


def _measured(url, bodies):
    """Replies a second together; alone, the first word and the whole reply in ms; every length."""
    warming, together, alone = bodies[:_CONNECTIONS], bodies[_CONNECTIONS:-_ALONE], bodies[-_ALONE:]
    _, warmed = streams(url, warming, _CONNECTIONS)
    rate, many = streams(url, together, _CONNECTIONS)
    _, few = streams(url, alone, 1)
    first, whole = (1000 * median(one[part] for one in few) for part in ("first", "whole"))
    return (rate, first, whole), [one["tokens"] for one in (*warmed, *many, *few)]


def against_other_servers(bench):
    """A peer gets our tone prompt, and is held to the length of our reply to the same post."""
    asked = list(zip(bench.messages(_CONNECTIONS + _TOGETHER + _ALONE), cycle(TARGETS)))
    with bench.server(*COMMAND, "serve") as (url, _):
        bodies = [
            {"messages": [{"role": "user", "content": post}], "sentiment": target, "seed": 0}
            for post, target in asked
        ]
        ours, lengths = _measured(url, bodies)

    def prompted(post, target, length):
        tone = Wording().instruction(Tone(SENTIMENT, target))
        messages = [{"role": "system", "content": tone}, {"role": "user", "content": post}]
        return {"model": DEFAULT_CHAT_MODEL, "messages": messages, "max_tokens": length}

    for name, command, extra in _peers(bench):
        bodies = [prompted(*one, n) | extra for one, n in zip(asked, lengths, strict=True)]
        with bench.server(*command, ready="/health") as (url, _):
            theirs, written = _measured(url, bodies)
        name += f" ({sum(written) / sum(lengths):.0%} of our tokens)"
        yield compared(f"{_CONNECTIONS} streams", ours[0], name, theirs[0], "replies/s")
        for at, work in ((1, "one stream, first word"), (2, "one stream, whole reply")):
            yield compared(work, ours[at], name, theirs[at], "ms", lower_is_better=True)


def start_and_score(bench):
    texts, bot = bench.messages(2000), Bot.load()
    bot.score(texts[:64])
    in_a_batch = len(texts) / seconds(lambda: bot.score(texts))
    started = time.perf_counter()
    with bench.server(*COMMAND, "serve") as (url, process):
        load(url, [("/v1/reply", {"text": texts[0], "sentiment": 0.9})], 1)
        took = time.perf_counter() - started
        yield compared("serve, to its first answer", took, None, None, "s")
        yield compared("its memory then", memory_gb(process), None, None, "GB")
        rate, _ = warm_load(url, [("/v1/score", {"text": text}) for text in texts], 32)
    yield compared("score over HTTP, 32 connections", rate, "Bot.score", in_a_batch, "texts/s")
