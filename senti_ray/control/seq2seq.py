"""The responder behind base, persona, tagged, dual and rl."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from senti_ray.control.drawing import Writer, draw_ids
from senti_ray.control.guidance import GuidanceConfig, guided
from senti_ray.control.parts import Parts, by_group
from senti_ray.control.requests import ReplyRequest
from senti_ray.models.batching import in_batches
from senti_ray.models.decoding import BANNED, Decoding, State, Step
from senti_ray.models.layers import pad
from senti_ray.models.seq2seq import Seq2Seq


class Seq2SeqResponder(Writer):
    """Given two models, they are the negative and the positive policy."""

    def __init__(self, parts: Parts, *stages: str) -> None:
        self.models = [parts.model(stage, Seq2Seq) for stage in stages if stage != "guidance"]
        self.guidance = parts.settings("guidance", GuidanceConfig) if "guidance" in stages else None
        blocked = (parts.blocklist.ids_in(model.vocabulary.tokens) for model in self.models)
        self.banned = {m: [*BANNED, *ids] for m, ids in zip(self.models, blocked, strict=True)}

    def draw(self, requests: Sequence[ReplyRequest], count: int, turn: int = 0) -> list[list[str]]:
        two_sided = len(self.models) > 1 or self.models[0].shape.control == "dual"

        def group(request: ReplyRequest) -> tuple[Decoding, bool]:
            return request.decoding(), two_sided and (request.target or 0) > 0.5

        def answer(key: tuple[Decoding, bool], alike: list[ReplyRequest]) -> list[list[str]]:
            options, positive = key
            model = self.models[-1 if positive else 0]
            posts = [(request, model.vocabulary.encode(request.text)) for request in alike]
            rows = count * options.beam
            return in_batches(
                partial(self._decode, model, options, count, turn),
                posts,
                lambda post: len(post[1]),
                max_rows=(256 if options.is_random else 128) // rows,
                max_tokens=16384 // rows,
            )

        return by_group(requests, group, answer)

    def _start(
        self,
        model: Seq2Seq,
        posts: Tensor,
        targets: Tensor,
        requests: Sequence[ReplyRequest],
        options: Decoding,
    ) -> tuple[Step, State]:
        if self.guidance:
            default = getattr(self.guidance, model.shape.control)
            weights = targets.new_tensor(
                [default if r.guidance is None else r.guidance for r in requests]
            )
            if start := guided(model, posts, targets, weights):
                return start
        if not options.is_random:
            return model.start_search(posts, targets, options.beam, self.banned[model])
        return model.start(posts, targets)

    @torch.no_grad()
    def _decode(
        self,
        model: Seq2Seq,
        options: Decoding,
        count: int,
        turn: int,
        posts: list[tuple[ReplyRequest, list[int]]],
    ) -> list[list[str]]:
        requests, device = [request for request, _ in posts], model.device
        targets = torch.tensor([math.nan if r.target is None else r.target for r in requests]).to(
            device
        )
        drawn = draw_ids(
            self._start(model, pad([ids for _, ids in posts], device), targets, requests, options),
            requests,
            options,
            count=count,
            turn=turn,
            length=model.shape.max_tokens + 1,
            banned=self.banned[model],
        )
        return [list(map(model.vocabulary.decode, own)) for own in drawn]
