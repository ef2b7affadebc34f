"""The scorer that comes with the package, or a run's fine-tuned copy of it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import torch

from senti_ray.dials.tone import EMOTIONS, SENTIMENT
from senti_ray.models.batching import in_batches
from senti_ray.models.encoder import DISTRESS, Encoder
from senti_ray.models.precision import has_fast_int8
from senti_ray.models.quick_layers import Int8Linear, quicken
from senti_ray.scorers.windows import overall

if TYPE_CHECKING:
    from senti_ray.store import Artifact

FOLDER = Path(__file__).parent / "model"
HEADS = (SENTIMENT, DISTRESS, *EMOTIONS)

# Shorter windows miss less, and make less of unrelated words that happen to share one.
_DISTRESS_WINDOW = 40
_BATCH_TOKENS = 512  # more would not fit in a core's cache


def packaged_file(name: str) -> bytes:
    return (FOLDER / name).read_bytes()


class PackagedScorer:
    languages = ("en", "zh")

    def __init__(
        self, encoder: Encoder, device: torch.device | str = "cpu", int8: bool = True
    ) -> None:
        self._encoder = encoder.to(device).eval().requires_grad_(False)
        self._device, self._int8 = torch.device(device), int8
        self.dial = encoder.shape.heads[0]
        if int8 and self._device.type == "cpu" and has_fast_int8():
            quicken(encoder, Int8Linear)

    @classmethod
    def load(
        cls,
        artifact: "Artifact | None" = None,
        device: torch.device | str = "cpu",
        int8: bool = True,
    ) -> Self:
        """`artifact` is a run's `scorer` stage."""
        return cls(Encoder.from_files(artifact.read if artifact else packaged_file), device, int8)

    def score(self, texts: Sequence[str]) -> list[float]:
        """On its own dial, which is sentiment unless it was trained for another."""
        return [reading[self.dial] for reading in self._readings(texts, self._encoder.shape.window)]

    def read(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Sentiment, distress, the six emotions and its own dial, each from 0 to 1."""
        own = self._readings(texts, self._encoder.shape.window)
        if DISTRESS not in self._encoder.shape.heads:
            # Fine-tuning for one head would spoil the others, distress among them.
            return [rest | one for rest, one in zip(self._packaged.read(texts), own, strict=True)]
        ids = self._encoder.subwords.ids
        long = [at for at, text in enumerate(texts) if len(ids(text)) > _DISTRESS_WINDOW]
        for at, reading in zip(long, self.screen([texts[at] for at in long]), strict=True):
            own[at][DISTRESS] = reading[DISTRESS]
        return own

    def screen(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """The distress of `read`, in half its time. A long text's other scores are rougher."""
        return self._readings(texts, _DISTRESS_WINDOW)

    @cached_property
    def _packaged(self) -> "PackagedScorer":
        return PackagedScorer.load(None, self._device, self._int8)

    def _readings(self, texts: Sequence[str], size: int) -> list[dict[str, float]]:
        windows = [self._encoder.subwords.windows(text, size) for text in texts]
        every = [window for own in windows for window in own]
        tokens = _BATCH_TOKENS if self._device.type == "cpu" else 64 * _BATCH_TOKENS
        logits = iter(in_batches(self._logits, every, len, max_tokens=tokens))
        return [self._reading(own, list(islice(logits, len(own)))) for own in windows]

    @torch.inference_mode()
    def _logits(self, windows: list[list[int]]) -> list[list[float]]:
        return list(self._encoder(windows).tolist())

    def _reading(self, windows: list[list[int]], logits: list[list[float]]) -> dict[str, float]:
        heads = self._encoder.shape.heads
        if not windows:
            return {head: 0.5 if head == self.dial else 0.0 for head in heads}
        sizes = [len(window) for window in windows]
        by_head = (0.5 + 0.5 * np.tanh(np.array(logits).T / 2)).tolist()
        return {
            head: round(
                max(values)
                if head == DISTRESS
                else overall(values, sizes, 0.5 * (head == self.dial)),
                4,
            )
            for head, values in zip(heads, by_head, strict=True)
        }
