"""Training of the COH2 models: real pairs against replies shuffled within the batch."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from senti_ray.data.batches import Batches, Rows
from senti_ray.data.corpus import sample, select
from senti_ray.evaluate.metrics import auc
from senti_ray.models.pair import PairModel, PairShape
from senti_ray.train.job import Job
from senti_ray.train.recipe import VALIDATION_ROWS, Loss, Recipe, Verdict
from senti_ray.train.recipes.lengths import LengthLimit
from senti_ray.train.recipes.seq2seq import Pairs
from senti_ray.train.schedule import Schedule


class PairConfig(Schedule, PairShape, LengthLimit):
    contrast: float = 1.0  # weight of a softmax over every reply in the batch; the paper has none


def repeats(posts: Tensor, replies: Tensor) -> Tensor:
    """[B, B]: rows that share a post or a reply, and so cannot be each other's negatives."""
    return (posts[:, None] == posts).all(-1) | (replies[:, None] == replies).all(-1)


class PairRecipe(Recipe):
    model: PairModel

    def __init__(self, job: Job[PairConfig], device: torch.device, fold: str) -> None:
        corpus = job.corpus()
        pairs = job.config.short_enough(
            corpus.pairs_for(fold), job.stage, "post_ids", "response_ids"
        )
        self.model, self.contrast = PairModel(job.config, corpus.vocabulary), job.config.contrast
        self.train = Pairs(select(pairs, split="train"), device)
        self.valid = Pairs(sample(select(pairs, split="valid"), VALIDATION_ROWS), device)
        # Bucketed by post alone, so that a negative's length is as random as it is in use.
        self.batches = Batches(self.train.posts.lengths, job.config.batch_size, job.seed)

    def loss(self, rows: Rows, step: int) -> Loss:
        posts, replies, _ = self.train[rows]
        u, v = self.model.encode(posts, replies)
        repeated = repeats(posts, replies)
        own = torch.arange(len(rows), device=posts.device)
        usable = ~repeated[own, own.roll(1)]
        real, fake = self.model.match(u, v), self.model.match(u, v.roll(1, 0))
        binary = ((F.softplus(-real) + F.softplus(fake)) * usable).mean() / 2
        scores = (u @ v.T).float() * self.model.SHARPNESS
        contrast = F.cross_entropy(scores.masked_fill(repeated.fill_diagonal_(False), -1e4), own)
        return binary + self.contrast * contrast, {"binary": binary.item()}

    def validate(self) -> Verdict:
        posts, replies, _ = self.valid[np.arange(len(self.valid))]
        u, v = self.model.encode(posts, replies)
        logits = torch.cat([self.model.match(u, v), self.model.match(u, v.roll(1, 0))])
        area = auc(logits.tolist(), [True] * len(u) + [False] * len(u))
        chance = "cannot tell real pairs from shuffled ones" if area < 0.6 else None
        return Verdict(area, {"auc": area}, chance)
