"""Rewriting by gradient ascent on a VRAE's latent."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from senti_ray.models.cache import ModelCache
from senti_ray.models.decoding import Decoding, State, Step, decode
from senti_ray.models.layers import PaperForm, Switch, pad, shift_right, unpad
from senti_ray.models.vrae import Vrae
from senti_ray.rewriters.selector import EditSelector
from senti_ray.rewriters.word_rewriter import WordRewriter
from senti_ray.text.vocabulary import BOS, GAP, PAD

_GREEDY = Decoding(temperature=0, no_repeat=3)
_PLAIN = Decoding(temperature=0, no_repeat=0)
_LOOK_AHEAD = (1.0, 0.7, 0.5)  # shares of the copy bonus, for the next three words of the draft


class SearchConfig(PaperForm):
    """With `paper_form`, J holds the probability and not the logit, and n-grams may recur."""

    single_output: Switch = None  # where the ascent stops, and not the best on the way
    iterations: PositiveInt = 7
    gamma: PositiveFloat = 400.0  # weight of the sentiment logit
    delta: NonNegativeFloat = 25.0  # weight of the mean squared distance from the draft's latent
    tau: PositiveFloat = 1.0  # temperature of the soft argmax
    step_size: PositiveFloat = 0.7
    axis_step: NonNegativeFloat = 0.85  # along the sentiment axis, if the VRAE has one
    copy_bonus: NonNegativeFloat = 3.0  # nats for following the draft; the paper has none


def following(step: Step, state: State, drafts: Tensor, bonus: float) -> tuple[Step, State]:
    """Favour the next words of `drafts` [B, T], which a small VRAE would otherwise forget."""
    bonuses = bonus * torch.tensor(_LOOK_AHEAD, device=drafts.device)
    offsets = torch.arange(len(_LOOK_AHEAD), device=drafts.device)

    def following_step(tokens: Tensor, state: State) -> tuple[Tensor, State]:
        draft, position, *inner = state
        found = draft.gather(1, position + offsets) == tokens[:, None]
        position = position + found.any(1, keepdim=True) * (
            found.byte().argmax(1, keepdim=True) + 1
        )
        log_probs, after = step(tokens, tuple(inner))
        ahead = draft.gather(1, position + offsets)
        raised = log_probs.gather(1, ahead) + bonuses
        return log_probs.scatter_reduce_(1, ahead, raised, "amax"), (draft, position, *after)

    return following_step, (
        F.pad(drafts, (0, len(offsets))),
        torch.zeros_like(drafts[:, :1]),
        *state,
    )


class PlugAndPlayRewriter(WordRewriter):
    def __init__(self, cache: ModelCache, stage: str, *_: str) -> None:
        self.config = cache.settings(stage, SearchConfig)
        self.vrae = Vrae.load(cache.artifacts["vrae"], cache.device)  # for gradients
        self.writer = cache.model("vrae", Vrae)
        super().__init__(cache, self.vrae.vocabulary, self.vrae.shape.max_tokens)
        self.word_vectors = self.classifier.word_vectors(self.vocabulary.tokens)

    @property
    def single_output(self) -> bool:
        return bool(self.config.single_output)

    def search(self, selector: EditSelector) -> None:
        with torch.inference_mode(False), torch.no_grad():
            if rows := selector.unsettled():
                self._ascend(selector, rows)

    def _ascend(self, selector: EditSelector, rows: list[int]) -> None:
        """Rows leave the batch as they settle, and never affect one another."""
        config, device = self.config, self.vrae.device
        drafts = pad([selector.goals[row].draft.ids for row in rows], device)
        scores = torch.tensor([selector.originals[row].score for row in rows], device=device)
        direction = (
            scores.new_tensor([selector.goals[row].target for row in rows]) - scores
        ).sign()
        start, _ = self.vrae.encode(drafts)
        z, axis, written = start, 2 * scores - 1, drafts
        for _ in range(config.iterations):
            gradient = self._gradient(z, start, axis, written, direction)
            z = z + config.step_size * F.normalize(gradient, dim=1)
            axis = axis + config.axis_step * direction
            step, state = following(*self.writer.start(z, axis), drafts, config.copy_bonus)
            room = z.new_zeros(len(z), self.max_tokens + 5)
            written = decode(
                step, state, room, _PLAIN if config.paper_form else _GREEDY, (PAD, BOS, GAP)
            )
            selector.offer(zip(rows, unpad(written), strict=True))
            going = [i for i, row in enumerate(rows) if not selector.is_settled(row)]
            if not going:
                return
            rows = [rows[i] for i in going]
            drafts, start, z, axis, written, direction = (
                part[going] for part in (drafts, start, z, axis, written, direction)
            )

    @torch.enable_grad()
    def _gradient(
        self, z: Tensor, start: Tensor, axis: Tensor, written: Tensor, direction: Tensor
    ) -> Tensor:
        """Of J = gamma * direction * logit - delta * MSE(z, start), through a soft argmax."""
        config, mask = self.config, written != PAD
        z = z.detach().requires_grad_()
        logits = self.vrae.common_logits(z, axis, shift_right(written), mask)
        soft = (logits / config.tau).softmax(1) @ self.word_vectors[: logits.shape[1]]
        # The classifier sees the real words, and its gradient reaches the soft ones.
        vectors = self.word_vectors[written].index_put(
            (mask,), soft - soft.detach(), accumulate=True
        )
        score = direction * self.classifier(vectors, mask)
        objective = config.gamma * (score.sigmoid() if config.paper_form else score)
        objective = objective - config.delta * (z - start).square().mean(1)
        return torch.autograd.grad(objective.sum(), z)[0]
