"""The state of an unfinished stage, in one safetensors file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from senti_ray.errors import SentiRayError
from senti_ray.store import Json, Run, to_json
from senti_ray.train.recipe import Unit, Verdict


def changing(module: nn.Module) -> dict[str, Tensor]:
    """A module's state without its frozen weights, which may be most of a backbone."""
    return {
        name: value.detach()
        for name, value in module.state_dict(keep_vars=True).items()
        if value.requires_grad or not isinstance(value, nn.Parameter)
    }


@dataclass
class Record:
    """How training has gone so far."""

    step: int = 0
    seconds: float = 0.0
    history: list[Json] = field(default_factory=list)
    best_step: int = 0
    best: Verdict | None = None


@dataclass
class TrainingState:
    units: Mapping[str, Unit]
    optimisers: Mapping[str, torch.optim.Optimizer]
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    record: Record = field(default_factory=Record)

    def save(self, run: Run, path: str) -> None:
        tensors = {f"best/{name}": value for name, value in self.best_weights.items()}
        for unit, module in self.units.items():
            tensors |= {f"unit/{unit}/{name}": value for name, value in changing(module).items()}
            for index, state in self.optimisers[unit].state_dict()["state"].items():
                tensors |= {f"optimiser/{unit}/{index}/{k}": v for k, v in state.items()}
        record = bytearray(to_json(asdict(self.record)))
        tensors["record"] = torch.frombuffer(record, dtype=torch.uint8)
        run.write(
            path, safetensors.torch.save({k: v.cpu().contiguous() for k, v in tensors.items()})
        )

    def restore(self, run: Run, path: str) -> None:
        try:
            tensors = safetensors.torch.load(run.read(path))
        except SafetensorError:
            raise SentiRayError(f"{run}/{path} is damaged; delete it to start again") from None

        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        for unit, module in self.units.items():
            module.load_state_dict(under(f"unit/{unit}/"), strict=False)
            saved = self.optimisers[unit].state_dict()
            for name, value in under(f"optimiser/{unit}/").items():
                index, key = name.split("/")
                saved["state"].setdefault(int(index), {})[key] = value.clone()
            self.optimisers[unit].load_state_dict(saved)
        self.best_weights = under("best/")
        record = json.loads(tensors["record"].numpy().tobytes())
        self.record = Record(**record | {"best": Verdict(**record["best"])})
