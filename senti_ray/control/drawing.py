"""What responders that decode share: batching by options, and seeding each request."""

import secrets
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

from senti_ray.control.requests import ReplyRequest
from senti_ray.models.decoding import BANNED, Decoding, State, Step, decode, row_noise
from senti_ray.models.layers import unpad
from senti_ray.text.tokens import fold


class Writer(ABC):
    """A responder that can give several replies to choose among."""

    @abstractmethod
    def draw(self, requests: Sequence[ReplyRequest], count: int, turn: int = 0) -> list[list[str]]:
        """`count` replies to each request. Under one seed, each `turn` gives other replies."""

    def respond(self, requests: Sequence[ReplyRequest]) -> list[str]:
        return [texts[0] for texts in self.draw(requests, 1)]


def draw_ids(
    start: tuple[Step, State],
    requests: Sequence[ReplyRequest],
    options: Decoding,
    *,
    count: int,
    turn: int,
    length: int,
    banned: Sequence[int] = BANNED,
) -> list[list[list[int]]]:
    """`count` sequences for each request, of `length` tokens at most."""
    step, state = start
    if options.is_random:
        seeds = [
            (
                secrets.randbits(63) if request.seed is None else request.seed,
                zlib.crc32(fold(request.text).encode()),
                turn,
            )
            for request in requests
        ]
        noise = row_noise(seeds, count * length, state[0].device).view(-1, length)
    else:
        noise = state[0].new_zeros(count * len(requests), length)
    if count > 1:
        state = tuple(part.repeat_interleave(count, 0) for part in state)
    written = unpad(decode(step, state, noise, options, banned))
    return [written[first : first + count] for first in range(0, len(written), count)]
