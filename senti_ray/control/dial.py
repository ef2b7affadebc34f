"""The default method: draw several replies, and keep the best on target, relevance and fluency."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

from pydantic import Field, NonNegativeFloat

from senti_ray.control.drawing import Writer
from senti_ray.control.methods import METHODS
from senti_ray.control.parts import Parts
from senti_ray.control.requests import ReplyRequest
from senti_ray.models.batching import in_batches
from senti_ray.models.lm import LanguageModel
from senti_ray.models.pair import PairModel
from senti_ray.settings import Settings
from senti_ray.text.blocklist import insults
from senti_ray.text.language import has_han
from senti_ray.text.negation import is_negation
from senti_ray.text.tokens import is_word, words

_POSTS_AT_ONCE = 128
_ECHO = 0.6  # share of a reply's words that come from the post
_STOCK_PHRASE = -14.0  # a whole reply's log-probability, above which it would suit any post
_FUNCTION_WORDS = 30  # so many of the commonest words may recur in a reply
_NEGATION_REACH = 5  # words


class DialConfig(Settings):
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


@dataclass(frozen=True)
class Candidate:
    text: str
    miss: float
    merit: float


def echoes(post: Sequence[str], reply: Sequence[str]) -> bool:
    own = set(filter(is_word, reply))
    return len(own.intersection(post)) >= _ECHO * len(own)


class DialResponder:
    def __init__(self, parts: Parts, stage: str, *_: str) -> None:
        self.config = parts.settings(stage, DialConfig)
        self.writer: Writer = parts.load(METHODS[stage].responder.source(parts.artifacts))
        self.classifier, self.blocklist = parts.classifier, parts.blocklist
        self.coherence = parts.model("reward_coh2", PairModel)
        self.fluency = parts.model("fluency", LanguageModel)
        self._insults = insults()
        self._function_words = set(self.fluency.vocabulary.tokens[:_FUNCTION_WORDS])

    def respond(self, requests: Sequence[ReplyRequest]) -> list[str]:
        return in_batches(self._best, requests, lambda _: 0, max_rows=_POSTS_AT_ONCE)

    def _best(self, requests: list[ReplyRequest]) -> list[str]:
        config = self.config
        own = config.model_dump(include={"temperature", "guidance"})
        drawing = [
            r.model_copy(update=own | r.model_dump(exclude_unset=True, exclude_none=True))
            for r in requests
        ]
        best: dict[int, Candidate] = {}
        rows = list(range(len(requests)))
        for turn in range(config.rounds):
            pools = self.writer.draw([drawing[row] for row in rows], config.candidates, turn)
            offered = [
                (row, text)
                for row, pool in zip(rows, pools, strict=True)
                for text in dict.fromkeys(pool)
            ]
            for (row, _), candidate in zip(offered, self._rated(requests, offered), strict=True):
                if row not in best or candidate.merit > best[row].merit:
                    best[row] = candidate
            sampled = (row for row in rows if drawing[row].is_random)
            if not (rows := [row for row in sampled if best[row].miss > config.tolerance]):
                break
        return [best[row].text for row in range(len(requests))]

    def _rated(
        self, requests: Sequence[ReplyRequest], offered: Sequence[tuple[int, str]]
    ) -> list[Candidate]:
        config, encode = self.config, self.fluency.vocabulary.encode_words
        posts = [words(request.text) for request in requests]
        said = [{tuple(words(turn)) for turn in request.history[-1:-9:-2]} for request in requests]
        rows, texts = [row for row, _ in offered], [words(text) for _, text in offered]
        ids = list(map(encode, texts))
        scores = self.classifier.score_words(texts)
        log_probs = self.fluency.log_probs(ids, scores)
        matches = self.coherence.logits(list(map(encode, posts)), ids, rows)
        rated = []
        for i, (row, text) in enumerate(offered):
            target = requests[row].target
            miss = 0 if target is None else abs(scores[i] - target)
            merit = (
                config.relevance * matches[i]
                + config.fluency * log_probs[i] / (len(ids[i]) + 1)
                - config.closeness * miss
                - config.echo * (echoes(posts[row], texts[i]) + (tuple(texts[i]) in said[row]))
                - config.denial * self._denies_its_tone(texts[i], scores[i])
                - config.insult * bool(self._insults.hits(texts[i]))
                - config.repetition * self._repeats(texts[i])
                - config.stock * max(0, log_probs[i] - _STOCK_PHRASE)
                - 1000 * bool(self.blocklist.hits(texts[i]))
            )
            rated.append(Candidate(text, miss, merit))
        return rated

    def _denies_its_tone(self, text: Sequence[str], score: float) -> bool:
        """The classifier tends to miss that a word with the reply's own sentiment is negated."""
        starts = (at + 1 for at, word in enumerate(text) if is_negation(word))
        reached = (takewhile(is_word, text[at : at + _NEGATION_REACH]) for at in starts)
        leanings = map(self.classifier.polarity, chain.from_iterable(reached))
        return abs(score - 0.5) > 0.1 and any(sign * (score - 0.5) > 0 for sign in leanings)

    def _repeats(self, text: Sequence[str]) -> int:
        """Chinese counts by character, since a small model stutters within words too."""
        own = (word for word in text if word not in self._function_words and is_word(word))
        counts = Counter(chain.from_iterable(set(w) if has_han(w) else [w] for w in own))
        return counts.total() - len(counts)
