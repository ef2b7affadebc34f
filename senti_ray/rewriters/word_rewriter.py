"""What the papers' rewriters share: cutting a text into drafts, and putting the best edits back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import torch

from senti_ray.models.batching import in_batches
from senti_ray.models.cache import ModelCache
from senti_ray.models.lm import LanguageModel
from senti_ray.rewriters.edit import Edit
from senti_ray.rewriters.selector import EditSelector, Goal, LatestEdit
from senti_ray.safety.cautions import without_cautions
from senti_ray.safety.guard import Guard
from senti_ray.text.code import without_code
from senti_ray.text.draft import Draft
from senti_ray.text.sentences import Span, editable_spans
from senti_ray.text.vocabulary import Vocabulary


class WordRewriter(ABC):
    def __init__(self, cache: ModelCache, vocabulary: Vocabulary, max_tokens: int) -> None:
        self.vocabulary, self.max_tokens = vocabulary, max_tokens
        self.classifier = cache.classifier
        self.blocklist = cache.blocklist
        self.fluency = cache.model("fluency", LanguageModel)

    @property
    @abstractmethod
    def single_output(self) -> bool:
        """Whether the search's last output is taken as it comes, as in the paper."""

    @abstractmethod
    def search(self, selector: EditSelector) -> None:
        """Offer edits of the selector's drafts."""

    def aim(self, target: float) -> float | None:
        """The score to edit towards, or None to leave the text alone."""
        return target

    @torch.inference_mode()
    def rewrite(self, edits: Sequence[Edit]) -> list[str]:
        """Each edit's new text. Where edits are weighed, its own if none is nearer the target."""
        places = [self._spans(edit) for edit in edits]
        goals = [goal for pair in zip(edits, places, strict=True) for goal in self._goals(*pair)]
        chosen = iter(
            in_batches(self._chosen, goals, lambda goal: len(goal.draft.ids), max_rows=64)
        )
        texts = []
        for edit, own in zip(edits, places, strict=True):
            pieces, done = [], 0
            for start, end in own:
                pieces += [edit.text[done:start], next(chosen)]
                done = end
            texts.append("".join([*pieces, edit.text[done:]]))
        if self.single_output:
            return texts
        # Each sentence has moved, but it is the score of the whole that the user is shown.
        before, after = self.classifier.score(e.text for e in edits), self.classifier.score(texts)
        return [
            text if (new - old) * (edit.tone.level - old) > 0 else edit.text
            for edit, text, old, new in zip(edits, texts, before, after, strict=True)
        ]

    def _spans(self, edit: Edit) -> list[Span]:
        if self.aim(edit.tone.level) is None:
            return []
        if edit.whole and len(self.vocabulary.encode(edit.text)) <= self.max_tokens:
            return [(0, len(edit.text))]
        text = without_cautions(without_code(edit.text)) if edit.guard else edit.text
        return editable_spans(text, self.max_tokens)

    def _goals(self, edit: Edit, spans: list[Span]) -> Iterator[Goal]:
        for start, end in spans:
            text, aim = edit.text[start:end], self.aim(edit.tone.level)
            assert aim is not None
            guard = Guard(text, self.classifier.polarity) if edit.guard else None
            yield Goal(Draft.of(text, self.vocabulary), aim, guard)

    def _chosen(self, goals: list[Goal]) -> list[str]:
        kind = LatestEdit if self.single_output else EditSelector
        selector = kind(goals, self.classifier, self.fluency, self.blocklist)
        self.search(selector)
        return selector.chosen()
