"""Rewriting by CycleGAN's translators."""

import torch

from senti_ray.dials.tone import MIDDLE
from senti_ray.models.cache import ModelCache
from senti_ray.models.cyclegan import CycleGan
from senti_ray.models.layers import pad, unpad
from senti_ray.rewriters.selector import EditSelector
from senti_ray.rewriters.word_rewriter import WordRewriter

ROUNDS = 3


class CycleGanRewriter(WordRewriter):
    def __init__(self, cache: ModelCache, stage: str, *_: str) -> None:
        self.model = CycleGan.load(cache.artifacts[stage], cache.device)
        super().__init__(cache, self.model.vocabulary, self.model.shape.max_tokens)

    @property
    def single_output(self) -> bool:
        return bool(self.model.shape.single_output)

    def aim(self, target: float) -> float | None:
        return None if MIDDLE[0] <= target <= MIDDLE[1] else float(target > 0.5)

    @torch.no_grad()
    def search(self, selector: EditSelector) -> None:
        for positive in (False, True):
            (self._translate_once if self.single_output else self._refine)(selector, positive)

    def _translate_once(self, selector: EditSelector, positive: bool) -> None:
        """Every draft, even one that is at its pole already."""
        model, goals = self.model, selector.goals
        if rows := [row for row in selector.open_to_edits() if goals[row].target == positive]:
            drafts = model.read(pad([goals[row].draft.ids for row in rows], model.device))
            written = model.towards(positive).translate(drafts, model.table).ids
            selector.offer(zip(rows, unpad(written), strict=True))

    def _refine(self, selector: EditSelector, positive: bool) -> None:
        """Translate each draft, and translate the best result again while that helps."""
        model = self.model
        rows = [row for row in selector.unsettled() if selector.goals[row].target == positive]
        for _ in range(ROUNDS):
            if not rows:
                break
            sources = [selector.best[row].ids for row in rows]
            proposals = model.towards(positive).proposals(
                model.read(pad(sources, model.device)), model.table
            )
            selector.offer(
                (row, ids) for row, own in zip(rows, proposals, strict=True) for ids in own
            )
            rows = [
                row
                for row, source in zip(rows, sources, strict=True)
                if selector.best[row].ids != source and not selector.is_settled(row)
            ]
