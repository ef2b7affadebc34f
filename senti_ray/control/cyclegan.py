"""Rewriting by CycleGAN's translators."""

import torch

from senti_ray.control.contest import Contest
from senti_ray.control.methods import MIDDLE
from senti_ray.control.parts import Parts
from senti_ray.control.rewriter import Rewriter
from senti_ray.models.cyclegan import CycleGan
from senti_ray.models.layers import pad

ROUNDS = 3


class CycleGanRewriter(Rewriter):
    def __init__(self, parts: Parts, stage: str, *_: str) -> None:
        self.model = CycleGan.load(parts.artifacts[stage], parts.device)
        super().__init__(parts, self.model.vocabulary, self.model.shape.max_tokens)

    def aim(self, target: float) -> float | None:
        return None if MIDDLE[0] <= target <= MIDDLE[1] else float(target > 0.5)

    @torch.no_grad()
    def search(self, contest: Contest) -> None:
        """Translate each draft, and translate the best result again while that helps."""
        model = self.model
        for positive in (False, True):
            rows = [row for row in contest.unsettled() if contest.goals[row].target == positive]
            for _ in range(ROUNDS):
                if not rows:
                    break
                sources = [contest.best[row].ids for row in rows]
                proposals = model.towards(positive).proposals(
                    model.read(pad(sources, model.device)), model.table
                )
                contest.offer(
                    (row, ids) for row, own in zip(rows, proposals, strict=True) for ids in own
                )
                rows = [
                    row
                    for row, source in zip(rows, sources, strict=True)
                    if contest.best[row].ids != source and not contest.is_settled(row)
                ]
