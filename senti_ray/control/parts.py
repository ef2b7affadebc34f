"""Responders and rewriters, loaded from a run, and the finished replies that they give."""

import pkgutil
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

import torch

from senti_ray.control.methods import METHODS, Part
from senti_ray.control.requests import Reply, ReplyRequest
from senti_ray.models.classifier import Classifier
from senti_ray.models.model import Model
from senti_ray.models.precision import has_fast_int8
from senti_ray.models.quick_layers import FloatLinear, Int8Linear, Linear
from senti_ray.settings import Settings
from senti_ray.store import Artifact
from senti_ray.text.blocklist import Blocklist

TOLERANCE = 0.15

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
Weights = TypeVar("Weights", bound=Model)
Section = TypeVar("Section", bound=Settings)


@dataclass(frozen=True)
class Edit:
    """A text on its way to a rewriter."""

    input: str
    draft: str
    method: str
    target: float
    guard: bool
    whole: bool = False  # edit it in one piece, as suits one of our own short replies

    @classmethod
    def of(cls, reply: Reply) -> "Edit":
        assert reply.target is not None
        return cls(reply.input, reply.text, reply.method, reply.target, guard=False, whole=True)


class Responder(Protocol):
    def respond(self, requests: Sequence[ReplyRequest]) -> list[str]: ...


def by_group(
    items: Sequence[Item],
    key: Callable[[Item], Key],
    function: Callable[[Key, list[Item]], Sequence[Result]],
) -> list[Result]:
    """Call `function` once for each group of items, and return its results in the items' order."""
    groups: defaultdict[Key, list[int]] = defaultdict(list)
    for row, item in enumerate(items):
        groups[key(item)].append(row)
    results: dict[int, Result] = {}
    for group, rows in groups.items():
        results.update(zip(rows, function(group, [items[row] for row in rows]), strict=True))
    return [results[row] for row in range(len(items))]


def status_of(method: str, target: float | None, score: float) -> Literal["ok", "missed"]:
    """A two-pole method cannot aim, so going past its target is no miss."""
    if target is None:
        return "ok"
    shortfall = abs(score - target)
    if METHODS[method].control == "poles" and not METHODS[method].leaves_to_base(target):
        right_side = (score > 0.5) == (target > 0.5)
        shortfall = abs(target - 0.5) - abs(score - 0.5) if right_side else 1
    return "ok" if shortfall <= TOLERANCE else "missed"


class Parts:
    """Loads each part when it is first used, from artifacts that were resolved once."""

    def __init__(
        self,
        artifacts: Mapping[str, Artifact],
        blocklist: Blocklist,
        device: str = "cpu",
        *,
        int8: bool = True,
    ) -> None:
        self.blocklist = blocklist
        self.artifacts, self.device = artifacts, torch.device(device)
        self._linear: Linear = Int8Linear if int8 and has_fast_int8() else FloatLinear
        self._models: dict[str, Any] = {}
        self._loaded: dict[Part, Any] = {}

    @cached_property
    @torch.inference_mode(False)
    def classifier(self) -> Classifier:
        return Classifier.load(self.artifacts["classifier"], self.device)

    def model(self, stage: str, kind: type[Weights]) -> Weights:
        """In its quickest form, and shared by every part that reads it."""
        if stage not in self._models:
            model = kind.load(self.artifacts[stage], self.device)
            if self.device.type == "cpu":
                model.quicken(self._linear)
            self._models[stage] = model
        return self._models[stage]

    def load(self, part: Part) -> Any:
        if part not in self._loaded:
            # Plug-and-play needs gradients through its weights, which inference tensors refuse.
            with torch.inference_mode(False):
                self._loaded[part] = pkgutil.resolve_name(part.implementation)(self, *part.stages)
        return self._loaded[part]

    def settings(self, stage: str, kind: type[Section]) -> Section:
        """What a stage without weights stored."""
        return kind.parse(self.artifacts[stage].read_json("settings.json"))

    @torch.inference_mode()
    def score(self, texts: Sequence[str]) -> list[float]:
        return self.classifier.score(texts)

    @torch.inference_mode()
    def respond(self, part: Part, requests: Sequence[ReplyRequest]) -> list[Reply]:
        """The requests name their method, and their sentiment is not `mirror`."""
        responder: Responder = self.load(part)
        texts = list(map(self.blocklist.scrub, responder.respond(requests)))
        return [
            _reply(request.text, text, str(request.method), request.target, score)
            for request, text, score in zip(requests, texts, self.score(texts), strict=True)
        ]

    @torch.inference_mode()
    def rewrite(self, part: Part, edits: Sequence[Edit]) -> list[Reply]:
        texts = self.load(part).rewrite(edits)
        return [
            _reply(edit.input, text, edit.method, edit.target, score, edit.draft)
            for edit, text, score in zip(edits, texts, self.score(texts), strict=True)
        ]


def _reply(
    post: str, text: str, method: str, target: float | None, score: float, draft: str | None = None
) -> Reply:
    return Reply(
        input=post,
        text=text,
        method=method,
        target=target,
        score=score,
        draft=draft,
        status="unchanged" if text == draft else status_of(method, target, score),
    )
