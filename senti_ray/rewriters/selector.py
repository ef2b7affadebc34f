"""Which edit of each draft is kept, out of all that a rewriter's search offers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from senti_ray.models.classifier import Classifier
from senti_ray.models.lm import LanguageModel
from senti_ray.rewriters.edit import adds_blocked
from senti_ray.safety.guard import Guard
from senti_ray.text.alignment import align
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.draft import Draft
from senti_ray.text.tokens import is_word
from senti_ray.text.vocabulary import UNK

# An edit's merit is counted in logits of sentiment. These are the prices of all else in that unit.
EDIT_COST = 1.7  # for each word changed
FLUENCY_WEIGHT = 0.3  # for each nat of log-probability
TOKEN_CREDIT = 3.0  # nats; without it, deleting any word would look fluent
MAX_DROPPED = 0.5  # share of the draft's words
MIN_MOVE = 0.05  # of the score, towards the target
NEAR = 0.3  # logits
POLE = 5.0  # the logit that stands for an end of the scale
FINALISTS = 10  # of each offer for a draft, so many go on to the costly checks


def _logit(score: float) -> float:
    return math.log(score / (1 - score))


def _grams(ids: list[int]) -> set[int | tuple[int, ...]]:
    return {*ids, *pairwise(ids), *zip(ids, ids[1:], ids[2:], strict=False)}


def disturbance(draft: list[int], edit: list[int]) -> float:
    """About the number of words changed, but less for changes that lie together or at an end."""
    return len(_grams(draft) ^ _grams(edit)) / 12


def stutters(ids: list[int]) -> int:
    return sum(a == b for a, b in pairwise(ids))


@dataclass(frozen=True)
class Candidate:
    row: int
    ids: list[int]
    logit: float
    merit: float
    text: str = ""  # written out only once it is a finalist

    @property
    def score(self) -> float:
        return 0.5 * (1 + math.tanh(self.logit / 2))


@dataclass(frozen=True)
class Goal:
    draft: Draft
    target: float
    guard: Guard | None

    def within_the_guard(self, ids: list[int]) -> list[int]:
        """Only an edit's changes to opinion words, since its filler would have it refused whole."""
        if not self.guard:
            return ids
        own, tokens, kept = self.draft.ids, self.draft.vocabulary.tokens, list(self.draft.ids)
        for old, new in align(own, ids):
            if new is not None and (old is None or own[old] != ids[new]):
                # A translator may put the word that it chose beside the one that it should replace.
                near = new if old is None else old
                for place in sorted(range(len(own)), key=lambda place: abs(place - near)):
                    if kept[place] == own[place] and self.guard.fits(
                        self.draft.spans[place], tokens[ids[new]]
                    ):
                        kept[place] = ids[new]
                        break
        return kept


class EditSelector:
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
        drafts = self._scored([(row, goal.draft.ids) for row, goal in enumerate(goals)])
        self.originals = self._with_fluency(
            [replace(candidate, text=goals[candidate.row].draft.text) for candidate in drafts]
        )
        self.best = list(self.originals)

    def is_settled(self, row: int) -> bool:
        """Whether the best so far is near the target, or has gone past it."""
        best, aim = self.best[row].logit, self._aim(row)
        return self._miss(row, best) <= NEAR or (aim - best) * (aim - self.originals[row].logit) < 0

    def open_to_edits(self) -> list[int]:
        return [
            row for row, goal in enumerate(self.goals) if not goal.guard or goal.guard.has_opinion
        ]

    def unsettled(self) -> list[int]:
        return [row for row in self.open_to_edits() if not self.is_settled(row)]

    def offer(self, edits: Iterable[tuple[int, list[int]]]) -> None:
        """Consider edits, each a row and its new token ids."""
        fresh = []
        for row, offered in edits:
            ids = self.goals[row].within_the_guard(offered)
            own = self.goals[row].draft.ids
            sound = ids.count(UNK) == own.count(UNK) and stutters(ids) <= stutters(own)
            if sound and (row, tuple(ids)) not in self._seen:
                self._seen.add((row, tuple(ids)))
                fresh.append((row, ids))
        finalists, places = [], [FINALISTS] * len(self.goals)
        for candidate in sorted(self._scored(fresh), key=lambda candidate: -candidate.merit):
            if places[candidate.row] and (
                text := self._admit(self.goals[candidate.row], candidate.ids)
            ):
                places[candidate.row] -= 1
                finalists.append(replace(candidate, text=text))
        for candidate in self._with_fluency(finalists):
            if candidate.merit > self.best[candidate.row].merit:
                self.best[candidate.row] = candidate

    def chosen(self) -> list[str]:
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

    def _admit(self, goal: Goal, ids: list[int], max_dropped: float = MAX_DROPPED) -> str | None:
        """The edit's text, if it may stand."""
        draft = goal.draft
        links = align(draft.ids, ids)
        kept = {a for a, b in links if a is not None and b is not None and draft.ids[a] == ids[b]}
        if ids.count(UNK) != sum(draft.ids[i] == UNK for i in kept):
            return None
        own_words = {i for i, piece in enumerate(draft.pieces) if is_word(piece)}
        if len(own_words - kept) > max(1, max_dropped * len(own_words)):
            return None
        text = draft.patched(ids, links)
        if not is_word(text) or (goal.guard and not goal.guard.allows(text)):
            return None
        return None if adds_blocked(self._blocklist, draft.text, text) else text

    def _scored(self, edits: Sequence[tuple[int, list[int]]]) -> list[Candidate]:
        """With all of their merit but fluency."""
        texts = [self.goals[row].draft.words_of(ids) for row, ids in edits]
        return [
            Candidate(
                row,
                ids,
                logit,
                -EDIT_COST * disturbance(self.goals[row].draft.ids, ids) - self._miss(row, logit),
            )
            for (row, ids), logit in zip(
                edits, self._classifier.logits(texts).tolist(), strict=True
            )
        ]

    def _with_fluency(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        encoded = [self._fluency.vocabulary.encode(candidate.text) for candidate in candidates]
        log_probs = self._fluency.log_probs(encoded, [self.goals[e.row].target for e in candidates])
        return [
            replace(
                candidate,
                merit=candidate.merit + FLUENCY_WEIGHT * (log_prob + TOKEN_CREDIT * len(ids)),
            )
            for candidate, ids, log_prob in zip(candidates, encoded, log_probs, strict=True)
        ]


class LatestEdit(EditSelector):
    """As published: each edit replaces the one before, for better or worse.

    Only the block list, the guard and an output with no word in it bring the draft back.
    """

    def offer(self, edits: Iterable[tuple[int, list[int]]]) -> None:
        written = {}
        for row, offered in dict(edits).items():
            goal = self.goals[row]
            own, ids = goal.draft.ids, goal.within_the_guard(offered)
            # An unknown word can be written only where the draft shows which it is.
            ids = [
                ids[new]
                for old, new in align(own, ids)
                if new is not None and (ids[new] != UNK or (old is not None and own[old] == UNK))
            ]
            self.best[row] = self.originals[row]
            if ids != own and (text := self._admit(goal, ids, max_dropped=1)):
                written[row] = ids, text
        for candidate in self._scored([(row, ids) for row, (ids, _) in written.items()]):
            self.best[candidate.row] = replace(candidate, text=written[candidate.row][1])

    def chosen(self) -> list[str]:
        return [best.text for best in self.best]
