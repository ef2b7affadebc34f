"""A GRU language model."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from senti_ray.models.batching import in_batches
from senti_ray.models.layers import (
    GRU,
    SENTIMENT_FEATURES,
    PaperForm,
    RecurrentShape,
    dropout,
    embedding_table,
    pad,
    sentiment_features,
    shift_right,
    softmax_for,
)
from senti_ray.models.model import Model
from senti_ray.models.quick_layers import Linear
from senti_ray.text.vocabulary import Vocabulary


class LanguageModelShape(PaperForm, RecurrentShape):
    conditioned: bool = False  # on the sentence's sentiment


class LanguageModel(Model):
    Shape = LanguageModelShape

    def __init__(self, shape: LanguageModelShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        self.embedding = embedding_table(
            len(vocabulary), shape.embedding, input_only=shape.paper_form
        )
        self.gru = GRU(shape.embedding, shape.hidden, shape.layers)
        width = shape.hidden if shape.paper_form else shape.embedding
        self.project = nn.Identity() if shape.paper_form else nn.Linear(shape.hidden, width)
        self.softmax = softmax_for(shape, len(vocabulary), width)
        if shape.conditioned:
            self.leaning = nn.Parameter(torch.zeros(SENTIMENT_FEATURES, shape.embedding + width))

    def quicken(self, linear: Linear) -> None:
        super().quicken(linear)
        self.softmax.quicken(linear, self.embedding.weight)

    def token_log_probs(self, ids: Tensor, sentiment: Tensor) -> Tensor:
        """[B, T], [B] -> log P of each token [B, T], zero at padding."""
        at_input: Tensor | float = 0.0
        at_output: Tensor | float = 0.0
        if self.shape.conditioned:
            both = (sentiment_features(sentiment) @ self.leaning)[:, None]
            at_input, at_output = both.tensor_split([self.shape.embedding], -1)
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
