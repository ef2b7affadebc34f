"""The responder behind base, persona, tagged, dual and rl."""

import math
import secrets
import zlib
from collections.abc import Sequence
from functools import partial

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from senti_ray.control.parts import Parts, by_group
from senti_ray.control.requests import ReplyRequest
from senti_ray.models.batching import in_batches
from senti_ray.models.decoding import BANNED, Decoding, State, Step, decode, row_noise
from senti_ray.models.layers import pad, unpad
from senti_ray.models.seq2seq import Seq2Seq, no_target
from senti_ray.settings import Settings
from senti_ray.text.tokens import fold

# Guidance may not promote a word that is this many nats less likely than the likeliest.
_PLAUSIBLE = 5.0


class GuidanceConfig(Settings):
    """Defaults for a request's `guidance`. The papers have none."""

    persona: NonNegativeFloat = 1.15  # away from the reply with no target
    dual: NonNegativeFloat = 0.6  # away from the other decoder


def guided(
    towards: tuple[Step, State], away: tuple[Step, State], weights: Tensor
) -> tuple[Step, State]:
    """Favour, by `weights` [B], the words that one decoder likes more than another does."""
    split = len(towards[1])

    def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
        *parts, weight = state
        steered, first = towards[0](tokens, tuple(parts[:split]))
        other, second = away[0](tokens, tuple(parts[split:]))
        lift = (steered - other).mul_(weight[:, None])
        plausible = steered > steered.amax(1, keepdim=True) - _PLAUSIBLE
        log_probs = (steered + torch.where(plausible, lift, lift.clamp(max=0))).log_softmax(1)
        return log_probs, (*first, *second, weight)

    return step, (*towards[1], *away[1], weights)


def _options(request: ReplyRequest) -> Decoding:
    return Decoding.model_construct(
        **{name: getattr(request, name) for name in Decoding.model_fields}
    )


class Seq2SeqResponder:
    """Given two models, they are the negative and the positive policy."""

    def __init__(self, parts: Parts, *stages: str) -> None:
        trained = [parts.artifacts[stage] for stage in stages if stage != "guidance"]
        self.models = [Seq2Seq.load(artifact, parts.device) for artifact in trained]
        self.guidance = parts.settings("guidance", GuidanceConfig) if "guidance" in stages else None
        blocked = (parts.blocklist.ids_in(model.vocabulary.tokens) for model in self.models)
        self.banned = {m: [*BANNED, *ids] for m, ids in zip(self.models, blocked, strict=True)}

    def respond(self, requests: Sequence[ReplyRequest]) -> list[str]:
        return [texts[0] for texts in self.draw(requests, 1)]

    def draw(self, requests: Sequence[ReplyRequest], count: int) -> list[list[str]]:
        """`count` replies to each request."""
        two_sided = len(self.models) > 1 or self.models[0].shape.control == "dual"

        def group(request: ReplyRequest) -> tuple[Decoding, bool]:
            return _options(request), two_sided and (request.target or 0) > 0.5

        def answer(key: tuple[Decoding, bool], alike: list[ReplyRequest]) -> list[list[str]]:
            options, positive = key
            model = self.models[-1 if positive else 0]
            posts = [(request, model.vocabulary.encode(request.text)) for request in alike]
            rows = count * options.beam
            return in_batches(
                partial(self._decode, model, options, count),
                posts,
                lambda post: len(post[1]),
                max_rows=256 // rows,
                max_tokens=16384 // rows,
            )

        return by_group(requests, group, answer)

    def _start(
        self, model: Seq2Seq, posts: Tensor, targets: Tensor, requests: Sequence[ReplyRequest]
    ) -> tuple[Step, State]:
        steered = model.start(posts, targets)
        if self.guidance is None:
            return steered
        default = getattr(self.guidance, model.shape.control)
        weights = targets.new_tensor(
            [default if r.guidance is None else r.guidance for r in requests]
        )
        if model.shape.control == "dual":
            other = 1 - targets
        else:  # strongest at the poles, and absent in the middle
            other, weights = no_target(posts), weights * (2 * targets - 1).square().nan_to_num()
        return guided(steered, model.start(posts, other), weights) if weights.any() else steered

    @torch.no_grad()
    def _decode(
        self,
        model: Seq2Seq,
        options: Decoding,
        count: int,
        posts: list[tuple[ReplyRequest, list[int]]],
    ) -> list[list[str]]:
        requests, device = [request for request, _ in posts], model.device
        targets = torch.tensor([math.nan if r.target is None else r.target for r in requests]).to(
            device
        )
        step, state = self._start(model, pad([ids for _, ids in posts], device), targets, requests)
        seeds = [
            (secrets.randbits(63) if r.seed is None else r.seed, zlib.crc32(fold(r.text).encode()))
            for r in requests
        ]
        noise = row_noise(seeds, count * (model.shape.max_tokens + 1), device)
        state = tuple(part.repeat_interleave(count, 0) for part in state)
        written = unpad(
            decode(step, state, noise.view(len(posts) * count, -1), options, self.banned[model])
        )
        texts = list(map(model.vocabulary.decode, written))
        return [texts[start : start + count] for start in range(0, len(texts), count)]
