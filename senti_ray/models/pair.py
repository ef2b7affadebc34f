"""Whether a reply belongs to a post: the paper's second coherence model."""

from collections.abc import Sequence
from typing import Self

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn

from senti_ray.models.batching import in_batches
from senti_ray.models.layers import (
    BiGRU,
    PaperForm,
    RecurrentShape,
    StackedGRU,
    dropout,
    embedding_table,
    masked_mean,
    pad,
)
from senti_ray.models.model import Model
from senti_ray.text.vocabulary import PAD, Vocabulary


class PairShape(PaperForm, RecurrentShape):
    widths: list[PositiveInt] | None = Field(None, min_length=1)  # of each encoder's layers

    @model_validator(mode="after")
    def _widths_need_the_papers_form(self) -> Self:
        if self.widths and not self.paper_form:
            raise ValueError("takes widths only with paper_form; set widths=null")
        return self


class PairModel(Model):
    """Two encoders and an MLP on [u; v; u*v; |u-v|], or in the paper's form on [u; v] alone.

    A linear head on [u; v] could not match one to the other, so both forms have a hidden layer.
    """

    Shape = PairShape
    SHARPNESS = 12.0  # turns a cosine into a logit

    def __init__(self, shape: PairShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        E, H = shape.embedding, shape.hidden
        self.embedding = embedding_table(len(vocabulary), E, input_only=shape.paper_form)
        widths = shape.widths or [H] * shape.layers
        self.post_encoder, self.reply_encoder = (
            StackedGRU(E, widths) if shape.paper_form else BiGRU(E, H, shape.layers)
            for _ in range(2)
        )
        features = 2 * widths[-1] if shape.paper_form else 4 * (E + H) + 1
        self.head = nn.Sequential(nn.Linear(features, H), nn.ReLU(), nn.Linear(H, 1))

    def encode(self, posts: Tensor, replies: Tensor) -> tuple[Tensor, Tensor]:
        """[B, S], [B, T] -> a vector for each post and each reply, u and v."""
        return self.read(self.post_encoder, posts), self.read(self.reply_encoder, replies)

    def match(self, u: Tensor, v: Tensor) -> Tensor:
        """Logits [B]."""
        features = [u, v]
        if not self.shape.paper_form:
            cosine = (u * v).sum(-1, keepdim=True) * self.SHARPNESS
            features += [u * v, (u - v).abs(), cosine]
        logits: Tensor = self.head(torch.cat(features, -1))
        return logits[:, 0].float()

    def forward(self, posts: Tensor, replies: Tensor) -> Tensor:
        """The probability [B] that each pair is real."""
        return self.match(*self.encode(posts, replies)).sigmoid()

    @torch.no_grad()
    def logits(
        self, posts: Sequence[list[int]], replies: Sequence[list[int]], owners: Sequence[int]
    ) -> list[float]:
        """For any number of replies. `owners` gives the index of each one's post."""

        def vectors(encoder: nn.Module, texts: Sequence[list[int]]) -> Tensor:
            return torch.stack(
                in_batches(lambda some: self.read(encoder, pad(some, self.device)), texts, len)
            )

        u, v = vectors(self.post_encoder, posts), vectors(self.reply_encoder, replies)
        return self.match(u[list(owners)], v).tolist()

    def read(self, encoder: nn.Module, ids: Tensor) -> Tensor:
        """One side's vectors, given that side's encoder."""
        mask = ids != PAD
        vectors = dropout(self.embedding(ids), self.shape.dropout, self.training)
        if self.shape.paper_form:
            final: Tensor = encoder(vectors, mask)[1]
            return final
        # The shared bag of words lets a repeated word count from the first step.
        bag = F.normalize(masked_mean(vectors, mask), dim=-1)
        read = F.normalize(masked_mean(encoder(vectors, mask)[0], mask), dim=-1)
        return torch.cat([bag, read], -1) * 0.5**0.5
