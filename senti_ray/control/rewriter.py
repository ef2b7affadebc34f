"""What both rewriters share: cutting a text into drafts, and putting the best edits back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from senti_ray.control.contest import Contest, Goal
from senti_ray.control.guard import Guard
from senti_ray.control.parts import Edit, Parts
from senti_ray.models.batching import in_batches
from senti_ray.models.lm import LanguageModel
from senti_ray.text.draft import Draft
from senti_ray.text.sentences import Span, editable_spans
from senti_ray.text.vocabulary import Vocabulary


class Rewriter(ABC):
    def __init__(self, parts: Parts, vocabulary: Vocabulary, max_tokens: int) -> None:
        self.vocabulary, self.max_tokens = vocabulary, max_tokens
        self.classifier = parts.classifier
        self.blocklist = parts.blocklist
        self.fluency = parts.model("fluency", LanguageModel)

    @abstractmethod
    def search(self, contest: Contest) -> None:
        """Offer edits of the contest's drafts."""

    def aim(self, target: float) -> float | None:
        """The score to edit towards, or None to leave the text alone."""
        return target

    def rewrite(self, edits: Sequence[Edit]) -> list[str]:
        """Each edit's new text, or its draft when no edit brings that nearer the target."""
        places = [self._spans(edit) for edit in edits]
        goals = [
            self._goal(edit, span) for edit, own in zip(edits, places, strict=True) for span in own
        ]
        winners = iter(
            in_batches(self._winners, goals, lambda goal: len(goal.draft.ids), max_rows=64)
        )
        texts = []
        for edit, own in zip(edits, places, strict=True):
            pieces, done = [], 0
            for start, end in own:
                pieces += [edit.draft[done:start], next(winners)]
                done = end
            texts.append("".join([*pieces, edit.draft[done:]]))
        # Each sentence has moved, but it is the score of the whole that the user is shown.
        before, after = self.classifier.score(e.draft for e in edits), self.classifier.score(texts)
        return [
            text if (new - old) * (edit.target - old) > 0 else edit.draft
            for edit, text, old, new in zip(edits, texts, before, after, strict=True)
        ]

    def _spans(self, edit: Edit) -> list[Span]:
        if self.aim(edit.target) is None:
            return []
        if edit.whole and len(self.vocabulary.encode(edit.draft)) <= self.max_tokens:
            return [(0, len(edit.draft))]
        return editable_spans(edit.draft, self.max_tokens, skip_code=edit.guard)

    def _goal(self, edit: Edit, span: Span) -> Goal:
        draft = Draft.of(edit.draft[slice(*span)], self.vocabulary)
        aim = self.aim(edit.target)
        assert aim is not None
        return Goal(draft, aim, Guard(draft, self.classifier.polarity) if edit.guard else None)

    def _winners(self, goals: list[Goal]) -> list[str]:
        contest = Contest(goals, self.classifier, self.fluency, self.blocklist)
        self.search(contest)
        return contest.winners()
