"""Training of CycleGAN: translators first learn to copy or restore, then meet WGAN-GP critics."""

from collections.abc import Iterable
from math import ceil
from statistics import fmean
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor, nn

from senti_ray.data.batches import Batches, Rows, Sequences
from senti_ray.data.corpus import sample, select
from senti_ray.data.pseudo_pairs import Spoiler
from senti_ray.data.sentences import sentences
from senti_ray.data.vectors import load_vectors
from senti_ray.errors import SentiRayError
from senti_ray.evaluate.metrics import commonest_share
from senti_ray.models.classifier import Classifier
from senti_ray.models.cyclegan import Critic, CycleGan, CycleGanShape, gradient_penalty
from senti_ray.models.layers import pad, unpad
from senti_ray.text.alignment import words_kept
from senti_ray.text.vocabulary import EOS
from senti_ray.train.job import Job
from senti_ray.train.recipe import Loss, Recipe, Unit, Verdict
from senti_ray.train.schedule import Schedule

_VALIDATION_ROWS = 250
_SIDES = (False, True)  # whether a side is the positive one; also its index


class CycleGanConfig(Schedule, CycleGanShape):
    """`steps` counts translator updates, whatever the ratio of `d_steps` to `g_steps`."""

    embedding: int = Field(128, exclude=True)  # follows the word vectors
    pretrain: float = Field(0.8, ge=0, lt=1)  # share of the steps before the critics join
    d_steps: PositiveInt = 1
    g_steps: PositiveInt = 1
    critic_hidden: PositiveInt = 64
    confidence: float = Field(0.8, gt=0.5, lt=1)
    adversarial_weight: NonNegativeFloat = 1.0
    cycle_weight: NonNegativeFloat = 2.0
    identity_weight: NonNegativeFloat = 0.0
    penalty_weight: NonNegativeFloat = 10.0
    # Share of sentences that are spoilt, to be restored; the rest are copied. The paper has 0.
    spoil: float = Field(0.85, ge=0, le=1)
    restore_weight: NonNegativeFloat = 1.0  # of that loss, once the critics have joined

    @model_validator(mode="after")
    def _embedding_is_not_set(self) -> Self:
        if "embedding" in self.model_fields_set:
            raise ValueError("takes its embedding size from the word vectors; set vectors.size")
        return self


class CycleGanRecipe(Recipe):
    model: CycleGan

    def __init__(self, job: Job[CycleGanConfig], device: torch.device) -> None:
        corpus, config = job.corpus(), job.config
        self.config, self.device, self.seed = config, device, job.seed
        self.pretraining_steps = int(config.steps * config.pretrain)
        self.pretraining = True
        vectors = load_vectors(job.inputs["vectors"])
        sizes = config.model_dump(include=set(CycleGanShape.model_fields))
        self.model = CycleGan(CycleGanShape(**sizes, embedding=vectors.shape[1]), corpus.vocabulary)
        self.model.set_vectors(torch.from_numpy(vectors))
        self.critics = [Critic(vectors.shape[1], config.critic_hidden) for _ in _SIDES]
        self.classifier = Classifier.load(job.inputs["classifier"], device)

        texts = sentences(corpus, job.inputs["scores"])
        self.spoiler = Spoiler(select(texts, split="train"), corpus.vocabulary, vectors)
        self.train = [Sequences(self._side(texts, "train", side)["ids"]) for side in _SIDES]
        self.valid = [
            sample(self._side(texts, "valid", side), _VALIDATION_ROWS)["ids"].to_pylist()
            for side in _SIDES
        ]
        # A row is a place in both sides' order of length, so real and fake are equally long.
        self.places = max(map(len, self.train))
        self.batches = Batches(np.arange(self.places), config.batch_size, job.seed)

    def units(self) -> dict[str, Unit]:
        return super().units() | {"critics": Unit(nn.ModuleList(self.critics), self.critic_loss)}

    def updates(self, step: int) -> Iterable[tuple[str, Rows]]:
        done, ratio = step - self.pretraining_steps, self.config.d_steps / self.config.g_steps
        self.pretraining = done < 0
        if not self.pretraining:
            for turn in range(ceil(done * ratio), ceil((done + 1) * ratio)):
                yield "critics", self.batches[self.config.steps + turn]
        yield "model", self.batches[step]

    def critic_loss(self, rows: Rows, step: int) -> Loss:
        """L_DP + L_DN"""
        model = self.model
        real = [model.read(ids) for ids in self._real(rows)]
        gaps, penalties = [], []
        for side in _SIDES:
            with torch.no_grad():
                translated = model.towards(side).translate(real[not side], model.table)
            true, fake = self._equally_long(real[side].vectors, translated.vectors)
            gaps.append(self.critics[side](true).mean() - self.critics[side](fake).mean())
            penalties.append(gradient_penalty(self.critics[side], true, fake))
        gap, penalty = gaps[0] + gaps[1], penalties[0] + penalties[1]
        metrics = {"wasserstein": gap.item(), "penalty": penalty.item()}
        return self.config.penalty_weight * penalty - gap, metrics

    def loss(self, rows: Rows, step: int) -> Loss:
        """L_GF. The cycle term is counted once."""
        config, model, real = self.config, self.model, self._real(rows)
        if step < self.pretraining_steps:
            return self._restoring(real, step, forced=step < self.pretraining_steps * 2 // 3), {}
        adversarial = cycle = identity = torch.zeros((), device=self.device)
        for side in _SIDES:
            there, back = model.towards(side), model.towards(not side)
            translated = there.translate(model.read(real[not side]), model.table)
            _, fake = self._equally_long(model.table[real[side]], translated.vectors)
            adversarial = adversarial - self.critics[side](fake).mean()
            cycle = cycle + back.loss(translated, real[not side], model.table, forced=False)
            if config.identity_weight:
                own = model.read(real[side])
                identity = identity + there.loss(own, real[side], model.table, forced=False)
        loss = config.adversarial_weight * adversarial + config.cycle_weight * cycle
        loss = loss + config.identity_weight * identity
        if config.spoil and config.restore_weight:
            loss = loss + config.restore_weight * self._restoring(real, step, forced=False)
        return loss, {"adversarial": adversarial.item(), "cycle": cycle.item()}

    def validate(self) -> Verdict:
        model, tokens = self.model, self.model.vocabulary.tokens
        sources: list[list[str]] = []
        outputs: list[list[str]] = []
        returns: list[list[str]] = []
        flipped: list[bool] = []
        for side in _SIDES:
            source = pad(self.valid[not side], self.device)
            there = model.towards(side).translate(model.read(source), model.table).ids
            back = model.towards(not side).translate(model.read(there), model.table).ids
            for texts, ids in ((sources, source), (outputs, there), (returns, back)):
                texts += [[tokens[i] for i in row] for row in unpad(ids)]
            scores = self.classifier.score_words(outputs[-len(source) :])
            flipped += [(score > 0.5) == side for score in scores]
        metrics = {
            "flipped": fmean(flipped),
            "words_kept": fmean(map(words_kept, sources, outputs)),
            "changed": fmean(a != b for a, b in zip(sources, outputs, strict=True)),
            "cycle_kept": fmean(map(words_kept, sources, returns)),
            "commonest": commonest_share(map(tuple, outputs)),
        }
        score = (metrics["flipped"] * metrics["words_kept"]) ** 0.5
        return Verdict(score, metrics, self._collapse(metrics))

    def _collapse(self, metrics: dict[str, float]) -> str | None:
        if self.pretraining:
            return "the critics have not joined yet"
        if metrics["changed"] < 0.05:
            return "the translators change nothing"
        if metrics["words_kept"] < 0.3:
            return "the translators change everything"
        return None

    def _side(self, texts: pa.Table, split: str, positive: bool) -> pa.Table:
        texts = select(texts, split=split)
        score, lengths = texts["score"].to_numpy(), pc.list_value_length(texts["ids"]).to_numpy()
        confident = (score if positive else 1 - score) >= self.config.confidence
        rows = np.flatnonzero(confident & (lengths <= self.config.max_tokens))
        if not len(rows):
            side = "positive" if positive else "negative"
            raise SentiRayError(
                f"too little data: cyclegan has no confidently {side} "
                f"{split} sentences; give more data, or lower cyclegan.confidence"
            )
        return texts.take(rows[np.argsort(lengths[rows], kind="stable")])

    def _real(self, rows: Rows) -> list[Tensor]:
        return [side.padded(rows * len(side) // self.places, self.device) for side in self.train]

    def _restoring(self, real: list[Tensor], step: int, *, forced: bool) -> Tensor:
        model, rng = self.model, np.random.default_rng([self.seed, step])
        losses = []
        for side in _SIDES:
            spoilt = [
                self.spoiler.spoil(ids, 2 * side - 1, rng)
                if rng.random() < self.config.spoil
                else ids
                for ids in unpad(real[side])
            ]
            source = model.read(pad(spoilt, self.device))
            losses.append(model.towards(side).loss(source, real[side], model.table, forced=forced))
        return losses[0] + losses[1]

    def _equally_long(self, *batches: Tensor) -> list[Tensor]:
        """Filled up with EOS, so that a critic needs no mask."""
        width, eos = max(batch.shape[1] for batch in batches), self.model.table[EOS]
        return [torch.cat([b, eos.expand(len(b), width - b.shape[1], -1)], 1) for b in batches]
