"""Decoding that leans towards one reading of a post, and away from another."""

from collections.abc import Callable, Sequence

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from senti_ray.models.decoding import State, Step
from senti_ray.models.seq2seq import Seq2Seq, no_target
from senti_ray.settings import Settings

# Guidance may not promote a word that is this many nats less likely than the likeliest.
_PLAUSIBLE = 5.0

# tokens [B], state -> log-probabilities [B, V] to lean towards, those to lean away from, next state
TwoSteps = Callable[[Tensor, State], tuple[Tensor, Tensor, State]]


class GuidanceConfig(Settings):
    """Defaults for a request's `guidance`. The papers have none."""

    persona: NonNegativeFloat = 1.15  # away from the reply with no target
    dual: NonNegativeFloat = 0.6  # away from the other decoder


def _both_decoders(model: Seq2Seq, posts: Tensor, targets: Tensor) -> tuple[TwoSteps, State]:
    (towards, own), (away, other) = model.start(posts, targets), model.start(posts, 1 - targets)

    def steps(tokens: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        steered, first = towards(tokens, state[: len(own)])
        opposed, second = away(tokens, state[len(own) :])
        return steered, opposed, (*first, *second)

    return steps, (*own, *other)


def _with_and_without(model: Seq2Seq, posts: Tensor, targets: Tensor) -> tuple[TwoSteps, State]:
    """Both go through the decoder as one batch, and the state holds them as [B, 2, ...]."""

    def in_twos(state: State) -> State:
        return tuple(part.view(-1, 2, *part.shape[1:]) for part in state)

    step, first = model.start(posts, torch.stack([targets, no_target(posts)], 1).flatten())

    def steps(tokens: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        both, after = step(tokens.repeat_interleave(2), tuple(p.flatten(0, 1) for p in state))
        return both[::2], both[1::2], in_twos(after)

    return steps, in_twos(first)


def guided(
    model: Seq2Seq, posts: Tensor, targets: Tensor, weights: Tensor, insults: Sequence[int] = ()
) -> tuple[Step, State] | None:
    """Favour, by `weights` [B], the words that the target makes likelier. None if all are zero.

    An insult, or a word said again, is the cheapest way to a pole and suits every post. Neither is
    ever favoured.
    """
    dual = model.shape.control == "dual"
    if not dual:  # strongest at the poles, and absent in the middle
        weights = weights * (2 * targets - 1).square().nan_to_num()
    if not weights.any():
        return None
    steps, first = (_both_decoders if dual else _with_and_without)(model, posts, targets)

    def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
        weight, unfavoured = state[0], torch.cat([state[1], tokens[:, None]], 1)
        steered, other, after = steps(tokens, state[2:])
        lift = (steered - other).mul_(weight)
        # Huge for a plausible word and zero for the rest, which is quicker than a mask.
        most = (steered - (steered.amax(1, keepdim=True) - _PLAUSIBLE)).relu_().mul_(1e9)
        lift.clamp_max_(most.scatter_(1, unfavoured, 0))
        return lift.add_(steered).log_softmax(1), (weight, unfavoured, *after)

    return step, (weights[:, None], posts.new_tensor(insults).expand(len(posts), -1), *first)
