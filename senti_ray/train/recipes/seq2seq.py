"""Supervised training of every seq2seq: base, persona, tagged, dual, and the COH1 models."""

from typing import Literal

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from pydantic import Field

from senti_ray.data.batches import Batches, Rows, Sequences, balancing_weights
from senti_ray.data.corpus import sample, select
from senti_ray.data.poles import pole_pairs
from senti_ray.data.prepare import token_ids
from senti_ray.data.scores import scored
from senti_ray.errors import SentiRayError
from senti_ray.evaluate.metrics import commonest_share
from senti_ray.models.decoding import Decoding, decode, row_noise
from senti_ray.models.layers import PaperForm, RecurrentShape, unpad
from senti_ray.models.seq2seq import Control, Seq2Seq, Seq2SeqShape
from senti_ray.text.vocabulary import Vocabulary
from senti_ray.train.job import Job
from senti_ray.train.recipe import VALIDATION_ROWS, Loss, Recipe, Unit, Verdict
from senti_ray.train.recipes.lengths import LengthLimit
from senti_ray.train.schedule import Schedule

_SAMPLED_REPLIES = 200
_SCORE_BINS = 10
_FEWEST_ROWS = 20
_POLAR = 0.25  # a reply's score lies this far from 0.5
_LEAST_CONTROL = 0.2  # nats a reply


class _Training(Schedule, PaperForm, LengthLimit):
    pass


class Seq2SeqConfig(_Training, RecurrentShape):
    pass


class ControlledConfig(_Training):
    scratch: RecurrentShape | None = None  # unset, training continues from base, at its size
    vocabulary_size: int | None = Field(None, ge=50)  # so many of the corpus's commonest words


class PersonaConfig(ControlledConfig):
    blank: float = Field(0.15, ge=0, lt=1)  # share of rows trained with no target
    rebalance: float = Field(0.75, ge=0, le=1)  # 1 draws every tenth of the scale equally


class Pairs:
    """Posts and replies, with the sentiment that each reply is conditioned on (NaN for none)."""

    def __init__(self, table: pa.Table, device: torch.device) -> None:
        self.posts, self.replies = Sequences(table["post_ids"]), Sequences(table["response_ids"])
        self.sentiments: NDArray[np.float32] = (
            table["score"].to_numpy()
            if "score" in table.column_names
            else np.full(len(table), np.nan, np.float32)
        )
        self.device = device

    def __len__(self) -> int:
        return len(self.posts)

    def __getitem__(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return (
            self.posts.padded(rows, self.device),
            self.replies.padded(rows, self.device),
            torch.from_numpy(self.sentiments[rows]).to(self.device),
        )

    def sizes(self) -> NDArray[np.int64]:
        """A sort key under which neighbours need little padding on either side."""
        return self.replies.lengths // 3 * 1000 + self.posts.lengths


class Seq2SeqRecipe(Recipe):
    model: Seq2Seq

    def __init__(
        self,
        job: Job[_Training],
        model: Seq2Seq,
        pairs: pa.Table,
        device: torch.device,
        *,
        rebalance: float = 0.0,
        blank: float = 0.0,
    ) -> None:
        self.model, self.blank, self.seed = model, blank, job.seed
        if model.vocabulary != job.corpus().vocabulary:
            for side in ("post", "response"):
                ids = token_ids(pairs[f"{side}_words"], model.vocabulary)
                pairs = pairs.drop_columns(f"{side}_ids").append_column(f"{side}_ids", ids)
        pairs = job.config.short_enough(pairs, job.stage, "post_ids", "response_ids")
        self.train = Pairs(select(pairs, split="train"), device)
        self.valid = Pairs(sample(select(pairs, split="valid"), VALIDATION_ROWS), device)
        scores = np.nan_to_num(self.train.sentiments)
        bins = np.minimum(scores * _SCORE_BINS, _SCORE_BINS - 1).astype(np.int64)
        weights = balancing_weights(bins, rebalance)
        self.batches = Batches(self.train.sizes(), job.config.batch_size, job.seed, weights)
        # A constant, not the batch's own count: a bucket of short replies must not weigh more.
        self.mean_tokens = float(self.train.replies.lengths.mean()) + 1

    def units(self) -> dict[str, Unit]:
        dual = self.model.shape.control == "dual"
        return {"model": Unit(self.model, self.loss, partly_used=dual)}

    def loss(self, rows: Rows, step: int) -> Loss:
        posts, replies, sentiments = self.train[rows]
        if self.blank:
            sentiments[torch.rand_like(sentiments) < self.blank] = torch.nan
        log_probs = self.model.token_log_probs(posts, replies, sentiments)
        return -log_probs.sum(1).mean() / self.mean_tokens, {}

    def validate(self) -> Verdict:
        rows = np.arange(len(self.valid))
        real = shuffled = 0.0
        for chunk in np.array_split(rows, 1 + len(rows) // 256):
            posts, replies, sentiments = self.valid[chunk]
            real -= self.model.token_log_probs(posts, replies, sentiments).sum().item()
            shuffled -= (
                self.model.token_log_probs(posts.roll(1, 0), replies, sentiments).sum().item()
            )
        tokens = float((self.valid.replies.lengths + 1).sum())
        # A few held-out rows are too few to tell a collapse by.
        pairs = self.valid if len(rows) >= _FEWEST_ROWS else self.train
        commonest = commonest_share(map(tuple, self._replies(pairs)))
        metrics = {"nll": real / tokens, "nll_shuffled": shuffled / tokens, "commonest": commonest}
        collapse = "one reply for most posts" if commonest > 0.5 else None
        if (control := self._control(pairs)) is not None:
            metrics["control"] = control
            if control < _LEAST_CONTROL:
                collapse = collapse or "the sentiment asked for makes no difference"
        return Verdict(-real / tokens, metrics, collapse)

    def _control(self, pairs: Pairs) -> float | None:
        """How much likelier a polar reply is at its own pole than at the other, in nats."""
        gaps = []
        for pole in (0.0, 1.0):
            rows = np.flatnonzero(np.abs(pairs.sentiments - pole) <= 0.5 - _POLAR)
            if not len(rows):
                return None
            posts, replies, sentiments = pairs[rows[:_SAMPLED_REPLIES]]
            own, other = (
                self.model.token_log_probs(posts, replies, torch.full_like(sentiments, asked))
                for asked in (pole, 1 - pole)
            )
            gaps.append((own - other).sum(1).mean().item())
        return sum(gaps) / 2

    def _replies(self, pairs: Pairs) -> list[list[int]]:
        rows = np.arange(min(len(pairs), _SAMPLED_REPLIES))
        posts, _, sentiments = pairs[rows]
        step, state = self.model.start(posts, torch.ones_like(sentiments))
        seeds = [(self.seed, row) for row in range(len(rows))]
        noise = row_noise(seeds, self.model.shape.max_tokens + 1, posts.device)
        return unpad(decode(step, state, noise, Decoding()))


def _commonest(vocabulary: Vocabulary, size: int | None) -> Vocabulary:
    tokens = vocabulary.tokens[:size]
    kept = set(tokens)
    forms = {token: form for token, form in vocabulary.forms.items() if token in kept}
    terms = [term for term in vocabulary.terms if term in kept]
    return Vocabulary(vocabulary.language, tokens, forms, terms)


def _new_model(
    job: Job[_Training], size: RecurrentShape, control: Control, words: int | None = None
) -> Seq2Seq:
    corpus, config = job.corpus(), job.config
    sizes = size.model_dump(include=set(RecurrentShape.model_fields))
    longest = min(corpus.max_reply_tokens, config.max_tokens or corpus.max_reply_tokens)
    shape = Seq2SeqShape(**sizes, paper_form=config.paper_form, control=control, max_tokens=longest)
    return Seq2Seq(shape, _commonest(corpus.vocabulary, words))


def _controlled_model(job: Job[ControlledConfig], control: Control) -> Seq2Seq:
    if job.config.scratch:
        return _new_model(job, job.config.scratch, control, job.config.vocabulary_size)
    base = Seq2Seq.load(job.inputs["base"])
    if base.shape.paper_form or job.config.paper_form or job.config.vocabulary_size:
        raise SentiRayError(
            f"with paper_form or a vocabulary_size, {job.stage} cannot start from base; "
            f"give it a size of its own, as in {job.stage}.scratch.hidden=256"
        )
    model = _new_model(job, base.shape, control)
    model.start_from(base)
    return model


def plain(job: Job[Seq2SeqConfig], device: torch.device, fold: str | None = None) -> Recipe:
    pairs = job.corpus().pairs_for(fold)
    return Seq2SeqRecipe(job, _new_model(job, job.config, "none"), pairs, device)


def persona(job: Job[PersonaConfig], device: torch.device) -> Recipe:
    pairs = scored(job.corpus().pairs, job.inputs["scores"], "pairs")
    model, config = _controlled_model(job, "persona"), job.config
    return Seq2SeqRecipe(job, model, pairs, device, rebalance=config.rebalance, blank=config.blank)


def two_pole(
    job: Job[ControlledConfig], device: torch.device, control: Literal["tagged", "dual"]
) -> Recipe:
    pairs = pole_pairs(job.corpus().pairs, job.inputs["poles"])
    return Seq2SeqRecipe(job, _controlled_model(job, control), pairs, device, rebalance=1.0)
