"""The one training loop. It knows nothing of Ray: a launcher tells it which worker it is."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from senti_ray.data.batches import Rows
from senti_ray.errors import TrainingError
from senti_ray.models.native import keep_freed_memory
from senti_ray.models.precision import has_fast_bf16
from senti_ray.store import Product, to_json
from senti_ray.train.checkpoint import TrainingState, changing
from senti_ray.train.curves import write_events
from senti_ray.train.job import Job, Precision
from senti_ray.train.recipe import Metrics, Recipe, Verdict
from senti_ray.train.schedule import Schedule

_CURVE_POINTS = 100
_HUGE_WEIGHT = 1e6


@dataclass(frozen=True)
class Worker:
    device: torch.device
    report: Callable[[int, float], None]  # steps done, and the latest loss
    rank: int = 0
    count: int = 1


def uses_bf16(precision: Precision, device: torch.device) -> bool:
    return has_fast_bf16(device) if precision == "auto" else precision == "bf16"


def fit(
    job: Job[Schedule], make_recipe: Callable[[Job[Schedule], torch.device], Recipe], worker: Worker
) -> Product | None:
    """Train from the job's last checkpoint, if any. Rank 0 returns the best model."""
    keep_freed_memory()
    torch.manual_seed(job.seed)
    return _Training(job, make_recipe(job, worker.device), worker).run()


def _rank(verdict: Verdict) -> tuple[bool, float]:
    return verdict.collapse is None, verdict.score


class _Training:
    def __init__(self, job: Job[Schedule], recipe: Recipe, worker: Worker) -> None:
        self.job, self.recipe, self.worker = job, recipe, worker
        self.path = f"{job.scratch}/state.safetensors"
        self.bf16 = uses_bf16(job.precision, worker.device)
        units = {name: unit.to(worker.device) for name, unit in recipe.units().items()}
        optimisers = {name: job.config.optimiser_for(units[name].parameters()) for name in units}
        self.state = TrainingState(units, optimisers)
        if job.run.exists(self.path):
            self.state.restore(job.run, self.path)
        self.losses: dict[str, nn.Module] = {
            name: DistributedDataParallel(
                unit, find_unused_parameters=unit.partly_used, gradient_as_bucket_view=True
            )
            if worker.count > 1
            else unit
            for name, unit in units.items()
        }

    def run(self) -> Product | None:
        schedule, record = self.job.config, self.state.record
        recent: defaultdict[str, list[float]] = defaultdict(list)
        started = time.monotonic() - record.seconds
        self.recipe.model.train()
        for step in range(record.step, schedule.steps):
            # Seeding every step leaves no random state for a checkpoint to hold.
            torch.manual_seed((self.job.seed + 1_000_003 * step + 7919 * self.worker.rank) % 2**32)
            for unit, rows in self.recipe.updates(step):
                for name, value in self._update(unit, rows, step).items():
                    recent[f"train/{name}"].append(value)
            done = step + 1
            self.worker.report(done, recent["train/loss"][-1])
            checkpoint = done % schedule.checkpoint_every == 0 or done == schedule.steps
            if checkpoint or done % max(1, schedule.steps // _CURVE_POINTS) == 0:
                record.history.append({"step": done} | {k: fmean(v) for k, v in recent.items()})
                recent.clear()
            if checkpoint and self._has_blown_up():
                raise self._diverged(step)
            if checkpoint and self.worker.rank == 0:
                record.seconds = time.monotonic() - started
                self._checkpoint(done)
        return self._product() if self.worker.rank == 0 else None

    def _update(self, unit: str, rows: Rows, step: int) -> Metrics:
        schedule, optimiser, worker = self.job.config, self.state.optimisers[unit], self.worker
        own_rows = rows[worker.rank :: worker.count]
        parts = np.array_split(
            own_rows, -(-len(own_rows) // (schedule.micro_batch_size or len(rows)))
        )
        module, parameters = self.losses[unit], optimiser.param_groups[0]["params"]
        means: defaultdict[str, float] = defaultdict(float)
        optimiser.zero_grad()
        for part in parts:
            # Workers exchange gradients once, after their last parts.
            early = isinstance(module, DistributedDataParallel) and part is not parts[-1]
            with module.no_sync() if early else nullcontext():  # type: ignore[operator]
                with torch.autocast(worker.device.type, torch.bfloat16, enabled=self.bf16):
                    loss, metrics = module(part, step)
                # DDP averages over workers; the weight keeps that exact when shares are unequal.
                (loss * (len(part) * worker.count / len(rows))).backward(inputs=parameters)
            metrics = {"loss" if unit == "model" else f"{unit}_loss": loss.item()} | metrics
            for name, value in metrics.items():
                means[name] += value * len(part) / len(own_rows)
        if not nn.utils.clip_grad_norm_(parameters, schedule.clip).isfinite():
            raise self._diverged(step)
        optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
        optimiser.step()
        return means

    def _has_blown_up(self) -> bool:
        """Huge weights saturate every gate, and then the gradient is small and looks sound."""
        weights = (w for w in self.recipe.model.parameters() if w.requires_grad)
        return not all(weight.abs().max() < _HUGE_WEIGHT for weight in weights)

    def _diverged(self, step: int) -> TrainingError:
        return TrainingError(f"{self.job.stage} diverged at step {step}; lower its learning_rate")

    def _checkpoint(self, done: int) -> None:
        job, record, model = self.job, self.state.record, self.recipe.model
        model.eval()
        with torch.no_grad():
            verdict = self.recipe.validate()
        model.train()
        if record.best is None or _rank(verdict) > _rank(record.best):
            record.best, record.best_step = verdict, done
            self.state.best_weights = {k: v.cpu().clone() for k, v in changing(model).items()}
        record.history[-1] |= {f"valid/{name}": value for name, value in verdict.metrics.items()}
        new_points = [point for point in record.history if point["step"] > record.step]
        write_events(job.run, f"logs/{job.stage}/{job.origin.key}", new_points)
        record.step = done
        self.state.save(job.run, self.path)

    def _product(self) -> Product:
        record, model = self.state.record, self.recipe.model
        assert record.best is not None
        model.load_state_dict(self.state.best_weights, strict=False)
        model.eval()
        summary = self.recipe.finish() | {
            "valid": record.best.metrics,
            "best_step": record.best_step,
            "collapse": record.best.collapse,
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "seconds": round(record.seconds, 1),
        }
        return Product(model.files() | {"history.json": to_json(record.history)}, summary)
