"""A GRU language model."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from senti_ray.models.batching import in_batches
from senti_ray.models.layers import (
    GRU,
    SENTIMENT_FEATURES,
    RecurrentShape,
    WordSoftmax,
    dropout,
    embedding_table,
    pad,
    sentiment_features,
    shift_right,
)
from senti_ray.models.model import Model
from senti_ray.models.quick_layers import Linear
from senti_ray.text.vocabulary import Vocabulary


class LanguageModelShape(RecurrentShape):
    conditioned: bool = False  # on the sentence's sentiment


class LanguageModel(Model):
    Shape = LanguageModelShape

    def __init__(self, shape: LanguageModelShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        self.embedding = embedding_table(len(vocabulary), shape.embedding)
        self.gru = GRU(shape.embedding, shape.hidden, shape.layers)
        self.project = nn.Linear(shape.hidden, shape.embedding)
        self.softmax = WordSoftmax(len(vocabulary), shape.embedding)
        if shape.conditioned:
            self.leaning = nn.Parameter(torch.zeros(SENTIMENT_FEATURES, 2 * shape.embedding))

    def quicken(self, linear: Linear) -> None:
        super().quicken(linear)
        self.softmax.quicken(linear, self.embedding.weight)

    def token_log_probs(self, ids: Tensor, sentiment: Tensor) -> Tensor:
        """[B, T], [B] -> log P of each token [B, T], zero at padding."""
        at_input: Tensor | float = 0.0
        at_output: Tensor | float = 0.0
        if self.shape.conditioned:
            at_input, at_output = (sentiment_features(sentiment) @ self.leaning)[:, None].chunk(
                2, -1
            )
        inputs = dropout(self.embedding(shift_right(ids)), self.shape.dropout, self.training)
        features = self.project(self.gru(inputs + at_input)[0]) + at_output
        return self.softmax.token_log_probs(features, self.embedding.weight, ids)

    @torch.no_grad()
    def log_probs(
        self, sentences: Sequence[list[int]], sentiments: Sequence[float] | None = None
    ) -> list[float]:
        """log P of each whole sentence, EOS included."""

        def of_batch(rows: list[tuple[list[int], float]]) -> list[float]:
            ids, given = zip(*rows, strict=True)
            sentiment = torch.tensor(given, device=self.device)
            return self.token_log_probs(pad(ids, self.device), sentiment).sum(1).tolist()

        rows = list(zip(sentences, sentiments or [math.nan] * len(sentences), strict=True))
        return in_batches(of_batch, rows, lambda row: len(row[0]))
