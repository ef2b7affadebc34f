"""Training of the language models: the LM judge, and the one that ranks candidates."""

import numpy as np
import pyarrow as pa
import torch

from senti_ray.data.batches import Batches, Rows, Sequences, balancing_weights
from senti_ray.data.corpus import sample, select
from senti_ray.data.sentences import sentences
from senti_ray.models.layers import PaperForm, RecurrentShape
from senti_ray.models.lm import LanguageModel, LanguageModelShape
from senti_ray.train.job import Job
from senti_ray.train.recipe import VALIDATION_ROWS, Loss, Recipe, Verdict
from senti_ray.train.recipes.lengths import LengthLimit
from senti_ray.train.schedule import Schedule


class LanguageModelConfig(Schedule, PaperForm, RecurrentShape, LengthLimit):
    pass


class LanguageModelRecipe(Recipe):
    model: LanguageModel

    def __init__(
        self,
        job: Job[LanguageModelConfig],
        texts: pa.Table,
        device: torch.device,
        conditioned: bool,
    ) -> None:
        sizes = job.config.model_dump(include=set(LanguageModelShape.model_fields))
        shape = LanguageModelShape(**sizes, conditioned=conditioned)
        self.model, self.device = LanguageModel(shape, job.corpus().vocabulary), device
        texts = job.config.short_enough(texts, job.stage, "ids")
        train = select(texts, split="train")
        self.train, self.scores = Sequences(train["ids"]), train["score"].to_numpy()
        self.valid = sample(select(texts, split="valid"), VALIDATION_ROWS).to_pydict()
        weights = balancing_weights((self.scores * 4.99).astype(np.int64), 0.5)
        self.batches = Batches(self.train.lengths, job.config.batch_size, job.seed, weights)
        self.mean_tokens = float(self.train.lengths.mean()) + 1

    def loss(self, rows: Rows, step: int) -> Loss:
        sentiment = torch.from_numpy(self.scores[rows]).to(self.device)
        log_probs = self.model.token_log_probs(self.train.padded(rows, self.device), sentiment)
        return -log_probs.sum(1).mean() / self.mean_tokens, {}

    def validate(self) -> Verdict:
        log_probs = self.model.log_probs(self.valid["ids"], self.valid["score"])
        nll = -sum(log_probs) / sum(len(ids) + 1 for ids in self.valid["ids"])
        return Verdict(-nll, {"nll": nll})


def judge(job: Job[LanguageModelConfig], device: torch.device) -> Recipe:
    pairs = job.corpus().pairs_for("judge")
    unscored = np.zeros(len(pairs), np.float32)
    texts = pa.table({"ids": pairs["response_ids"], "split": pairs["split"], "score": unscored})
    return LanguageModelRecipe(job, texts, device, conditioned=False)


def fluency(job: Job[LanguageModelConfig], device: torch.device) -> Recipe:
    """P(text | sentiment). Unlike a classifier, it prefers "it is bad" to "not good bad"."""
    texts = sentences(job.corpus(), job.inputs["scores"], fold="reward")
    return LanguageModelRecipe(job, texts, device, conditioned=True)
