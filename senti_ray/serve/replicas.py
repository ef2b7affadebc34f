"""One model in a process of its own, answering whole batches."""

import asyncio
import gc
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch

from senti_ray.control.methods import METHODS, Part
from senti_ray.control.parts import Parts
from senti_ray.serve.config import DeploymentConfig
from senti_ray.store import Artifact
from senti_ray.text.blocklist import Blocklist

Answer = Callable[[Sequence[Any]], Sequence[Any]]


def answer_of(parts: Parts, part: Part | None) -> Answer:
    """What a part does with a batch, once it is loaded. With no part, the classifier's scores."""
    parts.score(["ready"])
    if part is None:
        return parts.score
    parts.load(part)
    rewrites = any(method.rewriter == part for method in METHODS.values())
    return partial(parts.rewrite, part) if rewrites else partial(parts.respond, part)


def each_on_its_own_merits(answer: Answer, items: Sequence[Any]) -> list[Any]:
    """A result or an exception for every item: one that fails never fails the rest."""
    try:
        return list(answer(items))
    except Exception as error:
        if len(items) == 1:
            return [error]
    return [each_on_its_own_merits(answer, [item])[0] for item in items]


class Replica:
    """Has its own copy of the classifier, which costs less than another hop to score a reply."""

    def __init__(
        self,
        artifacts: Mapping[str, Artifact],
        part: Part | None,
        config: DeploymentConfig,
        blocklist: Blocklist,
    ) -> None:
        torch.set_num_threads(max(1, int(config.num_cpus)))
        self._answer = answer_of(
            Parts(artifacts, blocklist, "cuda" if config.num_gpus else "cpu"), part
        )
        self._thread = ThreadPoolExecutor(1)
        gc.freeze()  # or every full collection walks all of torch and Ray

    async def __call__(self, items: Sequence[Any]) -> list[Any]:
        if not items:  # a question of readiness
            return []
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, each_on_its_own_merits, self._answer, items)
