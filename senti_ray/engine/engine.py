"""Check a request, look for distress, resolve its target, generate, rewrite, and score."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from senti_ray.dials.tone import EMOTIONS, SENTIMENT, Tone
from senti_ray.dials.wording import SYMPATHY
from senti_ray.engine.catalog import SCORER, Catalog
from senti_ray.engine.editing import Editing
from senti_ray.engine.executor import Executor
from senti_ray.engine.generating import Generating
from senti_ray.engine.job import Job
from senti_ray.engine.requests import (
    DEFAULT_REWRITE_SENTIMENT,
    MAX_POST_CHARS,
    MAX_TEXT_CHARS,
    ReplyRequest,
    RewriteRequest,
    ScoreRequest,
)
from senti_ray.engine.scoring import Reading, Scoring
from senti_ray.errors import InputError, OverloadedError, SentiRayError, UpstreamError
from senti_ray.generators.generator import Generation, Prompt
from senti_ray.generators.limits import within_limits
from senti_ray.grouping import by_group_async, groups
from senti_ray.methods.spec import CHAT, TONE, Component, MethodSpec
from senti_ray.safety.distress import RECENT_TURNS, is_distressed, is_sad_news
from senti_ray.text.code import is_prose, split_reasoning

Request = TypeVar("Request")
Checked = TypeVar("Checked")

_UPSET = 0.4  # a user who scores lower is met with sympathy, and not with their own mood


def check_each(check: Callable[[Request], Checked], requests: Sequence[Request]) -> list[Checked]:
    """An error names the input at fault."""
    checked: list[Checked] = []
    try:
        checked.extend(map(check, requests))
    except SentiRayError as error:
        if len(requests) == 1:
            raise
        raise InputError(len(checked), str(error)) from None
    return checked


class Engine:
    """Each method takes a batch. Under `lenient`, a text that cannot be read fails no other."""

    def __init__(self, catalog: Catalog, executor: Executor) -> None:
        self.catalog, self.executor = catalog, executor
        self._scoring = Scoring(catalog, executor)
        self._generating = Generating(catalog, executor, self._scoring)
        self._editing = Editing(catalog, executor, self._scoring, self._generating)
        self.upstream = self._generating.upstream

    async def reply(
        self,
        requests: Sequence[ReplyRequest],
        *,
        protect: bool | None = None,
        lenient: bool = False,
        count: int = 1,
    ) -> list[Job]:
        """One finished job for each request, or `count` of them where an upstream is asked so."""
        jobs = check_each(partial(self._check_reply, lenient=lenient), requests)
        await self._aim(jobs, requests, protect)
        drawn = await self._generating.generate(jobs, count)
        jobs = [
            self._take(job if len(own) == 1 else copy(job), generation)
            for job, own in zip(jobs, drawn, strict=True)
            for generation in own
        ]
        await self._editing.rewrite([job for job in jobs if job.method.rewriter])
        for job in jobs:
            if job.method.generator != CHAT and (job.prompt.stop or job.prompt.max_tokens):
                self._cut(job)
        await self._score(jobs)
        if self.upstream and count == 1:
            await self._mend([j for j in jobs if j.method.spends_more and j.status == "missed"])
        return jobs

    async def stream(
        self, request: ReplyRequest, *, protect: bool | None = None
    ) -> AsyncGenerator[Any, None]:
        """Pieces as they are written, and then the finished job of each choice."""
        if not self.streams(request):
            (job,) = await self.reply([request], protect=protect)
            yield job.reasoning + job.text
            yield job
            return
        job, jobs = self._check_reply(request, stream=True), []
        await self._aim([job], [request], protect)
        async with aclosing(self._generating.stream(job)) as pieces:
            async for piece in pieces:
                if isinstance(piece, Generation):
                    jobs.append(self._take(copy(job), piece))
                else:
                    yield piece
        await self._score(jobs)
        for job in jobs:
            yield job

    def streams(self, request: ReplyRequest) -> bool:
        """Whether its text can be passed on as it is written."""
        method = self.catalog.method(request.method, request.dial_name, stream=True)
        return method.streams or bool(self.upstream and method.spends_more)

    async def rewrite(
        self,
        requests: Sequence[RewriteRequest],
        *,
        protect: bool | None = None,
        lenient: bool = False,
    ) -> list[Job]:
        jobs = check_each(partial(self._check_rewrite, lenient=lenient), requests)
        await self._protect(jobs, [[job.input] for job in jobs], protect)
        for guard, own in groups(range(len(jobs)), lambda row: requests[row].guard).items():
            await self._editing.rewrite([jobs[row] for row in own], guard=guard)
        await self._score(jobs)
        return jobs

    async def score(
        self, requests: Sequence[ScoreRequest], *, lenient: bool = False
    ) -> list[float | None]:
        async def score(dial: str, alike: list[ScoreRequest]) -> list[float | None]:
            found = await self._read([r.text for r in alike], self.catalog.scorer(dial), lenient)
            return [reading[dial] if reading else None for reading in found]

        return await by_group_async(requests, lambda request: request.dial, score)

    async def emotions(
        self, texts: Sequence[str], *, lenient: bool = False
    ) -> list[Reading | None]:
        found = await self._read(texts, SCORER, lenient)
        return [reading and {name: reading[name] for name in EMOTIONS} for reading in found]

    async def _read(
        self, texts: Sequence[str], scorer: Component, lenient: bool
    ) -> list[Reading | None]:
        readable = [self._can_read(text, scorer, lenient) for text in texts]
        chosen = [text for text, can in zip(texts, readable, strict=True) if can]
        found = iter(await self._scoring.read(chosen, scorer))
        return [next(found) if can else None for can in readable]

    def _can_read(self, text: str, reader: Component, lenient: bool) -> bool:
        reason = self.catalog.unreadable(text, reader)
        if reason and not lenient:
            raise SentiRayError(reason)
        return not reason

    def _check_reply(
        self, request: ReplyRequest, *, lenient: bool = False, stream: bool = False
    ) -> Job:
        method = self.catalog.method(request.method, request.dial_name, stream=stream)
        chats, length = method.generator == CHAT, len(request.text)
        if not chats and length > MAX_POST_CHARS:
            raise SentiRayError(f"text has {length:,} characters; the limit is {MAX_POST_CHARS:,}")
        prompt = Prompt(
            request.messages(),
            task="prompt" if self.catalog.wording.prompt_only else method.task,
            seed=request.seed,
            options=request.options(),
            max_tokens=request.max_tokens,
            stop=tuple(filter(None, request.stop)),
            model=self._upstreams_model(request.model),
            forwarded=request.forwarded,
        )
        job = self._job(request, method, prompt)
        # A chat model can answer in other languages, but distress in them would go unnoticed.
        if length > MAX_TEXT_CHARS or not self._can_read(
            request.text, method.generator, lenient or chats
        ):
            job.exempt = "untouched"
        if request.forwarded and not request.forwarded.wants_prose:
            job.exempt = "untouched"
        return job

    def _check_rewrite(self, request: RewriteRequest, *, lenient: bool) -> Job:
        method = self.catalog.rewriter(request.method, request.dial_name)
        assert method.rewriter
        prompt = Prompt([], seed=request.seed, model=self._upstreams_model(request.model))
        job = self._job(request, method, prompt)
        if job.dial == SENTIMENT and request.sentiment is None:
            job.target = self.catalog.config.sentiment.nearest(DEFAULT_REWRITE_SENTIMENT)
        assert job.target is not None
        job.tone, job.text, job.draft = Tone(job.dial, job.target), job.input, job.input
        readers = (method.rewriter, self.catalog.scorer(job.dial))
        if not all(self._can_read(job.input, reader, lenient) for reader in readers):
            job.exempt = "untouched"
        return job

    def _job(
        self, request: ReplyRequest | RewriteRequest, method: MethodSpec, prompt: Prompt
    ) -> Job:
        limits, other = self.catalog.config.sentiment, request.other_tone
        if other and other.dial in EMOTIONS and limits.is_narrowed:
            raise SentiRayError("the range of sentiment is limited here, so emotions are refused")
        asked = other.level if other else limits.allowed(request.sentiment)
        target = None if isinstance(asked, str) else asked
        return Job(request.text, method, prompt, request.dial_name, target)

    def _upstreams_model(self, name: str | None) -> str | None:
        if name and not self.upstream:
            raise SentiRayError("model names one of an upstream's models, and there is no upstream")
        return name

    async def _aim(
        self, jobs: list[Job], requests: Sequence[ReplyRequest], protect: bool | None
    ) -> None:
        limits = self.catalog.config.sentiment
        turns = [[r.text, *r.history[-2 : -2 * RECENT_TURNS : -2]] for r in requests]
        await self._protect(jobs, turns, protect)
        mirrored = [
            job
            for job, request in zip(jobs, requests, strict=True)
            if job.dial == SENTIMENT and limits.allowed(request.sentiment) == "mirror"
            if job.input.strip() and not job.exempt
        ]
        scores = await self._scoring.score([job.input for job in mirrored])
        for job, score in zip(mirrored, scores, strict=True):
            job.target = limits.nearest(score)
            if job.method.generator == CHAT and not job.method.rewriter and score < _UPSET:
                job.tone = Tone(SYMPATHY, 0.6)
        for job in jobs:
            if job.target is not None and not job.exempt and job.method.steers_to(job.target):
                job.tone = job.tone or Tone(job.dial, job.target)
                if not job.method.rewriter:
                    job.prompt = replace(job.prompt, tone=job.tone)

    async def _protect(self, jobs: list[Job], turns: list[list[str]], protect: bool | None) -> None:
        """`turns` are each user's recent ones, the latest first."""
        if not (self.catalog.config.protect if protect is None else protect):
            return
        readable = [[t for t in own if t.strip() and len(t) <= MAX_TEXT_CHARS] for own in turns]
        readings = await self._scoring.read_turns([turn for own in readable for turn in own])
        for job, own in zip(jobs, readable, strict=True):
            if any(is_distressed(readings[turn]) for turn in own):
                job.exempt = "protected"
            elif read := readings.get(job.input):
                job.prompt = replace(
                    job.prompt, sad_news=is_sad_news(read), post_score=read[SENTIMENT]
                )

    def _take(self, job: Job, generation: Generation) -> Job:
        job.generation, job.text, job.score = generation, generation.text, generation.score
        if job.method.generator != CHAT:
            return job
        if not job.prompt.forwarded and self.upstream and not job.text.strip():
            raise UpstreamError("the upstream's reply holds no text")
        job.reasoning, job.text = split_reasoning(job.text)
        if generation.finish_reason == "tool_calls" or not self._is_readable(job):
            job.exempt, job.score = job.exempt or "untouched", None
        return job

    def _is_readable(self, job: Job) -> bool:
        if len(job.text) > MAX_TEXT_CHARS or not is_prose(job.text):
            return False
        return not self.catalog.unreadable(job.text, self.catalog.scorer(job.dial))

    @staticmethod
    def _cut(job: Job) -> None:
        cut = within_limits(replace(job.generation, text=job.text), job.prompt)
        if cut.text != job.text:
            job.generation, job.text, job.score = cut, cut.text, None

    async def _score(self, jobs: Sequence[Job]) -> None:
        due = [job for job in jobs if job.score is None and job.exempt != "untouched"]
        due = [job for job in due if not job.exempt or self._is_readable(job)]
        for dial, own in groups(due, lambda job: job.dial).items():
            scores = await self._scoring.score([job.text for job in own], dial)
            for job, score in zip(own, scores, strict=True):
                job.score = score

    async def _mend(self, missed: list[Job]) -> None:
        """The reply is paid for and sound, so it stands if rewording it fails."""
        whole = [job for job in missed if job.generation.finish_reason == "stop"]
        with suppress(SentiRayError, OverloadedError):
            await self._editing.rewrite(whole, rewriter=TONE)
        await self._score(whole)
        for job in whole:
            job.draft = None if job.draft == job.text else job.draft
