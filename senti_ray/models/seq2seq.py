"""The attention seq2seq, in its plain, persona, tagged and dual-decoder forms."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from senti_ray.models.decoding import State, Step
from senti_ray.models.layers import (
    GRU,
    SENTIMENT_FEATURES,
    BiGRU,
    RecurrentShape,
    WordSoftmax,
    attend,
    dropout,
    embedding_table,
    sentiment_features,
    shift_right,
)
from senti_ray.models.model import Model
from senti_ray.models.quick_layers import Linear
from senti_ray.text.vocabulary import EOS, PAD, Vocabulary

Control = Literal["none", "persona", "tagged", "dual"]


class Seq2SeqShape(RecurrentShape):
    control: Control = "none"
    max_tokens: PositiveInt


class Decoder(nn.Module):
    """Runs the GRU over the whole reply and attends afterwards, so training is one fused call.

    The sentiment layers start at zero, so a decoder copied from `base` begins as `base`.
    """

    def __init__(self, shape: Seq2SeqShape, size: int) -> None:
        super().__init__()
        self.shape = shape
        E, H = shape.embedding, shape.hidden
        self.bridge = nn.Linear(H, H * shape.layers)
        self.gru = GRU(E, H, shape.layers)
        self.query = nn.Linear(H, H, bias=False)
        self.combine = nn.Linear(2 * H, E)
        self.softmax = WordSoftmax(size, E)
        if shape.control == "persona":
            self.persona = nn.Parameter(torch.zeros(SENTIMENT_FEATURES, 2 * E))
        if shape.control == "tagged":
            self.tags = nn.Parameter(torch.zeros(2, H * shape.layers))
        if shape.control == "dual":
            self.own_output = nn.Parameter(embedding_table(size, E).weight.detach())

    def first_state(self, final: Tensor, sentiment: Tensor) -> Tensor:
        """[B, H] -> [B, layers, H]"""
        state: Tensor = self.bridge(final)
        if self.shape.control == "tagged":
            state = state + self.tags[(sentiment > 0.5).long()]
        return state.tanh().view(len(final), self.shape.layers, -1)

    def leanings(self, sentiment: Tensor) -> State:
        """What a persona adds to every input and to every output: [B] -> [B, 1, E] twice."""
        if self.shape.control != "persona":
            return ()
        return tuple((sentiment_features(sentiment) @ self.persona)[:, None].chunk(2, -1))

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """Embedded inputs [B, T, E] -> output features [B, T, E]."""
        hidden, memory, mask, *leanings = state
        inputs = inputs + leanings[0] if leanings else inputs
        outputs, hidden = self.gru(inputs, hidden.transpose(0, 1).to(inputs.dtype).contiguous())
        features = self.combine(torch.cat([outputs, attend(self.query(outputs), memory, mask)], -1))
        features = (features + leanings[1] if leanings else features).tanh()
        features = dropout(features, self.shape.dropout, self.training)
        return features, (hidden.transpose(0, 1), *state[1:])


class Seq2Seq(Model):
    Shape = Seq2SeqShape

    def __init__(self, shape: Seq2SeqShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        self.embedding = embedding_table(len(vocabulary), shape.embedding)
        self.encoder = BiGRU(shape.embedding, shape.hidden, shape.layers)
        self._decoders = [
            Decoder(shape, len(vocabulary)) for _ in range(2 if shape.control == "dual" else 1)
        ]
        self.decoders = nn.ModuleList(self._decoders)  # for dual: negative, positive

    @torch.no_grad()
    def start_from(self, base: "Seq2Seq") -> None:
        self.embedding.load_state_dict(base.embedding.state_dict())
        self.encoder.load_state_dict(base.encoder.state_dict())
        for decoder in self._decoders:
            decoder.load_state_dict(base.decoders[0].state_dict(), strict=False)
            if self.shape.control == "dual":
                decoder.own_output.copy_(base.embedding.weight)

    def quicken(self, linear: Linear) -> None:
        super().quicken(linear)
        for decoder in self._decoders:
            decoder.softmax.quicken(linear, self._output_weight(decoder), bounded=True)

    def decoder_index(self, sentiment: Tensor) -> Tensor:
        """Which decoder answers each row: [B] -> [B]."""
        return (sentiment > 0.5).long() * (len(self._decoders) - 1)

    def token_log_probs(self, posts: Tensor, replies: Tensor, sentiment: Tensor) -> Tensor:
        """[B, S], [B, T], [B] -> log P of each reply token [B, T], zero at padding."""
        log_probs = torch.zeros(replies.shape, device=replies.device)
        chosen = self.decoder_index(sentiment)
        for index in chosen.unique().tolist():
            rows, decoder = chosen == index, self._decoders[index]
            state = self._encode(decoder, posts[rows], sentiment[rows])
            features, _ = decoder(self._embed(shift_right(replies[rows])), state)
            weight = self._output_weight(decoder)
            log_probs[rows] = decoder.softmax.token_log_probs(features, weight, replies[rows])
        return log_probs

    def distributions(self, posts: Tensor, replies: Tensor, sentiment: Tensor) -> Tensor:
        """Log-probabilities [N, V] at the N real reply positions. All rows share a decoder."""
        decoder = self._shared_decoder(sentiment)
        state = self._encode(decoder, posts, sentiment)
        features, _ = decoder(self._embed(shift_right(replies)), state)
        log_probs: Tensor = decoder.softmax(features[replies != PAD], self._output_weight(decoder))
        return log_probs

    def start(self, posts: Tensor, sentiment: Tensor) -> tuple[Step, State]:
        """What decoding needs. All rows share a decoder. A post may have several sentiments."""
        decoder = self._shared_decoder(sentiment)
        softmax, weight = decoder.softmax, self._output_weight(decoder)

        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            features, state = decoder(self._embed(tokens.unsqueeze(1)), state)
            return softmax(features.squeeze(1), weight), state

        return step, self._encode(decoder, posts, sentiment)

    def start_search(
        self, posts: Tensor, sentiment: Tensor, count: int, banned: Sequence[int]
    ) -> tuple[Step, State]:
        """A quicker `start`, for decoding that looks only at the `count` best allowed words."""
        decoder = self._shared_decoder(sentiment)
        softmax, weight = decoder.softmax, self._output_weight(decoder)
        # The common words that decoding is sure to allow: not banned, EOS or written already.
        allowed = torch.ones(len(posts), softmax.common + 1, dtype=torch.bool, device=posts.device)
        allowed[:, [token for token in (*banned, EOS) if token < softmax.common]] = False

        def step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
            column = tokens.unsqueeze(1)
            open_to = state[0].scatter(1, column.clamp(max=softmax.common), False)
            features, rest = decoder(self._embed(column), state[1:])
            return softmax.contenders(features.squeeze(1), weight, open_to, count), (open_to, *rest)

        return step, (allowed, *self._encode(decoder, posts, sentiment))

    def _shared_decoder(self, sentiment: Tensor) -> Decoder:
        (index,) = set(self.decoder_index(sentiment).tolist())
        return self._decoders[int(index)]

    def _output_weight(self, decoder: Decoder) -> Tensor:
        return decoder.own_output if self.shape.control == "dual" else self.embedding.weight

    def _embed(self, ids: Tensor) -> Tensor:
        return dropout(self.embedding(ids), self.shape.dropout, self.training)

    def _encode(self, decoder: Decoder, posts: Tensor, sentiment: Tensor) -> State:
        mask = posts != PAD
        memory, final = self.encoder(self._embed(posts), mask)
        if (each := len(sentiment) // len(posts)) > 1:
            memory, final, mask = (t.repeat_interleave(each, 0) for t in (memory, final, mask))
        return decoder.first_state(final, sentiment), memory, mask, *decoder.leanings(sentiment)


def no_target(like: Tensor) -> Tensor:
    """The sentiment [B] that asks for none."""
    return torch.full((len(like),), torch.nan, device=like.device)
