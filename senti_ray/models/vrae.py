"""The variational recurrent autoencoder whose latent plug-and-play searches."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from senti_ray.models.decoding import State, Step
from senti_ray.models.layers import (
    GRU,
    BiGRU,
    PaperForm,
    RecurrentShape,
    dropout,
    embedding_table,
    masked_max,
    softmax_for,
)
from senti_ray.models.model import Model
from senti_ray.models.quick_layers import Linear
from senti_ray.text.vocabulary import PAD, Vocabulary


class VraeShape(PaperForm, RecurrentShape):
    dropout: float = Field(0.0, ge=0, lt=1)
    latent: PositiveInt = 256
    max_tokens: PositiveInt = 24
    # One more coordinate, which holds the sentence's sentiment as 2s - 1. The paper has none.
    sentiment_axis: bool = True


def kl_per_dimension(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(N(mean, variance) || N(0, 1)), averaged over the batch: [B, Z] -> [Z]."""
    return (0.5 * (mean**2 + log_variance.exp() - 1 - log_variance)).mean(0)


class Vrae(Model):
    """The latent sets the decoder's first state and joins its every input and output.

    There is no attention, which would bypass the latent.
    """

    Shape = VraeShape

    def __init__(self, shape: VraeShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        E, H, Z = shape.embedding, shape.hidden, shape.latent
        self.embedding = embedding_table(len(vocabulary), E, input_only=shape.paper_form)
        self.encoder = BiGRU(E, 2 * H if shape.paper_form else H, shape.layers)
        self.posterior = nn.Linear(2 * H if shape.paper_form else 2 * H + E, 2 * Z)
        self.from_latent = nn.Linear(Z, H * shape.layers + 2 * E)
        self.from_axis = nn.Parameter(torch.zeros(H * shape.layers + 2 * E))
        self.gru = GRU(E, H, shape.layers)
        self.project = nn.Linear(H, E)
        self.softmax = softmax_for(shape, len(vocabulary), E)

    def encode(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """[B, T] -> the posterior's mean and log-variance [B, Z]."""
        mask, vectors = ids != PAD, self.embedding(ids)
        states, summary = self.encoder(vectors, mask)
        if not self.shape.paper_form:
            bag = (vectors * mask[..., None]).sum(1) * 0.3
            summary = torch.cat([summary, masked_max(states, mask), bag], -1)
        mean, log_variance = self.posterior(summary).float().chunk(2, -1)
        # Starting with little noise lets reconstruction get going before the KL term bites.
        return mean, log_variance - 4

    def quicken(self, linear: Linear) -> None:
        super().quicken(linear)
        self.softmax.quicken(linear, self.embedding.weight)

    def token_log_probs(self, z: Tensor, axis: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
        """[B, Z], [B], [B, T], [B, T] -> log P of each target [B, T], zero at padding."""
        features, _ = self._run(inputs, self._state(z, axis))
        return self.softmax.token_log_probs(features, self.embedding.weight, targets)

    def common_logits(self, z: Tensor, axis: Tensor, inputs: Tensor, mask: Tensor) -> Tensor:
        """Logits at the N positions in `mask`, of the commonest words or all: [N, common]."""
        features, _ = self._run(inputs, self._state(z, axis))
        return self.softmax.common_logits(features[mask], self.embedding.weight)

    def start(self, z: Tensor, axis: Tensor) -> tuple[Step, State]:
        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            features, state = self._run(tokens[:, None], state)
            return self.softmax(features[:, 0], self.embedding.weight), state

        return step, self._state(z, axis)

    def _state(self, z: Tensor, axis: Tensor) -> State:
        E, H, layers = self.shape.embedding, self.shape.hidden, self.shape.layers
        mixed = self.from_latent(z) + axis[:, None] * self.shape.sentiment_axis * self.from_axis
        first, at_input, at_output = mixed.split([H * layers, E, E], -1)
        return first.tanh().view(len(z), layers, H), at_input[:, None], at_output[:, None]

    def _run(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, at_input, at_output = state
        vectors = dropout(self.embedding(inputs), self.shape.dropout, self.training) + at_input
        outputs, hidden = self.gru(vectors, hidden.transpose(0, 1).to(vectors.dtype).contiguous())
        return self.project(outputs) + at_output, (hidden.transpose(0, 1), at_input, at_output)
