"""Keep the best edit of each draft, out of all that a rewriter's search offers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from senti_ray.control.guard import Guard
from senti_ray.models.classifier import Classifier
from senti_ray.models.lm import LanguageModel
from senti_ray.text.alignment import align
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.draft import Draft
from senti_ray.text.tokens import is_word, words
from senti_ray.text.vocabulary import UNK

# An edit's merit is counted in logits of sentiment. These are the prices of all else in that unit.
EDIT_COST = 1.7  # for each word changed
FLUENCY_WEIGHT = 0.3  # for each nat of log-probability
TOKEN_CREDIT = 3.0  # nats; without it, deleting any word would look fluent
MAX_DROPPED = 0.5  # share of the draft's words
MIN_MOVE = 0.05  # of the score, towards the target
NEAR = 0.3  # logits
POLE = 5.0  # the logit that stands for an end of the scale


def _logit(score: float) -> float:
    return math.log(score / (1 - score))


def disturbance(draft: list[int], edit: list[int]) -> float:
    """About the number of words changed, but less for changes that lie together or at an end."""
    before, after = (
        {tuple(ids[i : i + n]) for n in (1, 2, 3) for i in range(len(ids) - n + 1)}
        for ids in (draft, edit)
    )
    return len(before ^ after) / 12


@dataclass(frozen=True)
class Entry:
    ids: list[int]
    text: str
    logit: float
    merit: float

    @property
    def score(self) -> float:
        return 0.5 * (1 + math.tanh(self.logit / 2))


@dataclass(frozen=True)
class Goal:
    draft: Draft
    target: float
    guard: Guard | None


class Contest:
    def __init__(
        self,
        goals: Sequence[Goal],
        classifier: Classifier,
        fluency: LanguageModel,
        blocklist: Blocklist,
    ) -> None:
        self.goals, self._classifier, self._fluency = goals, classifier, fluency
        self._blocklist = blocklist
        self._seen = {(row, tuple(goal.draft.ids)) for row, goal in enumerate(goals)}
        drafts = [(row, goal.draft.ids, goal.draft.text, 0) for row, goal in enumerate(goals)]
        self.originals = self._rate(drafts)
        self.best = list(self.originals)

    def is_settled(self, row: int) -> bool:
        """Whether the best so far is near the target, or has gone past it."""
        best, aim = self.best[row].logit, self._aim(row)
        return self._miss(row, best) <= NEAR or (aim - best) * (aim - self.originals[row].logit) < 0

    def unsettled(self) -> list[int]:
        return [row for row in range(len(self.goals)) if not self.is_settled(row)]

    def offer(self, edits: Iterable[tuple[int, list[int]]]) -> None:
        """Consider edits, each a row and its new token ids."""
        admitted = []
        for row, ids in edits:
            if (row, tuple(ids)) not in self._seen:
                self._seen.add((row, tuple(ids)))
                if found := self._admit(self.goals[row], ids):
                    admitted.append((row, ids, *found))
        for (row, *_), entry in zip(admitted, self._rate(admitted), strict=True):
            if entry.merit > self.best[row].merit:
                self.best[row] = entry

    def winners(self) -> list[str]:
        """The best edit of each draft, or the draft if even that has hardly moved the score."""
        return [
            best.text
            if abs(original.score - goal.target) - abs(best.score - goal.target) >= MIN_MOVE
            else original.text
            for goal, original, best in zip(self.goals, self.originals, self.best, strict=True)
        ]

    def _aim(self, row: int) -> float:
        target = self.goals[row].target
        return math.copysign(POLE, target - 0.5) if self._at_pole(row) else _logit(target)

    def _at_pole(self, row: int) -> bool:
        return abs(self.goals[row].target - 0.5) > 0.44

    def _miss(self, row: int, logit: float) -> float:
        """In logits. Nothing lies beyond a pole, so there going further is no miss."""
        aim = self._aim(row)
        return max(0.0, POLE - logit * aim / POLE) if self._at_pole(row) else abs(aim - logit)

    def _admit(self, goal: Goal, ids: list[int]) -> tuple[str, float] | None:
        """The edit's text and its disturbance, if it may stand."""
        draft = goal.draft
        links = align(draft.ids, ids)
        kept = {a for a, b in links if a is not None and b is not None and draft.ids[a] == ids[b]}
        if not ids.count(UNK) == draft.ids.count(UNK) == sum(draft.ids[i] == UNK for i in kept):
            return None
        own_words = {i for i, piece in enumerate(draft.pieces) if is_word(piece)}
        if len(own_words - kept) > max(1, MAX_DROPPED * len(own_words)):
            return None
        text = draft.patched(ids, links)
        if not is_word(text) or (goal.guard and not goal.guard.allows(text, kept)):
            return None
        # The user's own words may stay, whatever they are.
        new = words(text)
        if hits := self._blocklist.hits(new):
            old = words(draft.text)
            if {new[i] for i in hits} - {old[i] for i in self._blocklist.hits(old)}:
                return None
        return text, disturbance(draft.ids, ids)

    def _rate(self, edits: Sequence[tuple[int, list[int], str, float]]) -> list[Entry]:
        texts = [words(text) for _, _, text, _ in edits]
        logits = self._classifier.logits(texts).tolist()
        encoded = [self._fluency.vocabulary.encode_words(text) for text in texts]
        log_probs = self._fluency.log_probs(encoded, [self.goals[row].target for row, *_ in edits])
        entries = []
        for (row, ids, text, changes), logit, tokens, log_prob in zip(
            edits, logits, encoded, log_probs, strict=True
        ):
            miss = self._miss(row, logit)
            fluency = log_prob + TOKEN_CREDIT * len(tokens)
            merit = FLUENCY_WEIGHT * fluency - EDIT_COST * changes - miss
            entries.append(Entry(ids, text, logit, merit))
        return entries
