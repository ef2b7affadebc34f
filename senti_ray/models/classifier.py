"""The sentiment classifier: embedding, encoder, one calibrated logit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from senti_ray.models.batching import in_batches
from senti_ray.models.layers import (
    PaperForm,
    RecurrentShape,
    dropout,
    encoder_for,
    masked_max,
    masked_mean,
)
from senti_ray.models.model import Model
from senti_ray.text.language import Language, has_han
from senti_ray.text.tokens import Unit, words
from senti_ray.text.vocabulary import Vocabulary

Words = Sequence[str]

_END = "</s>"
_MAX_SPELT_LENGTH = 30
_POLAR_WORD = 0.3  # such a word's own score lies this far from 0.5


class ClassifierShape(PaperForm, RecurrentShape):
    encoder: Literal["cnn", "gru_last", "gru_avg"] = "gru_avg"
    unit: Unit = "word"
    dropout: float = Field(0.3, ge=0, lt=1)


def _grams(token: str) -> list[str]:
    """A token and the character n-grams in it, which is how rare words get a meaning."""
    whole = f"<{token}>"
    if token == _END or len(token) > _MAX_SPELT_LENGTH:
        return [whole]
    if has_han(token):
        return [whole, *token, *(token[i : i + 2] for i in range(len(token) - 1))]
    sizes = [size for size in (3, 4, 5) if size < len(whole)]
    return [whole, *(whole[i : i + n] for n in sizes for i in range(len(whole) - n + 1))]


def _tokens(text_words: Words, unit: Unit) -> list[str]:
    if unit == "word":
        return [*text_words, _END]
    return [*"".join(word if has_han(word) else f"{word} " for word in text_words), _END]


def gram_vocabulary(
    texts: Iterable[Words], language: Language, unit: Unit, size: int, *, spelt: bool = True
) -> Vocabulary:
    """Unless `spelt`, it holds only whole tokens, and so each has one plain embedding."""
    counts: Counter[str] = Counter()
    for token, count in Counter(chain.from_iterable(_tokens(t, unit) for t in texts)).items():
        for gram in _grams(token)[: None if spelt else 1]:
            counts[gram] += count
    return Vocabulary(language, [gram for gram, count in counts.most_common(size) if count > 1])


class Classifier(Model):
    """Reads words as strings, so it can score any text and any model's vocabulary."""

    Shape = ClassifierShape
    temperature: Tensor

    def __init__(self, shape: ClassifierShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.shape = shape
        E, H = shape.embedding, shape.hidden
        self.grams = nn.EmbeddingBag(len(vocabulary), E, mode="sum")
        nn.init.normal_(self.grams.weight, std=0.02)
        if shape.encoder == "cnn":
            self.filters = nn.ModuleList(nn.Conv1d(E, H, n, padding=n - 1) for n in (3, 4, 5))
        else:
            self.gru = encoder_for(shape, one_way=shape.paper_form)
        self.output = nn.Linear(3 * H if shape.encoder == "cnn" else H, 1)
        self.register_buffer("temperature", torch.ones(()))
        known = vocabulary.ids
        self._gram_ids = lru_cache(maxsize=100_000)(
            lambda token: [known[gram] for gram in _grams(token) if gram in known]
        )
        self.polarity = lru_cache(maxsize=50_000)(self._polarity)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Embeddings [B, T, E], mask [B, T] -> logits [B]."""
        vectors = dropout(vectors, self.shape.dropout, self.training) * mask[..., None]
        if self.shape.encoder == "cnn":
            pooled = torch.cat([self._pool(conv, vectors, mask) for conv in self.filters], -1)
        else:
            states, final = self.gru(vectors, mask)
            pooled = final if self.shape.encoder == "gru_last" else masked_mean(states, mask)
        logits: Tensor = self.output(F.dropout(pooled, self.shape.dropout, self.training))
        return logits[:, 0].float() / self.temperature

    def embed(self, texts: Sequence[Words]) -> tuple[Tensor, Tensor]:
        """Embeddings [B, T, E] and mask [B, T]. Each text gains an end token."""
        rows = [_tokens(text, self.shape.unit) for text in texts]
        distinct = {token: i for i, token in enumerate(dict.fromkeys(chain.from_iterable(rows)))}
        width = max(map(len, rows))
        places = [[distinct[token] for token in row] + [-1] * (width - len(row)) for row in rows]
        index = torch.tensor(places, device=self.device)
        vectors = self._sum_grams([self._gram_ids(token) for token in distinct])
        return F.embedding(index.clamp(min=0), vectors), index >= 0

    def word_vectors(self, tokens: Sequence[str]) -> Tensor:
        """[N, E]: one embedding per word. A character model gives the mean of the word's."""
        if self.shape.unit == "word":
            return self._sum_grams([self._gram_ids(token) for token in tokens])
        return masked_mean(*self.embed([[token] for token in tokens]))

    @torch.no_grad()
    def logits(self, texts: Sequence[Words]) -> Tensor:
        """[N], on the CPU, for any number of texts."""
        return torch.tensor(in_batches(lambda rows: self(*self.embed(rows)).tolist(), texts, len))

    def score_words(self, texts: Sequence[Words]) -> list[float]:
        return [round(score, 4) for score in self.logits(texts).sigmoid().tolist()]

    def score(self, texts: Iterable[str]) -> list[float]:
        return self.score_words([words(text) for text in texts])

    def _polarity(self, word: str) -> int:
        """-1, 0 or 1: the sentiment that a word has on its own."""
        leaning = self.score_words([[word]])[0] - 0.5
        return (leaning > _POLAR_WORD) - (leaning < -_POLAR_WORD)

    def _sum_grams(self, bags: list[list[int]]) -> Tensor:
        flat = torch.tensor(list(chain.from_iterable(bags)), dtype=torch.long, device=self.device)
        offsets = torch.tensor([0, *accumulate(map(len, bags))], device=self.device)
        sums: Tensor = self.grams(flat, offsets[:-1])
        return sums * offsets.diff().clamp(min=1).rsqrt()[:, None]

    @staticmethod
    def _pool(conv: nn.Module, vectors: Tensor, mask: Tensor) -> Tensor:
        """The maximum over every window that holds a real token."""
        features = conv(vectors.transpose(1, 2)).transpose(1, 2)
        overhang = features.shape[1] - mask.shape[1]
        return masked_max(features, F.pad(mask, (overhang, 0), value=True)).relu()
