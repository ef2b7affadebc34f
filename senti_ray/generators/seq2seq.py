"""The generator behind base, persona, tagged, dual and rl."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import torch
from torch import Tensor

from senti_ray.generators.drawing import DecodingGenerator, decoding_of, draw_ids
from senti_ray.generators.generator import Prompt
from senti_ray.generators.guidance import GuidanceConfig, guided
from senti_ray.grouping import by_group
from senti_ray.models.batching import in_batches
from senti_ray.models.cache import ModelCache
from senti_ray.models.decoding import BANNED, Decoding, State, Step
from senti_ray.models.layers import pad
from senti_ray.models.seq2seq import Seq2Seq
from senti_ray.text.blocklist import insults


class Seq2SeqGenerator(DecodingGenerator):
    """Given two models, they are the negative and the positive policy."""

    def __init__(self, cache: ModelCache, *stages: str) -> None:
        self.models = [cache.model(stage, Seq2Seq) for stage in stages if stage != "guidance"]
        self.guidance = cache.settings("guidance", GuidanceConfig) if "guidance" in stages else None
        self.blocklist = cache.blocklist
        blocked = (cache.blocklist.ids_in(model.vocabulary.tokens) for model in self.models)
        self.banned = {m: [*BANNED, *ids] for m, ids in zip(self.models, blocked, strict=True)}

    @cached_property
    def _insults(self) -> list[int]:
        return insults().ids_in(self.models[0].vocabulary.tokens)

    def draw(self, prompts: Sequence[Prompt], count: int, turn: int) -> list[list[str]]:
        two_sided = len(self.models) > 1 or self.models[0].shape.control == "dual"

        def group(prompt: Prompt) -> tuple[Decoding, bool]:
            return decoding_of(prompt), two_sided and (prompt.level or 0) > 0.5

        def answer(key: tuple[Decoding, bool], alike: list[Prompt]) -> list[list[str]]:
            options, positive = key
            model = self.models[-1 if positive else 0]
            posts = [(prompt, model.vocabulary.encode(prompt.post)) for prompt in alike]
            rows = count * options.beam
            return in_batches(
                partial(self._decode, model, options, count, turn),
                posts,
                lambda post: len(post[1]),
                max_rows=(256 if options.is_random else 128) // rows,
                max_tokens=16384 // rows,
            )

        return by_group(prompts, group, answer)

    def _start(
        self,
        model: Seq2Seq,
        posts: Tensor,
        targets: Tensor,
        prompts: Sequence[Prompt],
        options: Decoding,
    ) -> tuple[Step, State]:
        if self.guidance:
            default = getattr(self.guidance, model.shape.control)
            weights = targets.new_tensor([p.options.get("guidance", default) for p in prompts])
            if start := guided(model, posts, targets, weights, self._insults):
                return start
        if not options.is_random:
            return model.start_search(posts, targets, options.beam, self.banned[model])
        return model.start(posts, targets)

    def _decode(
        self,
        model: Seq2Seq,
        options: Decoding,
        count: int,
        turn: int,
        posts: list[tuple[Prompt, list[int]]],
    ) -> list[list[str]]:
        prompts, device = [prompt for prompt, _ in posts], model.device
        targets = torch.tensor([math.nan if p.level is None else p.level for p in prompts]).to(
            device
        )
        drawn = draw_ids(
            self._start(model, pad([ids for _, ids in posts], device), targets, prompts, options),
            prompts,
            options,
            count=count,
            turn=turn,
            length=model.shape.max_tokens + 1,
            banned=self.banned[model],
        )
        return [list(map(model.vocabulary.decode, own)) for own in drawn]
