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
    FlatSoftmax,
    PaperForm,
    RecurrentShape,
    StackedGRU,
    WordSoftmax,
    attend,
    dropout,
    embedding_table,
    encoder_for,
    sentiment_features,
    shift_right,
)
from senti_ray.models.model import Model
from senti_ray.models.quick_layers import Linear
from senti_ray.text.vocabulary import EOS, PAD, Vocabulary

Control = Literal["none", "persona", "tagged", "dual"]


class Seq2SeqShape(PaperForm, RecurrentShape):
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

    def first_state(self, memory: Tensor, final: Tensor, mask: Tensor, sentiment: Tensor) -> State:
        state: Tensor = self.bridge(final)
        if self.shape.control == "tagged":
            state = state + self.tags[(sentiment > 0.5).long()]
        hidden = state.tanh().view(len(final), self.shape.layers, -1)
        return hidden, memory, mask, *self.leanings(sentiment)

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


class PaperDecoder(nn.Module):
    """d_t = GRU([embed(y_(t-1)); c_t; a persona's score], d_(t-1)), one position at a time.

    c_t is Bahdanau's additive attention of d_(t-1) over the post, and d_t feeds the softmax.
    """

    def __init__(self, shape: Seq2SeqShape, size: int) -> None:
        super().__init__()
        self.shape = shape
        E, H = shape.embedding, shape.hidden
        self.gru = GRU(E + H + (shape.control == "persona"), H, shape.layers)
        self.query, self.key = nn.Linear(H, H, bias=False), nn.Linear(H, H)
        self.energy = nn.Linear(H, 1, bias=False)
        self.softmax = FlatSoftmax(size, H)
        if shape.control == "tagged":
            self.tags = nn.Sequential(nn.Embedding(2, E), nn.Linear(E, H))
            self.bridge = nn.Linear(2 * H, H)

    def first_state(self, memory: Tensor, final: Tensor, mask: Tensor, sentiment: Tensor) -> State:
        """`final` [B, layers, H] has each encoder layer's last state."""
        if self.shape.control == "tagged":
            tag = self.tags((sentiment > 0.5).long())[:, None].expand_as(final)
            final = self.bridge(torch.cat([final, tag], -1)).tanh()
        score = [sentiment.nan_to_num(0.5)[:, None, None]] * (self.shape.control == "persona")
        return final, memory, self.key(memory), mask, *score

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """Embedded inputs [B, T, E] -> output features [B, T, H]."""
        hidden, memory, keys, mask, *score = state
        hidden, outputs = hidden.transpose(0, 1).contiguous(), []
        for word in inputs.split(1, 1):
            energies = self.energy((keys + self.query(hidden[-1])[:, None]).tanh()).mT
            context = energies.where(mask[:, None], -torch.inf).softmax(-1) @ memory
            joined = torch.cat([word, context, *score], -1)
            output, hidden = self.gru(joined, hidden.to(joined.dtype))
            outputs.append(output)
        features = dropout(torch.cat(outputs, 1), self.shape.dropout, self.training)
        return features, (hidden.transpose(0, 1), *state[1:])


AnyDecoder = Decoder | PaperDecoder


class Seq2Seq(Model):
    Shape = Seq2SeqShape

    def __init__(self, shape: Seq2SeqShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        self.embedding = embedding_table(
            len(vocabulary), shape.embedding, input_only=shape.paper_form
        )
        self.encoder = encoder_for(shape, one_way=shape.paper_form)
        kind = PaperDecoder if shape.paper_form else Decoder
        self._decoders: list[AnyDecoder] = [
            kind(shape, len(vocabulary)) for _ in range(2 if shape.control == "dual" else 1)
        ]
        self.decoders = nn.ModuleList(self._decoders)  # for dual: negative, positive

    @torch.no_grad()
    def start_from(self, base: "Seq2Seq") -> None:
        self.embedding.load_state_dict(base.embedding.state_dict())
        self.encoder.load_state_dict(base.encoder.state_dict())
        for decoder in self._decoders:
            decoder.load_state_dict(base.decoders[0].state_dict(), strict=False)
            if self.shape.control == "dual":
                self._output_weight(decoder).copy_(base.embedding.weight)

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

    def _shared_decoder(self, sentiment: Tensor) -> AnyDecoder:
        (index,) = set(self.decoder_index(sentiment).tolist())
        return self._decoders[int(index)]

    def _output_weight(self, decoder: AnyDecoder) -> Tensor:
        if isinstance(decoder, Decoder) and self.shape.control == "dual":
            return decoder.own_output
        return self.embedding.weight

    def _embed(self, ids: Tensor) -> Tensor:
        return dropout(self.embedding(ids), self.shape.dropout, self.training)

    def _encode(self, decoder: AnyDecoder, posts: Tensor, sentiment: Tensor) -> State:
        mask = posts != PAD
        if isinstance(self.encoder, StackedGRU):
            memory, finals = self.encoder.with_every_final(self._embed(posts), mask)
            final = torch.stack(finals, 1)
        else:
            memory, final = self.encoder(self._embed(posts), mask)
        if (each := len(sentiment) // len(posts)) > 1:
            memory, final, mask = (t.repeat_interleave(each, 0) for t in (memory, final, mask))
        return decoder.first_state(memory, final, mask, sentiment)


def no_target(like: Tensor) -> Tensor:
    """The sentiment [B] that asks for none."""
    return torch.full((len(like),), torch.nan, device=like.device)
