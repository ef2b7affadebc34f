"""The method table. `Bot`, the Serve graph and `train` are all built from it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from senti_ray.errors import SentiRayError
from senti_ray.settings import suggest

# A two-pole method leaves targets in this range to the base.
MIDDLE = (0.4, 0.6)


@dataclass(frozen=True)
class Part:
    """A responder or a rewriter. It is named by its path so that this table loads no torch."""

    name: str
    implementation: str
    stages: tuple[str, ...]  # besides the classifier, which every part has
    draws_from: tuple["Part", ...] = ()  # other responders, the best first

    def source(self, at_hand: Collection[str]) -> "Part":
        """The best of `draws_from` whose stages are at hand, or else the last."""
        ready = (part for part in self.draws_from if set(part.stages) <= set(at_hand))
        return next(ready, self.draws_from[-1])

    def needs(self, at_hand: Collection[str]) -> tuple[str, ...]:
        drawn = self.source(at_hand).stages if self.draws_from else ()
        return ("classifier", *self.stages, *drawn)


@dataclass(frozen=True)
class Method:
    control: Literal["none", "continuous", "poles"]
    responder: Part
    rewriter: Part | None = None

    def needs(self, at_hand: Collection[str]) -> tuple[str, ...]:
        """The stages that it answers with, in a run that has or can build those `at_hand`."""
        parts = (self.responder, self.rewriter, BASE if self.control == "poles" else None)
        return tuple(stage for part in parts if part for stage in part.needs(at_hand))

    def leaves_to_base(self, target: float | None) -> bool:
        return target is None or (self.control == "poles" and MIDDLE[0] <= target <= MIDDLE[1])

    def route(self, target: float | None) -> tuple[Part, Part | None]:
        """The responder, and the rewriter if any, that answer this target."""
        if not self.leaves_to_base(target):
            return self.responder, self.rewriter
        return (BASE if self.control == "poles" else self.responder), None


def _seq2seq(name: str, *stages: str) -> Part:
    return Part(name, "senti_ray.control.seq2seq:Seq2SeqResponder", stages or (name,))


BASE = _seq2seq("base")
_PERSONA = _seq2seq("persona", "persona", "guidance")
_BACKBONE = Part("backbone", "senti_ray.control.backbone:BackboneResponder", ("backbone",))
_DIAL = Part(
    "dial",
    "senti_ray.control.dial:DialResponder",
    ("dial", "reward_coh2", "fluency"),
    draws_from=(_BACKBONE, _PERSONA),
)
_CYCLEGAN = Part("cyclegan", "senti_ray.control.cyclegan:CycleGanRewriter", ("cyclegan", "fluency"))
_PLUG_AND_PLAY = Part(
    "plug_and_play",
    "senti_ray.control.plug_and_play:PlugAndPlayRewriter",
    ("plug_and_play", "vrae", "fluency"),
)

# In order of preference, for a request that names no method.
METHODS = {
    "dial": Method("continuous", _DIAL),
    "backbone": Method("continuous", _BACKBONE),
    "persona": Method("continuous", _PERSONA),
    "dual": Method("poles", _seq2seq("dual", "dual", "guidance")),
    "tagged": Method("poles", _seq2seq("tagged")),
    "rl": Method("poles", _seq2seq("rl", "rl_negative", "rl_positive")),
    "cyclegan": Method("poles", BASE, _CYCLEGAN),
    "plug_and_play": Method("continuous", BASE, _PLUG_AND_PLAY),
    "base": Method("none", BASE),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise SentiRayError(f"unknown method {name!r:.40}; {suggest(name[:40], list(METHODS))}")
    return METHODS[name]
