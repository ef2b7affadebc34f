"""Draw replies from any generator, keep the best, and draw more only where that missed."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field, NonNegativeFloat, PositiveInt

from senti_ray.dials.tone import SENTIMENT, miss
from senti_ray.generators.generator import Generation, Prompt
from senti_ray.grouping import by_group_async
from senti_ray.safety.tact import is_tactless
from senti_ray.settings import Settings
from senti_ray.store import Json
from senti_ray.text.code import split_reasoning
from senti_ray.text.tokens import identity

_TURNS_REMEMBERED = 4


class DialConfig(Settings):
    """Of `dial` over a run's own models."""

    candidates: int = Field(16, ge=1, le=128)
    # While the best is further than `tolerance` from the target, as many again are drawn.
    rounds: int = Field(3, ge=1, le=16)
    tolerance: NonNegativeFloat = 0.04
    # How candidates are drawn, where the request does not say.
    temperature: float = Field(0.7, ge=0, le=10)
    guidance: NonNegativeFloat = 0.0
    # A candidate's merit.
    closeness: NonNegativeFloat = 45.0  # for each unit of distance from the target
    relevance: NonNegativeFloat = 1.0  # for each logit of the reward model COH2
    fluency: NonNegativeFloat = 1.0  # for each nat per token
    denial: NonNegativeFloat = 3.0  # for "not bad" as gloom, or "not great" as cheer
    insult: NonNegativeFloat = 8.0  # negative should mean sad or critical, not rude
    echo: NonNegativeFloat = 4.0  # for repeating the post, the cheap way to look relevant
    repetition: NonNegativeFloat = 1.5  # for each word that it repeats
    stock: NonNegativeFloat = 0.4  # for each nat by which it is a stock phrase


class EffortConfig(Settings):
    """Of `dial` over a chat model."""

    draws: list[PositiveInt] = Field([1, 3, 4], min_length=1, max_length=8)  # in each round
    tolerance: NonNegativeFloat = 0.1
    # A small model's nonsense surprises the model itself. So a reply of more nats than this has
    # missed too, and in choosing, a nat weighs as much as `caution` of distance from the target.
    surprisal: NonNegativeFloat = 13.0
    caution: NonNegativeFloat = 0.02


@dataclass(frozen=True)
class Offer:
    """Replies to one post, for a ranker to weigh."""

    post: str
    texts: list[str]
    scores: list[float]


@dataclass(frozen=True, order=True)
class _Candidate:
    calls_a_tool: bool  # then text would be another answer, and not the same in another tone
    is_whole: bool
    acceptable: bool
    merit: float
    generation: Generation = field(compare=False)
    score: float = field(compare=False)
    miss: float = field(compare=False)


def _said(generation: Generation) -> str:
    return split_reasoning(generation.text)[1]


def _is_random(prompt: Prompt) -> bool:
    return prompt.options.get("temperature") != 0 and prompt.options.get("beam", 1) == 1


def _is_acceptable(prompt: Prompt, text: str) -> bool:
    """Choosing by score alone would pick just these: a stock reply again, or cheer at a loss."""
    if is_tactless(prompt.post, prompt.post_score, text):
        return False
    said = prompt.history[: -2 * _TURNS_REMEMBERED : -2]
    return not said or identity(text) not in map(identity, said)


@dataclass(frozen=True)
class BestOf:
    draw: Callable[[Sequence[Prompt], int, int], Awaitable[list[list[Generation]]]]
    score: Callable[[Sequence[str], str], Awaitable[list[float]]]  # texts, and the dial
    draws: Sequence[int]  # in each round
    tolerance: float
    closeness: float = 1.0
    options: Json = field(default_factory=dict)  # of decoding, where a prompt does not say
    merits: Callable[[Sequence[Offer]], Awaitable[list[list[float]]]] | None = None
    is_unfit: Callable[[Prompt, str], bool] = lambda prompt, text: False
    surprisal: float = math.inf  # as in `EffortConfig`
    caution: float = 0.0

    async def generate(self, prompts: Sequence[Prompt]) -> list[Generation]:
        going = dict(enumerate(replace(p, options=self.options | p.options) for p in prompts))
        best: dict[int, _Candidate] = {}
        for turn in range(len(self.draws)):
            for row, found in zip(going, await self._round([*going.values()], turn), strict=True):
                best[row] = max(best.get(row, found), found)
            going = {row: p for row in going if (p := self._again(going[row], best[row]))}
            if not going:
                break
        return [replace(one.generation, score=one.score) for one in best.values()]

    def _again(self, prompt: Prompt, best: _Candidate) -> Prompt | None:
        if _is_random(prompt):
            missed = best.miss > self.tolerance or best.generation.surprisal > self.surprisal
            if not best.acceptable:
                return prompt
            if missed and best.is_whole and self.caution and not self.merits:
                # A reply that is more surprising would lose even if it were on target.
                return replace(prompt, max_surprisal=-best.merit / self.caution)
            return prompt if missed else None
        # A search would only find the same reply, so sample, as repeatably as it would have.
        sampling = prompt.options | {"temperature": 0.7, "beam": 1}
        return None if best.acceptable else replace(prompt, options=sampling, seed=0)

    async def _round(self, prompts: list[Prompt], turn: int) -> list[_Candidate]:
        async def best(key: tuple[bool, str], alike: list[Prompt]) -> list[_Candidate]:
            random, dial = key
            drawn = await self.draw(alike, self.draws[turn] if random else 1, turn)
            pools = [
                list({(one.text, one.finish_reason): one for one in pool}.values())
                for pool in drawn
            ]
            scores = iter(await self.score([_said(one) for pool in pools for one in pool], dial))
            offers = [
                Offer(prompt.post, [one.text for one in pool], [next(scores) for _ in pool])
                for prompt, pool in zip(alike, pools, strict=True)
            ]
            merits = await self.merits(offers) if self.merits else [[0.0] * len(p) for p in pools]
            return list(map(self._best, alike, pools, offers, merits))

        def group(prompt: Prompt) -> tuple[bool, str]:
            return _is_random(prompt), prompt.tone.dial if prompt.tone else SENTIMENT

        return await by_group_async(prompts, group, best)

    def _best(
        self, prompt: Prompt, pool: list[Generation], offer: Offer, merits: list[float]
    ) -> _Candidate:
        candidates = []
        for one, score, merit in zip(pool, offer.scores, merits, strict=True):
            off = miss(prompt.tone, score) if prompt.tone else 0.0
            candidates.append(
                _Candidate(
                    one.finish_reason == "tool_calls",
                    one.finish_reason == "stop" and bool(one.text.strip()),
                    _is_acceptable(prompt, one.text) and not self.is_unfit(prompt, one.text),
                    merit - self.closeness * off - self.caution * one.surprisal,
                    one,
                    score,
                    off,
                )
            )
        return max(candidates)
