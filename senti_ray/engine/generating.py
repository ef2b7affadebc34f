"""Choose the generator for each job, and have it write."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from senti_ray.dials.wording import SYMPATHY
from senti_ray.engine.catalog import Catalog
from senti_ray.engine.executor import Executor
from senti_ray.engine.job import Job
from senti_ray.engine.scoring import Scoring
from senti_ray.generators.best_of import BestOf
from senti_ray.generators.generator import Generation, Generator, Prompt
from senti_ray.generators.upstream import Upstream
from senti_ray.grouping import by_group_async
from senti_ray.methods.spec import CHAT, Component, MethodSpec
from senti_ray.safety.distress import helpline_message


class ComponentGenerator:
    """A generator, wherever the executor runs it."""

    def __init__(self, executor: Executor, component: Component) -> None:
        self._executor, self._name = executor, component.name

    async def generate(
        self, prompts: Sequence[Prompt], count: int = 1, turn: int = 0
    ) -> list[list[Generation]]:
        return await self._executor.call(self._name, "generate", prompts, count, turn)

    def stream(self, prompt: Prompt) -> AsyncGenerator[Any, None]:
        return self._executor.stream(self._name, prompt)


class Generating:
    def __init__(self, catalog: Catalog, executor: Executor, scoring: Scoring) -> None:
        self._catalog, self._executor, self._scoring = catalog, executor, scoring
        config = catalog.config
        self.upstream = Upstream(config.upstream, catalog.wording) if catalog.upstream else None
        self.chat: Generator = self.upstream or ComponentGenerator(executor, CHAT)

    async def generate(self, jobs: Sequence[Job], count: int) -> list[list[Generation]]:
        def route(job: Job) -> tuple[str, bool] | None:
            steered = job.tone is not None and job.tone.dial != SYMPATHY  # which has no score
            return None if self._fixed(job) is not None else (job.method.name, steered)

        async def draw(route: tuple[str, bool] | None, own: list[Job]) -> list[list[Generation]]:
            if route is None:
                return [[Generation(self._fixed(job) or "")] for job in own]
            method, prompts = own[0].method, [job.prompt for job in own]
            component = method.generator if route[1] else method.unsteered or method.generator
            generator = (
                self.chat if component == CHAT else ComponentGenerator(self._executor, component)
            )
            if count == 1 and (best_of := self._best_of(method, generator, route[1])):
                return [[best] for best in await best_of.generate(prompts)]
            return await generator.generate(prompts, count)

        return await by_group_async(jobs, route, draw)

    async def stream(self, job: Job) -> AsyncGenerator[Any, None]:
        if (text := self._fixed(job)) is not None:
            yield text
            yield Generation(text)
            return
        async with aclosing(self.chat.stream(job.prompt)) as pieces:
            async for piece in pieces:
                yield piece

    def _fixed(self, job: Job) -> str | None:
        """The text, where no model of ours is to write one."""
        if job.exempt == "protected" and not self.upstream:
            return helpline_message(
                job.input, job.prompt.history, self._catalog.config.distress_message
            )
        return "" if job.exempt and job.method.generator != CHAT else None

    def _best_of(self, method: MethodSpec, generator: Generator, steered: bool) -> BestOf | None:
        choosing = partial(BestOf, generator.generate, self._scoring.score)
        if method.ranker:
            dial = self._catalog.dial
            return choosing(
                [dial.candidates] * dial.rounds,
                dial.tolerance,
                dial.closeness,
                dial.model_dump(include={"temperature", "guidance"}),
                partial(self._executor.call, method.ranker.name, "merits"),
            )
        if not (method.spends_more and steered):
            return None
        config = self._catalog.config
        if not self.upstream:
            return choosing(**config.effort.model_dump())
        if config.upstream.candidates == 1:
            return None
        return choosing([config.upstream.candidates], 1, is_unfit=self._is_unfit)

    def _is_unfit(self, prompt: Prompt, text: str) -> bool:
        assert self.upstream
        return self._catalog.blocklist.finds(text) or self.upstream.recites(prompt, text)
