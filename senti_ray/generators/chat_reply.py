"""One reply of a chat model: choosing each token, and when its text is safe to send."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from senti_ray.generators.generator import Generation
from senti_ray.models.decoding import Decoding
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.tokens import spans, words

_SENTENCE_END = re.compile(r"(?:[^\d\s][.!?]|[。！？])[\"'”’)）」]*\s*\Z|\n\Z")
_LOOK_AHEAD = 3  # tokens in which a blocked term may turn out to be the start of a harmless word
_LOOK_BACK = 80  # characters
_HOPELESS = 16  # nats below the likeliest token
# The tokens whose surprisal counts. Openings should vary, and a long answer is not a worse one.
_WEIGHED = range(1, 48)
_LOOP = 12  # a run of this many tokens is never written a third time


@dataclass(frozen=True)
class Alphabet:
    """What all of a model's replies are written with."""

    decode: Callable[[list[int]], str]
    ends: frozenset[int]
    unwritable: Tensor  # ids
    blocklist: Blocklist


@dataclass(frozen=True)
class Limits:
    tokens: int
    wrap_up: int | None = None  # after this many tokens, the next end of a sentence is the last
    stop: tuple[str, ...] = ()
    surprisal: float = math.inf


@dataclass(frozen=True)
class _Suspect:
    """A token that completed a blocked term, and what is needed to choose another instead."""

    index: int
    start: int  # in the text
    end: int
    logits: Tensor


def sample(logits: Tensor, decoding: Decoding, uniform: float) -> int:
    scores = logits.numpy()
    best = int(scores.argmax())
    if decoding.temperature < 1e-6:
        return best
    # Leaving out the hopeless first is several times as fast as finding the best of all.
    ids = np.flatnonzero(scores >= scores[best] - _HOPELESS * decoding.temperature)
    ids = ids[np.argsort(-scores[ids])[: decoding.top_k or None]]
    mass = np.exp((scores[ids] - scores[best]) / decoding.temperature).cumsum(dtype=np.float64)
    kept = mass[np.searchsorted(mass, decoding.top_p * mass[-1])]
    return int(ids[np.searchsorted(mass, uniform * kept)])


class ChatReply:
    def __init__(
        self,
        alphabet: Alphabet,
        decoding: Decoding,
        limits: Limits,
        seed: Sequence[int] | None,
        prompt_tokens: int,
        *,
        opening: Decoding | None = None,
        weighed: bool = False,
    ) -> None:
        """`opening` draws the first token instead. `weighed` asks for the reply's surprisal."""
        self._alphabet, self._decoding, self._limits = alphabet, decoding, limits
        self._random, self._prompt_tokens = np.random.default_rng(seed), prompt_tokens
        self._run, self._repeats = (decoding.no_repeat, 1) if decoding.no_repeat else (_LOOP, 2)
        self._followers: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        self._suspects: list[_Suspect] = []
        self._text = self._sent = ""
        self._finish_reason: str | None = None
        self._opening = opening or decoding
        self._weighed = _WEIGHED if weighed else range(0)
        self._surprisals: dict[int, float] = {}  # by place
        self.ids: list[int] = []

    @property
    def whole(self) -> Generation | None:
        """Once it has ended, and `take` has given its last piece."""
        if self._finish_reason is None:
            return None
        counts = self._prompt_tokens, len(self.ids)
        return Generation(self._sent, self._finish_reason, *counts, surprisal=self._surprisal())

    def write(self, logits: Tensor) -> int:
        """Add a token by `logits` [V]. Returns how many earlier ones were taken back for it."""
        before = len(self.ids)
        self._add(logits)
        while suspect := self._confirmed():
            token = self.ids[suspect.index]
            while len(self.ids) > suspect.index:
                last = self.ids.pop()
                self._followers[self._context()][last] -= 1
            self._text, self._suspects = self._decoded(), []
            suspect.logits[token] = -torch.inf
            self._add(suspect.logits)
        return before + 1 - len(self.ids)

    def take(self) -> str:
        """The text not yet sent that no later token can change."""
        text = self._text
        if self._suspects:
            text = text[: self._suspects[0].start]
        if self._finish_reason is None:
            text = text[: len(text) - _opening_of(self._limits.stop, text)]
        piece = text.rstrip()[len(self._sent) :]
        self._sent += piece
        return piece

    def _add(self, logits: Tensor) -> None:
        alphabet, limits, start = self._alphabet, self._limits, len(self._text)
        followers = self._followers[self._context()]
        logits[alphabet.unwritable] = -torch.inf
        banned = [token for token, count in followers.items() if count >= self._repeats]
        if banned := banned if self._text else [*banned, *alphabet.ends]:
            logits[banned] = -torch.inf
        stuck = logits.numpy().max() == -np.inf
        decoding = self._decoding if self.ids else self._opening
        token = min(alphabet.ends) if stuck else sample(logits, decoding, self._random.random())
        if len(self.ids) in self._weighed and not stuck:
            self._surprisals[len(self.ids)] = -float(logits.log_softmax(0)[token])
        self.ids.append(token)
        followers[token] += 1
        self._text = text = self._decoded()
        self._finish_reason = None
        if stops := [at for stop in limits.stop if (at := text.find(stop, len(self._sent))) >= 0]:
            self._text, self._finish_reason = text[: min(stops)], "stop"
        elif token in alphabet.ends:
            self._finish_reason = "stop"
        elif (
            len(self.ids) >= limits.tokens
            or self._surprisal() > limits.surprisal
            or self._should_wrap_up()
        ):
            self._finish_reason = "length"
        if self._has_blocked_term(start, len(self._text)):
            self._suspects.append(_Suspect(len(self.ids) - 1, start, len(text), logits.clone()))

    def _surprisal(self) -> float:
        return sum(nats for place, nats in self._surprisals.items() if place < len(self.ids))

    def _should_wrap_up(self) -> bool:
        if self._limits.wrap_up is None or len(self.ids) < self._limits.wrap_up:
            return False
        return self._text.count("```") % 2 == 0 and bool(_SENTENCE_END.search(self._text[-20:]))

    def _confirmed(self) -> _Suspect | None:
        while self._suspects and (
            self._finish_reason or len(self.ids) > self._suspects[0].index + _LOOK_AHEAD
        ):
            suspect = self._suspects.pop(0)
            if self._has_blocked_term(suspect.start, suspect.end):
                return suspect
        return None

    def _has_blocked_term(self, start: int, end: int) -> bool:
        offset = max(0, start - _LOOK_BACK)
        tokens = words(tail := self._text[offset:])
        hits = self._alphabet.blocklist.hits(tokens)
        places = spans(tail, tokens) if hits else []
        return any(start < offset + places[i][1] and offset + places[i][0] < end for i in hits)

    def _context(self) -> tuple[int, ...]:
        return tuple(self.ids[max(0, len(self.ids) + 1 - self._run) :])

    def _decoded(self) -> str:
        """A character that several tokens spell appears with the last of them."""
        written = [token for token in self.ids if token not in self._alphabet.ends]
        return self._alphabet.decode(written).replace("\ufffd", "").lstrip()


def _opening_of(stops: tuple[str, ...], text: str) -> int:
    """How many of the text's last characters may be the start of a stop."""
    sizes = (
        size
        for stop in stops
        for size in range(1, min(len(stop), len(text) + 1))
        if text.endswith(stop[:size])
    )
    return max(sizes, default=0)
