"""Training of the sentiment classifiers: the one that steers, and the SCL judge."""

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

from senti_ray.data.batches import Batches, Rows, balancing_weights
from senti_ray.data.corpus import sample, select, word_lists
from senti_ray.errors import SentiRayError
from senti_ray.evaluate.metrics import polar_quality
from senti_ray.models.classifier import Classifier, ClassifierShape, gram_vocabulary
from senti_ray.store import Json
from senti_ray.train.job import Job
from senti_ray.train.recipe import Loss, Recipe, Verdict
from senti_ray.train.recipes.lengths import LengthLimit
from senti_ray.train.schedule import Schedule

_VALIDATION_ROWS = 5000


class ClassifierConfig(Schedule, ClassifierShape, LengthLimit):
    grams: PositiveInt = 60_000
    balance: float = Field(0.5, ge=0, le=1)  # 1 draws negative, neutral and positive equally
    adversarial: float = Field(0.05, ge=0)  # size of the worst-case nudge, relative to the input


class SteeringConfig(ClassifierConfig):
    # For noisy labels: train once, keep this share of the rows, the most confident, and train anew.
    refine: float | None = Field(None, gt=0, lt=1)


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of the logits that gives the lowest cross-entropy."""
    choices = torch.logspace(-0.6, 0.6, 121)
    losses = [F.binary_cross_entropy_with_logits(logits / t, labels) for t in choices]
    return float(choices[torch.stack(losses).argmin()])


class ClassifierRecipe(Recipe):
    model: Classifier

    def __init__(self, job: Job[ClassifierConfig], train: pa.Table, valid: pa.Table) -> None:
        config = job.config
        if not len(train) or not len(valid):
            raise SentiRayError(f"too little data for {job.stage}; give more --sentiment-data")
        valid = sample(valid, _VALIDATION_ROWS)
        self.texts, self.labels = word_lists(train, "words"), train["label"].to_numpy()
        self.valid_texts = word_lists(valid, "words")
        self.valid_labels = torch.tensor(valid["label"].to_numpy())
        self.corpus = job.inputs["corpus"].summary
        language = self.corpus["language"]
        spelt = not config.paper_form
        grams = gram_vocabulary(self.texts, language, config.unit, config.grams, spelt=spelt)
        self.model = Classifier(config, grams)
        self.adversarial = config.adversarial
        classes = np.sign(self.labels - 0.5).astype(np.int64) + 1
        sizes = np.array([len(text) for text in self.texts])
        weights = balancing_weights(classes, config.balance)
        self.batches = Batches(sizes, config.batch_size, job.seed, weights)

    def loss(self, rows: Rows, step: int) -> Loss:
        vectors, mask = self.model.embed([self.texts[row] for row in rows])
        labels = torch.from_numpy(self.labels[rows]).to(mask.device)
        if self.adversarial:
            vectors = vectors + self._worst_nudge(vectors.detach() * mask[..., None], mask, labels)
        return F.binary_cross_entropy_with_logits(self.model(vectors, mask), labels), {}

    def validate(self) -> Verdict:
        logits, labels = self.model.logits(self.valid_texts), self.valid_labels
        calibrated = logits / fit_temperature(logits, labels)
        loss = F.binary_cross_entropy_with_logits(calibrated, labels).item()
        quality = polar_quality(logits.sigmoid().tolist(), labels.tolist())
        chance = "no better than chance" if quality.get("auc", 1) < 0.55 else None
        return Verdict(-loss, {"loss": loss} | quality, chance)

    def finish(self) -> Json:
        temperature = 1.0
        if not self.model.shape.paper_form:
            temperature = fit_temperature(self.model.logits(self.valid_texts), self.valid_labels)
        self.model.temperature.fill_(temperature)
        trained_on = {key: self.corpus.get(key) for key in ("language", "synthetic", "mixed")}
        return trained_on | {"temperature": temperature, "rows": len(self.texts)}

    def _worst_nudge(self, vectors: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """The small change of the embeddings that most raises the loss."""
        logits = self.model(vectors.requires_grad_(), mask)
        (gradient,) = torch.autograd.grad(
            F.binary_cross_entropy_with_logits(logits, labels), vectors
        )
        size = self.adversarial * vectors.detach().flatten(1).norm(dim=1, keepdim=True)
        return (F.normalize(gradient.flatten(1)) * size).view_as(vectors)


def most_confident(rows: pa.Table, scores: list[float], share: float) -> pa.Table:
    """That share of the polar rows, those scored furthest from 0.5, and every neutral row."""
    confidence = np.abs(np.array(scores) - 0.5)
    neutral = rows["label"].to_numpy() == 0.5
    return rows.filter(neutral | (confidence >= np.quantile(confidence[~neutral], 1 - share)))


def classifier(job: Job[ClassifierConfig], device: torch.device, fold: str) -> Recipe:
    rows = select(job.corpus().labelled, fold=fold)
    if job.config.paper_form:
        rows = rows.filter(rows["label"].to_numpy() != 0.5)
    rows = job.config.short_enough(rows, job.stage, "words")
    train = select(rows, split="train")
    if isinstance(job.config, SteeringConfig) and job.config.refine:
        first = Classifier.load(job.inputs["unrefined_classifier"], device)
        train = most_confident(
            train, first.score_words(word_lists(train, "words")), job.config.refine
        )
    return ClassifierRecipe(job, train, select(rows, split="valid"))
