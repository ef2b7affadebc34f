"""CycleGAN's two kinds of translator. Both map unit word vectors to unit word vectors."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from senti_ray.models.layers import GRU, BiGRU, RecurrentShape, attend, dropout, encoder_for, unpad
from senti_ray.text.alignment import align
from senti_ray.text.vocabulary import BOS, EOS, GAP, PAD, SPECIALS, UNK

_IGNORED = -100


class Sentences(NamedTuple):
    ids: Tensor  # [B, T]
    vectors: Tensor  # [B, T, E]; padding holds the vector of EOS


class Translator(nn.Module, ABC):
    """`table` is the frozen word vectors [V, E]."""

    @abstractmethod
    def translate(self, source: Sentences, table: Tensor) -> Sentences:
        """Free-running and differentiable."""

    @abstractmethod
    def loss(self, source: Sentences, targets: Tensor, table: Tensor, *, forced: bool) -> Tensor:
        """How far the translation is from `targets` [B, T]. `forced` allows teacher forcing."""

    def proposals(self, source: Sentences, table: Tensor) -> list[list[list[int]]]:
        """For each sentence, translations to choose among."""
        return [[ids] for ids in unpad(self.translate(source, table).ids)]


class Seq2SeqTranslator(Translator):
    """The paper's: a decoder writes a fixed number of vectors, each read as its nearest word."""

    def __init__(self, shape: RecurrentShape, max_tokens: int, *, one_way: bool | None) -> None:
        super().__init__()
        E, H = shape.embedding, shape.hidden
        self.length, self.scale = max_tokens + 1, E**0.5
        self.encoder = encoder_for(shape, one_way=one_way)
        self.decoder = GRU(E, H)
        self.query = nn.Linear(H, H + E, bias=False)
        self.output = nn.Linear(2 * H + E, E)

    def translate(self, source: Sentences, table: Tensor) -> Sentences:
        vectors = self._write(source, table, None)
        similarity = vectors.detach() @ table.T
        similarity[..., [PAD, BOS, GAP]] = -torch.inf
        similarity[(source.ids != UNK).all(1), :, UNK] = -torch.inf
        ids = similarity.argmax(-1)
        ids[:, -1] = EOS
        ended = (ids == EOS).cumsum(1) - (ids == EOS).long() > 0
        return Sentences(ids.masked_fill(ended, PAD), vectors)

    def loss(self, source: Sentences, targets: Tensor, table: Tensor, *, forced: bool) -> Tensor:
        wanted = table[F.pad(targets, (0, self.length - targets.shape[1]))]
        written = self._write(source, table, wanted if forced else None)
        return (written - wanted).square().sum(-1).mean()

    def _write(self, source: Sentences, table: Tensor, wanted: Tensor | None) -> Tensor:
        mask, inputs = source.ids != PAD, source.vectors * self.scale
        states, final = self.encoder(inputs, mask)
        memory, hidden = torch.cat([states, inputs], -1), final[None].to(inputs.dtype)

        def run(previous: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
            outputs, hidden = self.decoder(previous * self.scale, hidden)
            both = torch.cat([outputs, attend(self.query(outputs), memory, mask)], -1)
            return F.normalize(self.output(both).float(), dim=-1), hidden

        written = [table[BOS].expand(len(mask), 1, -1)]
        if wanted is not None:
            return run(torch.cat([written[0], wanted[:, :-1]], 1), hidden)[0]
        for _ in range(self.length):
            vector, hidden = run(written[-1], hidden)
            written.append(vector)
        return torch.cat(written[1:], 1)


def edit_slots(source: list[int], target: list[int]) -> list[int]:
    """What an aligned translator must write: for each word and EOS, an insertion and a substitute.

    One word fits in before each position, so of a longer insertion only the last is kept.
    """
    slots = [slot for token in [*source, EOS] for slot in (GAP, token)]
    following = 0
    for old, new in align(source, target):
        word = GAP if new is None else target[new]
        if old is None:
            slots[2 * following] = word
        else:
            slots[2 * old + 1], following = word, old + 1
    return slots


class AlignedTranslator(Translator):
    """Moves each word's vector, and a GAP before it, so it can substitute, insert and delete.

    It starts out copying. A slot may hold its own word or one of the `common` commonest.
    """

    SHARPNESS = 24.0  # turns a cosine into a logit
    _ALTERNATIVES, _SINGLE_EDITS, _COMBINED_EDITS = 5, 32, 4

    def __init__(self, shape: RecurrentShape, common: int) -> None:
        super().__init__()
        E, H = shape.embedding, shape.hidden
        self.common, self.rate, self.scale = common, shape.dropout, E**0.5
        self.encoder = BiGRU(E, H, shape.layers)
        self.mix = nn.Linear(H + E, H)
        self.move = nn.Linear(H, 2 * (E + 1))
        nn.init.zeros_(self.move.weight)
        nn.init.zeros_(self.move.bias)

    def translate(self, source: Sentences, table: Tensor) -> Sentences:
        own, vectors, logits = self._slots(source, table)
        if self.training:  # Gumbel noise, so that back-translation sees varied edits
            top, choices = logits.topk(4)
            noise = -torch.empty_like(top).exponential_().log()
            chosen = choices.gather(-1, (top + noise).argmax(-1, keepdim=True))[..., 0]
        else:
            chosen = logits.argmax(-1)
        ids = torch.where(chosen == PAD, own, chosen)
        ids = ids.masked_fill(ids == GAP, PAD)
        order = (ids == PAD).byte().argsort(dim=1, stable=True)[:, : int((ids != PAD).sum(1).max())]
        ids, vectors = ids.gather(1, order), vectors.take_along_dim(order[..., None], 1)
        # Snapped to real words, with a straight-through gradient: nothing can hide between words.
        return Sentences(ids, table[ids] + (vectors - vectors.detach()) * (ids != PAD)[..., None])

    def loss(self, source: Sentences, targets: Tensor, table: Tensor, *, forced: bool) -> Tensor:
        own, _, logits = self._slots(source, table)
        rows = map(edit_slots, unpad(source.ids), unpad(targets))
        wanted = own.new_tensor([row + [PAD] * (own.shape[1] - len(row)) for row in rows])
        classes = wanted.masked_fill(wanted == own, PAD)
        unreachable = (classes >= logits.shape[-1]) | (classes == UNK)
        classes = classes.masked_fill(unreachable | ~self._is_free(own), _IGNORED)
        total = F.cross_entropy(logits.flatten(0, 1), classes.flatten(), reduction="sum")
        return total / (source.ids != PAD).sum()

    def proposals(self, source: Sentences, table: Tensor) -> list[list[list[int]]]:
        """The nearest words, then the likeliest edits, alone and added up."""
        own, _, logits = self._slots(source, table)
        gains, words = (logits[..., 1:] - logits[..., :1]).topk(self._ALTERNATIVES)
        found = []
        for slots, row_gains, row_words in zip(
            own.tolist(), gains.tolist(), (words + 1).tolist(), strict=True
        ):
            edits = sorted(
                (-gain, slot, word)
                for slot, pair in enumerate(zip(row_gains, row_words, strict=True))
                for gain, word in zip(*pair, strict=True)
                if gain > -1000
            )
            best = {slot: (loss, word) for loss, slot, word in reversed(edits)}
            ranked = sorted(best, key=best.__getitem__)
            plans = [{slot: word for slot, (loss, word) in best.items() if loss < 0}]
            plans += [{slot: word} for _, slot, word in edits[: self._SINGLE_EDITS]]
            plans += [
                {slot: best[slot][1] for slot in ranked[:count]}
                for count in range(2, self._COMBINED_EDITS + 1)
            ]
            filled = ([plan.get(i, token) for i, token in enumerate(slots)] for plan in plans)
            found.append([[t for t in row if t not in (PAD, EOS, GAP)] for row in filled])
        return found

    @staticmethod
    def _is_free(own: Tensor) -> Tensor:
        return (own == GAP) | (own >= len(SPECIALS))

    def _slots(self, source: Sentences, table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each slot's own token [B, 2T], new vector [B, 2T, E] and logits [B, 2T, common].

        The class PAD stands for leaving the slot as it is.
        """
        mask = source.ids != PAD
        inputs = source.vectors * self.scale
        states, _ = self.encoder(dropout(inputs, self.rate, self.training), mask)
        moves = self.move(self.mix(torch.cat([states, inputs], -1)).relu()).float()
        moves = moves.view(len(mask), 2 * mask.shape[1], -1)
        own = torch.stack([mask * GAP, source.ids], -1).flatten(1)
        start = torch.stack([table[GAP].expand_as(source.vectors), source.vectors], 2).flatten(1, 2)
        vectors = F.normalize(start * (1 + moves[..., :1]) + moves[..., 1:] / 4, dim=-1)

        sharpened = vectors * self.SHARPNESS
        logits = (sharpened @ table[: self.common].T).float()
        logits[..., :GAP] = -1e4
        logits.scatter_(-1, (own * (own < self.common))[..., None], -1e4)
        logits[..., PAD] = (sharpened * table[own]).sum(-1) + 1e4 * ~self._is_free(own)
        return own, vectors, logits
