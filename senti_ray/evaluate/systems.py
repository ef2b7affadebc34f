"""The posts, and the replies to be measured: those of a bot's methods, and the baselines."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from statistics import median
from typing import Any, TypeVar

import numpy as np
import torch

from senti_ray.bot import Bot
from senti_ray.data.corpus import Corpus, select
from senti_ray.dials.tone import EMOTIONS, SENTIMENT
from senti_ray.engine.blocking import wait
from senti_ray.engine.catalog import Catalog
from senti_ray.engine.engine import Engine
from senti_ray.engine.requests import (
    MAX_POST_CHARS,
    MAX_TURNS,
    Reply,
    ReplyRequest,
    RewriteRequest,
)
from senti_ray.methods.spec import CHAT, TONE, MethodSpec
from senti_ray.store import Json
from senti_ray.text.foreign import foreign_language
from senti_ray.text.language import Language
from senti_ray.text.tokens import identity

Item = TypeVar("Item")

STOPS = (0.0, 0.25, 0.5, 0.75, 1.0)
BASELINES = ("people", "shuffled", "constant", "copy")
UNSTEERED = "unsteered"  # a chat model or an upstream, asked for no tone

_CHEERFUL = {"en": "That's great, I love it!", "zh": "太棒了，我很喜欢！"}
_TIMED_CALLS = 15
_TIMED_CHATS = 3


@dataclass(frozen=True)
class Post:
    text: str
    replies: list[str]  # people's; the first stands in the row `people`
    history: list[str] = field(default_factory=list)
    expected: list[str] = field(default_factory=list)  # a correct reply mentions one of them
    side: int = 0  # of a text to rewrite: 1 if it is positive, and -1 if negative

    def takes(self, target: float) -> bool:
        """A text that has a side is asked only for the other."""
        return not self.side or self.side * (target - 0.5) < 0


@dataclass(frozen=True)
class Answer:
    post: int
    target: float
    text: str
    draft: str | None = None
    sample: int = 0
    score: float | None = None  # the bot's own
    status: str | None = None


@dataclass(frozen=True)
class System:
    name: str
    answers: list[Answer]
    steered: bool = True
    speed: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """What every method is asked, besides the posts and targets."""

    dial: str = SENTIMENT
    rewrite: bool = False
    samples: int = 1
    options: Json = field(default_factory=dict)  # further fields of the request

    def method(self, catalog: Catalog, name: str) -> MethodSpec:
        if self.rewrite:
            return catalog.rewriter(name, self.dial)
        return catalog.method("prompt" if name == UNSTEERED else name, self.dial)

    def chats(self, method: MethodSpec) -> bool:
        """Whether a chat model or an upstream does the work."""
        return method.rewriter == TONE if self.rewrite else method.generator == CHAT

    def request(self, name: str, post: Post, target: float, seed: int) -> Any:
        fields = {"text": post.text, "method": name, "seed": seed, **self.options}
        if name == UNSTEERED:
            fields["method"] = "prompt"
        elif self.dial in EMOTIONS:
            fields |= {"emotion": self.dial, "intensity": target}
        elif self.dial == SENTIMENT:
            fields["sentiment"] = target
        else:
            fields |= {"dial": self.dial, "level": target}
        if self.rewrite:
            return RewriteRequest.parse(fields)
        return ReplyRequest.parse(fields | {"history": post.history})


REPLYING = Task()


def as_target(value: float) -> float:
    """Rounded, so that 1 - 0.95 in a user's script is 0.05."""
    return round(value, 4) + 0.0


def mixed(replies: Sequence[Item], seed: int) -> list[Item]:
    """Corpora often sort a post's replies, so the first is no fair sample of them."""
    return [replies[i] for i in np.random.default_rng(seed).permutation(len(replies))]


def _post_of(pairs: Sequence[Json], seed: int) -> Post:
    own = mixed(pairs, seed)
    history = (own[0]["context"] or [])[-MAX_TURNS:]
    return Post(pairs[0]["post"], [pair["response"] for pair in own], history)


def held_out_posts(corpus: Corpus, split: str, count: int) -> list[Post]:
    """Always the same posts in the same order, so a smaller count is a prefix of a larger one."""
    pairs = defaultdict(list)
    for row in (
        select(corpus.pairs, split=split).select(["post", "response", "context"]).to_pylist()
    ):
        if len(row["post"]) <= MAX_POST_CHARS:
            pairs[identity(row["post"])].append(row)
    found, about = list(pairs.values()), corpus.artifact.summary
    foreign = partial(foreign_language, known=about["language"], mixed=bool(about.get("mixed")))
    shuffled = (_post_of(found[i], i) for i in np.random.default_rng(0).permutation(len(found)))
    return list(islice((post for post in shuffled if not foreign(post.text)), count))


def baselines(
    posts: Sequence[Post], language: Language, stops: Sequence[float], task: Task
) -> list[System]:
    texts = {}
    if all(post.replies for post in posts):
        texts["people"] = real = [post.replies[0] for post in posts]
        texts["shuffled"] = real[1:] + real[:1]
    if task.rewrite:
        texts.pop("shuffled", None)
        texts["copy"] = [post.text for post in posts]
    else:
        texts["constant"] = [_CHEERFUL[language]] * len(posts)
    cells = [(row, stop) for stop in stops for row, post in enumerate(posts) if post.takes(stop)]
    drafts = [post.text if task.rewrite else None for post in posts]
    return [
        System(name, [Answer(row, stop, own[row], drafts[row]) for row, stop in cells], False)
        for name, own in texts.items()
    ]


class _Method:
    def __init__(self, bot: Bot, name: str, posts: Sequence[Post], seed: int, task: Task) -> None:
        self.name, self._posts, self._seed, self._task = name, posts, seed, task
        self._spec = spec = task.method(bot.catalog, name)
        self.chats = task.chats(spec)
        self._steered = name != UNSTEERED and spec.control != "none"
        engine = Engine(bot.catalog, bot.executor)
        self._answer = engine.rewrite if task.rewrite else engine.reply

    def equivalent(self, stop: float) -> float:
        """Stops that it cannot tell apart are answered once."""
        if self._task.rewrite or (self._steered and self._spec.control == "continuous"):
            return stop
        return float(stop > 0.5) if self._steered and self._spec.steers_to(stop) else 0.5

    def latency_ms(self, stop: float) -> float:
        calls = self._posts[: _TIMED_CHATS if self.chats else _TIMED_CALLS]
        return 1000 * median(self._timed([post], stop, 1)[1] for post in calls)

    def answer(self, stop: float) -> tuple[list[Reply], float]:
        posts = [post for post in self._posts if post.takes(stop)]
        return self._timed(posts, stop, self._task.samples)

    def system(self, results: dict[float, tuple[list[Reply], float]], latency_ms: float) -> System:
        answers = []
        for stop, (replies, _) in results.items():
            rows = [row for row, post in enumerate(self._posts) if post.takes(stop)]
            places = ((row, sample) for sample in range(self._task.samples) for row in rows)
            answers += [
                Answer(row, stop, r.text, r.draft, sample, r.score, r.status)
                for (row, sample), r in zip(places, replies, strict=True)
            ]
        replies, seconds = [result for result in results.values() if result[0]][-1]
        speed = {"latency_ms": latency_ms, "replies_per_s": len(replies) / seconds}
        return System(self.name, answers, self._steered, speed)

    def _timed(self, posts: Sequence[Post], stop: float, samples: int) -> tuple[list[Reply], float]:
        started = time.perf_counter()
        # Far apart, so that no two values of the seed share a sample.
        seeds = [self._seed + (sample << 32) for sample in range(samples)]
        requests = [self._task.request(self.name, p, stop, seed) for seed in seeds for p in posts]
        jobs = wait(self._answer(requests, lenient=True))
        return [job.reply() for job in jobs], time.perf_counter() - started


def run_methods(
    bot: Bot,
    names: Sequence[str],
    posts: Sequence[Post],
    seed: int,
    stops: Sequence[float] = STOPS,
    task: Task = REPLYING,
) -> Iterator[System]:
    """Each is yielded when it is done. A chat model has all the threads, one stop at a time."""
    methods = [_Method(bot, name, posts, seed, task) for name in names]
    for method in methods:
        if method.chats:
            found = {
                own: method.answer(own) for own in dict.fromkeys(map(method.equivalent, stops))
            }
            results = {stop: found[method.equivalent(stop)] for stop in stops}
            yield method.system(results, method.latency_ms(stops[-1]))
    yield from _side_by_side([method for method in methods if not method.chats], stops)


def _side_by_side(methods: Sequence[_Method], stops: Sequence[float]) -> Iterator[System]:
    """Timed one by one, then run with a thread each, which suits small models."""
    latencies = [method.latency_ms(stops[-1]) for method in methods]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        asked = dict.fromkeys((m, m.equivalent(stop)) for m in methods for stop in stops)
        futures = {(m, stop): pool.submit(m.answer, stop) for m, stop in asked}
        for method, latency in zip(methods, latencies, strict=True):
            results = {stop: futures[method, method.equivalent(stop)].result() for stop in stops}
            yield method.system(results, latency)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        torch.set_num_threads(threads)
