"""The default method: draw several replies, and keep the best on target, relevance and fluency."""

from collections.abc import Sequence

from pydantic import Field, NonNegativeFloat

from senti_ray.control.drawing import Writer
from senti_ray.control.methods import METHODS
from senti_ray.control.parts import Parts
from senti_ray.control.requests import ReplyRequest
from senti_ray.models.batching import in_batches
from senti_ray.models.lm import LanguageModel
from senti_ray.models.pair import PairModel
from senti_ray.settings import Settings
from senti_ray.text.tokens import is_word, words

_POSTS_AT_ONCE = 128
_ECHO = 0.6  # share of a reply's words that come from the post


class DialConfig(Settings):
    candidates: int = Field(16, ge=1, le=128)
    # How candidates are drawn, where the request does not say.
    temperature: float = Field(0.7, ge=0, le=10)
    guidance: NonNegativeFloat = 0.0
    # A candidate's merit.
    closeness: NonNegativeFloat = 50.0  # for each unit of distance from the target
    relevance: NonNegativeFloat = 1.0  # for each logit of the reward model COH2
    fluency: NonNegativeFloat = 0.3  # for each nat per token
    echo: NonNegativeFloat = 4.0  # for repeating the post, the cheap way to look relevant


def echoes(post: Sequence[str], reply: Sequence[str]) -> bool:
    own = set(filter(is_word, reply))
    return len(own.intersection(post)) >= _ECHO * len(own)


class DialResponder:
    def __init__(self, parts: Parts, stage: str, *_: str) -> None:
        self.config = parts.settings(stage, DialConfig)
        self.writer: Writer = parts.load(METHODS[stage].responder.source(parts.artifacts))
        self.classifier, self.blocklist = parts.classifier, parts.blocklist
        self.coherence = PairModel.load(parts.artifacts["reward_coh2"], parts.device)
        self.fluency = LanguageModel.load(parts.artifacts["fluency"], parts.device)

    def respond(self, requests: Sequence[ReplyRequest]) -> list[str]:
        return in_batches(self._best, requests, lambda _: 0, max_rows=_POSTS_AT_ONCE)

    def _best(self, requests: list[ReplyRequest]) -> list[str]:
        own = self.config.model_dump(include={"temperature", "guidance"})
        drawing = [
            r.model_copy(update=own | r.model_dump(exclude_unset=True, exclude_none=True))
            for r in requests
        ]
        pools = [
            list(dict.fromkeys(pool)) for pool in self.writer.draw(drawing, self.config.candidates)
        ]
        merits = iter(self._merits(requests, pools))
        return [max(pool, key=lambda _: next(merits)) for pool in pools]

    def _merits(self, requests: Sequence[ReplyRequest], pools: Sequence[list[str]]) -> list[float]:
        config, posts = self.config, [words(request.text) for request in requests]
        rows = [row for row, pool in enumerate(pools) for _ in pool]
        texts = [words(text) for pool in pools for text in pool]
        scores = self.classifier.score_words(texts)
        ids = [self.fluency.vocabulary.encode_words(text) for text in texts]
        log_probs = self.fluency.log_probs(ids, scores)
        matches = self.coherence.logits(
            list(map(self.coherence.vocabulary.encode_words, posts)), ids, rows
        )
        merits = []
        for i, row in enumerate(rows):
            target = requests[row].target
            merits.append(
                config.relevance * matches[i]
                + config.fluency * log_probs[i] / (len(ids[i]) + 1)
                - config.closeness * (0 if target is None else abs(scores[i] - target))
                - config.echo * echoes(posts[row], texts[i])
                - 1000 * bool(self.blocklist.hits(texts[i]))
            )
        return merits
