"""Training of the VRAE, with KL annealing, free bits and word dropout."""

from statistics import fmean

import numpy as np
import pyarrow.compute as pc
import torch
from pydantic import Field

from senti_ray.data.batches import Batches, Rows, Sequences, balancing_weights
from senti_ray.data.corpus import sample, select
from senti_ray.data.pseudo_pairs import Spoiler
from senti_ray.data.sentences import sentences
from senti_ray.data.vectors import load_vectors
from senti_ray.models.decoding import Decoding, decode
from senti_ray.models.layers import pad, shift_right, unpad
from senti_ray.models.vrae import Vrae, VraeShape, kl_per_dimension
from senti_ray.text.alignment import words_kept
from senti_ray.text.vocabulary import BOS, PAD, UNK
from senti_ray.train.job import Job
from senti_ray.train.recipe import Loss, Recipe, Verdict
from senti_ray.train.schedule import Schedule

_VALIDATION_ROWS = 500


class VraeConfig(Schedule, VraeShape):
    kl_weight: float = Field(0.01, ge=0)
    kl_annealing: bool = True
    kl_floor: float = Field(0.25, ge=0)  # free nats in each dimension
    word_dropout: float = Field(0.2, ge=0, lt=1)
    # Share of polar sentences that the encoder reads spoilt, which gives the axis its meaning.
    spoil: float = Field(0.6, ge=0, le=1)

    def kl_weight_at(self, step: int) -> float:
        """Zero for the first fifth of training, then rising until three fifths."""
        ramp = min(1.0, max(0.0, step / self.steps - 0.2) / 0.4)
        return self.kl_weight * (ramp if self.kl_annealing else 1)


class VraeRecipe(Recipe):
    model: Vrae

    def __init__(self, job: Job[VraeConfig], device: torch.device) -> None:
        corpus, config = job.corpus(), job.config
        self.config, self.device, self.seed = config, device, job.seed
        self.model = Vrae(config, corpus.vocabulary)
        texts = sentences(corpus, job.inputs["scores"])
        texts = texts.filter(pc.less_equal(pc.list_value_length(texts["ids"]), config.max_tokens))
        train = select(texts, split="train")
        self.valid = sample(select(texts, split="valid"), _VALIDATION_ROWS)
        self.train, self.scores = Sequences(train["ids"]), train["score"].to_numpy()
        self.signs = (self.scores > 0.75).astype(np.int64) - (self.scores < 0.25)
        self.spoiler = None
        if config.sentiment_axis:
            self.spoiler = Spoiler(train, corpus.vocabulary, load_vectors(job.inputs["vectors"]))
        weights = balancing_weights(self.signs + 1, 0.75) if self.spoiler else None
        self.batches = Batches(self.train.lengths, config.batch_size, job.seed, weights)
        self.mean_tokens = float(self.train.lengths.mean()) + 1

    def loss(self, rows: Rows, step: int) -> Loss:
        targets = self.train.padded(rows, self.device)
        mean, log_variance = self.model.encode(self._encoder_inputs(rows, step))
        z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        inputs = shift_right(targets)
        dropped = torch.rand(inputs.shape, device=self.device) < self.config.word_dropout
        inputs = inputs.masked_fill(dropped & (inputs != BOS), UNK)
        axis = torch.from_numpy(2 * self.scores[rows] - 1).to(self.device)
        nll = -self.model.token_log_probs(z, axis, inputs, targets).sum(1).mean()
        kl = kl_per_dimension(mean, log_variance)
        loss = nll + self.config.kl_weight_at(step) * kl.clamp(min=self.config.kl_floor).sum()
        return loss / self.mean_tokens, {
            "nll": nll.item() / self.mean_tokens,
            "kl": kl.sum().item(),
        }

    def validate(self) -> Verdict:
        texts = self.valid["ids"].to_pylist()
        ids = pad(texts, self.device)
        axis = torch.from_numpy(2 * self.valid["score"].to_numpy() - 1).to(self.device)
        mean, log_variance = self.model.encode(ids)

        def nll(z: torch.Tensor) -> float:
            total = self.model.token_log_probs(z, axis, shift_right(ids), ids).sum()
            return float(-total / (ids != PAD).sum())

        # Free-running, since teacher forcing hides a dead latent.
        room = torch.zeros(len(ids), self.config.max_tokens + 1, device=self.device)
        greedy = Decoding(temperature=0, no_repeat=0)
        rebuilt = unpad(decode(*self.model.start(mean, axis), room, greedy, (PAD, BOS)))
        tokens = self.model.vocabulary.tokens
        spelt = ([[tokens[i] for i in row] for row in side] for side in (texts, rebuilt))
        metrics = {
            "words_rebuilt": fmean(map(words_kept, *spelt)),
            "nll": nll(mean),
            "nll_shuffled": nll(mean.roll(1, 0)),
            "kl": kl_per_dimension(mean, log_variance).sum().item(),
            "active": float((mean.var(0, correction=0) > 0.01).sum()),
        }
        dead = metrics["nll_shuffled"] < 1.05 * metrics["nll"]
        return Verdict(metrics["words_rebuilt"], metrics, "the latent is dead" if dead else None)

    def _encoder_inputs(self, rows: Rows, step: int) -> torch.Tensor:
        rng = np.random.default_rng([self.seed, step, rows[0]])
        texts = [self.train[row] for row in rows]
        for i, sign in enumerate(self.signs[rows]):
            if self.spoiler and sign and rng.random() < self.config.spoil:
                texts[i] = self.spoiler.spoil(texts[i], sign, rng)
        return pad(texts, self.device)
