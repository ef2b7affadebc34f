"""Policy gradient from the base model, towards one pole."""

from typing import Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, model_validator
from torch import Tensor

from senti_ray.data.batches import Batches, Rows
from senti_ray.data.corpus import sample, select
from senti_ray.data.scores import scored
from senti_ray.evaluate.metrics import commonest_share, distinct
from senti_ray.models.classifier import Classifier
from senti_ray.models.decoding import BANNED, Decoding, decode, row_noise
from senti_ray.models.layers import per_token, unpad
from senti_ray.models.pair import PairModel
from senti_ray.models.seq2seq import Seq2Seq, no_target
from senti_ray.text.vocabulary import EOS, PAD
from senti_ray.train.job import Job
from senti_ray.train.recipe import Loss, Metrics, Recipe, Verdict
from senti_ray.train.recipes.seq2seq import Pairs
from senti_ray.train.schedule import Schedule

_VALIDATION_POSTS = 400
_POLE_SHARE = 0.025  # of the real replies: those nearest the pole
_REWARDS = ("coh1", "coh2", "sentiment")
_UNBIASED = Decoding(temperature=1, top_k=0, no_repeat=0)


class PolicyConfig(Schedule):
    """`batch_size` counts posts. Sentiment weighs what `alpha` and `beta` leave."""

    alpha: NonNegativeFloat = 0.3  # weight of COH1
    beta: NonNegativeFloat = 0.3  # weight of COH2
    standardise: bool = True
    samples: int = Field(4, ge=2)  # per post; each one's baseline is the mean of the others
    kl_weight: NonNegativeFloat = 0.05
    # Likelihood of real replies at this pole. It keeps the policy varied, and shows it the way
    # when the base seldom writes such a reply.
    reference_weight: NonNegativeFloat = 0.1
    penalty: NonNegativeFloat = 1.0  # for a reply that is unfinished, too short or repetitive
    max_commonest: float = Field(0.04, gt=0, le=1)  # the diversity floor

    @model_validator(mode="after")
    def _leaves_room_for_sentiment(self) -> Self:
        if self.alpha + self.beta >= 1:
            raise ValueError("needs alpha + beta below 1, since sentiment weighs the rest")
        return self


def advantages(rewards: Tensor) -> Tensor:
    """[B, K]: each reward minus the mean of the other K - 1 for its post."""
    return rewards - (rewards.sum(1, keepdim=True) - rewards) / (rewards.shape[1] - 1)


def is_flawed(ids: list[int], finished: bool) -> bool:
    return not finished or len(ids) < 3 or len(set(ids)) < 0.7 * len(ids)


class PolicyRecipe(Recipe):
    model: Seq2Seq

    def __init__(self, job: Job[PolicyConfig], device: torch.device, positive: bool) -> None:
        self.config, self.positive, self.seed, self.device = job.config, positive, job.seed, device
        self.base = Seq2Seq.load(job.inputs["base"], device)
        # Without dropout, the policy that is scored is the one that sampled.
        self.model = Seq2Seq(
            self.base.shape.model_copy(update={"dropout": 0}), self.base.vocabulary
        )
        self.model.start_from(self.base)
        self.coh1 = Seq2Seq.load(job.inputs["reward_coh1"], device)
        self.coh2 = PairModel.load(job.inputs["reward_coh2"], device)
        self.classifier = Classifier.load(job.inputs["classifier"], device)

        pairs = job.corpus().pairs
        self.train = Pairs(select(pairs, split="train"), device)
        valid = Pairs(sample(select(pairs, split="valid"), _VALIDATION_POSTS), device)
        self.valid_posts = valid[np.arange(len(valid))][0]
        self.batches = Batches(self.train.posts.lengths, job.config.batch_size, job.seed)
        train = select(scored(pairs, job.inputs["scores"], "pairs"), split="train")
        order = np.argsort(train["score"].to_numpy() * (-1 if positive else 1), kind="stable")
        self.references = Pairs(train.take(order[: 1 + int(len(order) * _POLE_SHARE)]), device)

        alpha, beta = job.config.alpha, job.config.beta
        self.weights = torch.tensor([alpha, beta, 1 - alpha - beta], device=device)
        if job.config.standardise:  # the mean needs no removing: the baseline does that
            rewards = self._rewards(self.valid_posts, self._valid_replies(self.base, _UNBIASED))
            self.weights /= rewards.std(0, correction=0).clamp(min=1e-3)

    def loss(self, rows: Rows, step: int) -> Loss:
        config = self.config
        posts = self.train[rows][0].repeat_interleave(config.samples, 0)
        noise = torch.rand(len(posts), self.model.shape.max_tokens + 1, device=self.device)
        with torch.no_grad():
            replies = decode(*self.model.start(posts, no_target(posts)), noise, _UNBIASED)
            rewards = self._rewards(posts, replies)
            advantage = advantages(self._total(rewards, replies).view(-1, config.samples)).flatten()
            anchor = self._permitted(self.base, posts, replies)
        mask = replies != PAD
        log_probs = self._permitted(self.model, posts, replies)
        taken = log_probs.gather(1, replies[mask][:, None])[:, 0]
        policy = -(advantage[:, None].expand_as(mask)[mask] * taken).sum() / len(posts)
        probs = log_probs.exp()
        kl = (probs * (log_probs - anchor)).sum() / len(posts)
        drawn = torch.randint(len(self.references), (2 * len(rows),)).numpy()
        real = self.references[drawn]
        reference = -per_token(self.model.token_log_probs(*real), real[1])
        loss = policy + config.kl_weight * kl + config.reference_weight * reference.mean()
        entropy = -torch.dot(probs.detach().flatten(), log_probs.detach().flatten()) / len(probs)
        return loss, self._metrics(rewards, replies) | {"kl": kl.item(), "entropy": entropy.item()}

    def validate(self) -> Verdict:
        replies = self._valid_replies(self.model, Decoding())
        rewards = self._rewards(self.valid_posts, replies)
        metrics = self._metrics(rewards, replies)
        spelt = ([str(token) for token in ids] for ids in unpad(replies))
        metrics["distinct_2"] = distinct(spelt, 2) or 0.0
        floor = max(self.config.max_commonest, 2 / len(replies))
        if metrics["commonest"] > floor:  # of collapsed checkpoints, the most varied is the best
            return Verdict(-metrics["commonest"], metrics, "one reply for too many posts")
        return Verdict(self._total(rewards, replies).mean().item(), metrics)

    def _valid_replies(self, model: Seq2Seq, options: Decoding) -> Tensor:
        posts = self.valid_posts
        seeds = [(self.seed, row) for row in range(len(posts))]
        noise = row_noise(seeds, model.shape.max_tokens + 1, self.device)
        return decode(*model.start(posts, no_target(posts)), noise, options)

    def _rewards(self, posts: Tensor, replies: Tensor) -> Tensor:
        """R1, R2 and R3 for each row: [B, 3]."""
        coh1 = per_token(self.coh1.token_log_probs(posts, replies, no_target(posts)), replies)
        texts = map(self.model.vocabulary.decode, unpad(replies))
        score = torch.tensor(self.classifier.score(texts), device=self.device)
        return torch.stack(
            [coh1, self.coh2(posts, replies), score if self.positive else 1 - score], 1
        )

    def _total(self, rewards: Tensor, replies: Tensor) -> Tensor:
        flawed = list(map(is_flawed, unpad(replies), (replies == EOS).any(1).tolist()))
        return (rewards * self.weights).sum(1) - self.config.penalty * rewards.new_tensor(flawed)

    def _permitted(self, model: Seq2Seq, posts: Tensor, replies: Tensor) -> Tensor:
        """Log-probabilities [N, V] under the bans of decoding; finite, so that KL is too."""
        log_probs = model.distributions(posts, replies, no_target(posts))
        lengths = (replies != PAD).sum(1)
        log_probs = log_probs.index_fill(1, replies.new_tensor(BANNED), -1e4)
        log_probs[lengths.cumsum(0) - lengths, EOS] = -1e4
        return log_probs.log_softmax(-1)

    @staticmethod
    def _metrics(rewards: Tensor, replies: Tensor) -> Metrics:
        return dict(zip(_REWARDS, rewards.mean(0).tolist(), strict=True)) | {
            "length": (replies != PAD).sum().item() / len(replies) - 1,
            "commonest": commonest_share(map(tuple, unpad(replies))),
        }
