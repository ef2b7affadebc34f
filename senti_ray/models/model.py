"""What every stored model shares: a shape, a vocabulary, and files that hold both."""

from dataclasses import asdict
from typing import Any, ClassVar, Self

import safetensors.torch
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from senti_ray.models.precision import unpacked
from senti_ray.models.quick_layers import Linear, quicken
from senti_ray.settings import Settings
from senti_ray.store import Artifact, to_json
from senti_ray.text.vocabulary import Vocabulary

WEIGHTS = "weights.safetensors"


class _Uninitialised(TorchFunctionMode):
    """Random starting weights would take longer than loading, and use the caller's numbers up."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return (kwargs or {}).get("tensor")
        return func(*args, **kwargs or {})


class Model(nn.Module):
    """A subclass is built from `(shape, vocabulary)` alone, so it loads without a config."""

    Shape: ClassVar[type[Settings]]

    def __init__(self, shape: Settings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._shape = shape
        self.vocabulary = vocabulary

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def quicken(self, linear: Linear) -> None:
        """For answering only: afterwards it neither trains nor saves."""
        quicken(self, linear)

    def files(self) -> dict[str, bytes]:
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        shape = self._shape.model_dump(include=set(self.Shape.model_fields))
        return {
            WEIGHTS: safetensors.torch.save(weights),
            "shape.json": to_json(shape),
            "vocabulary.json": to_json(asdict(self.vocabulary)),
        }

    @classmethod
    def load(cls, artifact: Artifact, device: torch.device | str = "cpu") -> Self:
        """The model, frozen and in eval mode."""
        shape = cls.Shape.parse(artifact.read_json("shape.json"))
        vocabulary = Vocabulary(**artifact.read_json("vocabulary.json"))
        weights = unpacked(safetensors.torch.load(artifact.read(WEIGHTS)))
        with _Uninitialised():
            model = cls(shape, vocabulary)
        model.load_state_dict(weights, assign=True)
        return model.to(device).eval().requires_grad_(False)
