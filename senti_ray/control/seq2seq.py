"""The responder behind base, persona, tagged, dual and rl."""

import math
import secrets
import zlib
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from senti_ray.control.parts import Parts, by_group
from senti_ray.control.requests import ReplyRequest
from senti_ray.models.batching import in_batches
from senti_ray.models.decoding import Decoding, State, Step, decode, row_noise
from senti_ray.models.layers import pad, unpad
from senti_ray.models.seq2seq import Seq2Seq
from senti_ray.text.tokens import fold

# Guidance may not promote a word that is this many nats less likely than the likeliest.
_PLAUSIBLE = 5.0


def guided(step: Step, state: State, weights: Tensor) -> tuple[Step, State]:
    """Push each row's words further from those it would choose with no target, by `weights` [B]."""
    *shared, sentiment = state
    blank = (*shared, torch.full_like(sentiment, math.nan))

    def guided_step(tokens: Tensor, pairs: State) -> tuple[Tensor, State]:
        *parts, weight = pairs
        both, after = step(tokens.repeat_interleave(2), tuple(p.flatten(0, 1) for p in parts))
        steered, plain = both[0::2], both[1::2]
        lift = (steered - plain).mul_(weight[:, None])
        plausible = steered > steered.amax(1, keepdim=True) - _PLAUSIBLE
        log_probs = (steered + torch.where(plausible, lift, lift.clamp(max=0))).log_softmax(1)
        return log_probs, (*(part.unflatten(0, (-1, 2)) for part in after), weight)

    return guided_step, (
        *(torch.stack(pair, 1) for pair in zip(state, blank, strict=True)),
        weights,
    )


def _options(request: ReplyRequest) -> Decoding:
    return Decoding.model_construct(
        **{name: getattr(request, name) for name in Decoding.model_fields}
    )


class Seq2SeqResponder:
    """Given two stages, they are the negative and the positive policy."""

    def __init__(self, parts: Parts, *stages: str) -> None:
        self.models = [Seq2Seq.load(parts.artifacts[stage], parts.device) for stage in stages]
        self.vocabulary = self.models[0].vocabulary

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
        step, state = model.start(pad([ids for _, ids in posts], device), targets)
        # Strongest at the poles, and absent in the middle.
        weights = targets.new_tensor([r.guidance for r in requests]) * (2 * targets - 1).square()
        if model.shape.control == "persona" and weights.nan_to_num().any():
            step, state = guided(step, state, weights.nan_to_num())
        seeds = [
            (secrets.randbits(63) if r.seed is None else r.seed, zlib.crc32(fold(r.text).encode()))
            for r in requests
        ]
        noise = row_noise(seeds, count * (model.shape.max_tokens + 1), device)
        state = tuple(part.repeat_interleave(count, 0) for part in state)
        written = unpad(decode(step, state, noise.view(len(posts) * count, -1), options))
        texts = list(map(model.vocabulary.decode, written))
        return [texts[start : start + count] for start in range(0, len(texts), count)]
