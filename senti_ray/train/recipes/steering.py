"""Fit the dial to a chat model: train a tone adapter on the packaged examples."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from senti_ray.data.batches import Batches, Rows
from senti_ray.data.corpus import sample, select
from senti_ray.dials.exchanges import Exchange, labelled_exchanges, packaged_exchanges
from senti_ray.dials.tone import SENTIMENT, Tone
from senti_ray.dials.wording import has_system_prompt
from senti_ray.errors import SentiRayError
from senti_ray.models.chat_steps import has_only_attention
from senti_ray.models.chat_template import ChatTemplate
from senti_ray.models.layers import Switch
from senti_ray.models.pretrained import DEFAULT_CHAT_MODEL, absolute_if_a_folder, pretrained
from senti_ray.models.reply_loss import IGNORED, ReplyLoss
from senti_ray.models.tone_adapter import (
    PACKAGED,
    AdapterShape,
    ToneAdapter,
    decoder_layers,
    rewriting,
)
from senti_ray.scorers.packaged import PackagedScorer
from senti_ray.store import Json
from senti_ray.text.language import is_chinese
from senti_ray.train.job import Job
from senti_ray.train.loop import uses_bf16
from senti_ray.train.recipe import Loss, Recipe, Verdict
from senti_ray.train.schedule import Schedule

_CHINESE = "今天的天气很好，我们一起去公园散步，然后回家吃饭。"
_MOST_OWN_TEXTS, _LONGEST_TEXT = 5000, 128
_UNREAD_EVERY = 8


class ChatSteeringConfig(Schedule):
    model: Annotated[str, AfterValidator(absolute_if_a_folder)] | None = None
    steps: PositiveInt = 300
    batch_size: int = Field(4, ge=2)  # messages, each with its replies in every tone
    learning_rate: PositiveFloat = 4e-3
    warmup: NonNegativeInt = 10
    checkpoint_every: PositiveInt = 150
    rank: PositiveInt = 64
    depth: float = Field(0.67, gt=0, le=1)  # the share of the layers, from the top, that is adapted
    reach: float = Field(1.0, ge=0.5, le=2)  # how far a reply's tone goes beyond the examples'
    languages: tuple[Literal["en", "zh"], ...] = Field(("en", "zh"), min_length=1)
    vector_only: Switch = None  # the baseline: a steering vector for each tone and layer
    start: str | None = None  # the folder of an adapter to go on from
    held_out: PositiveInt = 24  # messages

    def check(self) -> None:
        name = self.model or DEFAULT_CHAT_MODEL
        ChatTemplate(pretrained("AutoTokenizer", name), name)
        if not has_only_attention(pretrained("AutoConfig", name)):
            raise SentiRayError(
                f"the dial is fitted only to models with plain attention in every layer, which "
                f"{name} lacks; use it as it is, and it is asked for the tone in words"
            )


@dataclass(frozen=True)
class Example:
    """A prompt and all its replies, end to end. Each reply starts at the prompt's last token."""

    prompt: list[int]  # without its last token
    inputs: Tensor  # [T]
    targets: Tensor  # [T]
    places: Tensor  # [T], within the reply
    features: Tensor  # [T, F]
    swapped: Tensor  # [T, F], with the tones in reverse order, or a lone one reversed
    share: float  # of the draws
    weight: float = 1.0


class SteeringRecipe(Recipe):
    model: ToneAdapter

    def __init__(self, job: Job[ChatSteeringConfig], device: torch.device) -> None:
        self.config, self.device = job.config, device
        self.config.check()
        name = self.config.model or DEFAULT_CHAT_MODEL
        dtype = torch.bfloat16 if uses_bf16(job.precision, device) else torch.float32
        self.template = ChatTemplate(pretrained("AutoTokenizer", name), name)
        self.lm = pretrained("AutoModelForCausalLM", name, dtype=dtype, attn_implementation="eager")
        self.lm.to(device).eval().requires_grad_(False)
        self.layers, self.reply_loss = decoder_layers(self.lm), ReplyLoss(self.lm)
        dial = job.inputs["scorer"].summary["dial"] if "scorer" in job.inputs else SENTIMENT
        self.model = self._first_adapter(name, dial)
        form = {"vector_only": bool(self.config.vector_only)}
        self.model.shape = self.model.shape.model_copy(update=form)

        held, self.scorer = self.config.held_out, PackagedScorer.load(device=device)
        packaged = packaged_exchanges(self.config.languages)
        self.valid, self.train = self._examples(packaged[:held]), self._examples(packaged[held:])
        self.mean_tokens = float(np.mean([len(example.inputs) for example in self.train]))
        if dial != SENTIMENT:
            # The packaged examples keep half the draws, or the model would forget how to reply.
            own = self._own_examples(job, dial)
            held = min(held, len(own) // 5)
            self.valid, own = own[:held] or own, own[held:]
            share = sum(example.share for example in self.train) / len(own)
            self.train += [replace(example, share=share) for example in own]
        shares = [example.share for example in self.train]
        sizes = np.array([len(example.inputs) for example in self.train])
        self.batches = Batches(sizes, self.config.batch_size, job.seed, np.array(shares))

    def loss(self, rows: Rows, step: int) -> Loss:
        return self._nll([self.train[row] for row in rows]) / (len(rows) * self.mean_tokens), {}

    def validate(self) -> Verdict:
        tokens = sum(len(example.inputs) * example.weight for example in self.valid)
        real, swapped = (
            sum(self._nll([example], swap=swap).item() for example in self.valid) / tokens
            for swap in (False, True)
        )
        deaf = "the tone makes no difference" if swapped <= real else None
        return Verdict(-real, {"nll": real, "nll_opposed": swapped}, deaf)

    def finish(self) -> Json:
        self.model.shape = self.model.shape.model_copy(update={"reach": self.config.reach})
        shape = self.model.shape
        return {"model": shape.model, "dials": list(shape.dials), "rows": len(self.train)}

    def _first_adapter(self, name: str, dial: str) -> ToneAdapter:
        if self.config.start or (dial != SENTIMENT and name == DEFAULT_CHAT_MODEL):
            adapter = ToneAdapter.from_folder(self.config.start or PACKAGED)
            adapter.check_fit(self.lm.config.get_text_config(), name)
            adapter.shape = adapter.shape.model_copy(update={"reach": 1.0})
            return adapter if dial in adapter.shape.dials else adapter.with_dial(dial)
        shape = AdapterShape(
            model=name,
            width=self.lm.get_input_embeddings().embedding_dim,
            layers=len(self.layers),
            first_layer=int(len(self.layers) * (1 - self.config.depth)),
            rank=self.config.rank,
            dials=tuple(dict.fromkeys([SENTIMENT, dial])),
        )
        return ToneAdapter(shape)

    def _own_examples(self, job: Job[ChatSteeringConfig], dial: str) -> list[Example]:
        rows = sample(select(job.corpus().labelled, fold="steering"), _MOST_OWN_TEXTS)
        exchanges = labelled_exchanges(dial, rows["text"].to_pylist(), rows["label"].to_pylist())
        own = [one for one in map(self._example, exchanges) if len(one.inputs) <= _LONGEST_TEXT]
        if not own:
            raise SentiRayError(f"{dial} needs labelled texts of at most {_LONGEST_TEXT} tokens")
        # One text counts for as much as a packaged message with all its replies.
        weight = self.mean_tokens / float(np.mean([len(example.inputs) for example in own]))
        return [replace(example, weight=weight) for example in own]

    def _examples(self, exchanges: list[Exchange]) -> list[Example]:
        """A model that spells Chinese byte by byte would spend most of its time on it in vain."""
        if len(self.template.encode_text(_CHINESE)) > 1.6 * len(_CHINESE):
            known = [one for one in exchanges if not is_chinese(one.messages[-1]["content"])]
            exchanges = known or exchanges
        scores = self.scorer.score([one.messages[-1]["content"] for one in exchanges])
        # A post is not read when the distress check is off, so some go unread here too.
        return [
            self._example(one, 0.5 if one.rewrite or at % _UNREAD_EVERY == 0 else score)
            for at, (one, score) in enumerate(zip(exchanges, scores, strict=True), 1)
        ]

    def _example(self, exchange: Exchange, post_score: float = 0.5) -> Example:
        post = exchange.messages[-1]["content"]
        *prompt, last = self.template.encode(
            rewriting(post) if exchange.rewrite else exchange.messages
        )
        replies = [self.template.encode_text(text) for text in exchange.replies.values()]
        lengths = torch.tensor([len(reply) + 1 for reply in replies])
        tones = list(exchange.replies)
        others = tones[::-1] if tones[1:] else [Tone(tones[0].dial, 1 - tones[0].level)]

        def per_token(tones: list[Tone]) -> Tensor:
            system, describe = has_system_prompt(exchange.messages), self.model.shape.features
            features = [describe(one, exchange.rewrite, post_score, system=system) for one in tones]
            return torch.tensor(features).repeat_interleave(lengths, 0)

        return Example(
            prompt=prompt,
            inputs=torch.tensor([i for reply in replies for i in (last, *reply)]),
            targets=torch.tensor([i for reply in replies for i in (*reply, self.template.end)]),
            places=torch.cat([torch.arange(length) for length in lengths.tolist()]),
            features=per_token(tones),
            swapped=per_token(others),
            share=exchange.share,
        )

    def _nll(self, examples: list[Example], *, swap: bool = False) -> Tensor:
        def padded(name: str, value: int = 0) -> Tensor:
            rows = [getattr(example, name) for example in examples]
            return pad_sequence(rows, batch_first=True, padding_value=value).to(self.device)

        losses = self.reply_loss(
            [example.prompt for example in examples],
            padded("inputs"),
            padded("places"),
            padded("targets", IGNORED),
            self.model.applied(self.layers, padded("swapped" if swap else "features")),
        )
        return (losses * losses.new_tensor([example.weight for example in examples])).sum()
