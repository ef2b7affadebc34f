"""The responder behind a fine-tuned pretrained model."""

import re
from collections.abc import Sequence
from functools import partial

import torch

from senti_ray.control.drawing import Writer, draw_ids
from senti_ray.control.parts import Parts, by_group
from senti_ray.control.requests import ReplyRequest
from senti_ray.models.backbone import Backbone
from senti_ray.models.batching import in_batches
from senti_ray.models.decoding import Decoding

_WHOLE_SENTENCES = re.compile(r".*[.!?。！？]")


class BackboneResponder(Writer):
    def __init__(self, parts: Parts, stage: str) -> None:
        self.model = Backbone.load(parts.artifacts[stage], parts.device)

    def draw(self, requests: Sequence[ReplyRequest], count: int, turn: int = 0) -> list[list[str]]:
        def answer(options: Decoding, alike: list[ReplyRequest]) -> list[list[str]]:
            rows = count * options.beam
            return in_batches(
                partial(self._decode, options, count, turn),
                [(r, self.model.prompt(r.history, r.text, r.target)) for r in alike],
                lambda prompted: len(prompted[1]),
                max_rows=128 // rows,
                max_tokens=8192 // rows,
            )

        return by_group(requests, ReplyRequest.decoding, answer)

    @torch.no_grad()
    def _decode(
        self,
        options: Decoding,
        count: int,
        turn: int,
        prompted: list[tuple[ReplyRequest, list[int]]],
    ) -> list[list[str]]:
        requests, prompts = zip(*prompted, strict=True)
        length = self.model.shape.max_tokens
        drawn = draw_ids(
            self.model.start(prompts), requests, options, count=count, turn=turn, length=length
        )
        return [[self._text(ids, len(ids) < length) for ids in own] for own in drawn]

    def _text(self, ids: list[int], finished: bool) -> str:
        text = self.model.decode_reply(ids)
        whole = None if finished else _WHOLE_SENTENCES.match(text)
        return whole[0] if whole else text or "..."
