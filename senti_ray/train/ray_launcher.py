"""Run the training loop on Ray Train workers."""

import os
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

import torch

from senti_ray.errors import SentiRayError, TrainingError
from senti_ray.runtime import ray_internals, session
from senti_ray.runtime.shared_storage import require_shared, unreachable
from senti_ray.store import Artifact, Run
from senti_ray.train.job import Job
from senti_ray.train.launcher import Launcher, MakeRecipe, Report, train_and_store
from senti_ray.train.loop import Worker

MAX_WORKER_FAILURES = 3
_MAX_CPUS_PER_WORKER = 8
_PROGRESS_SECONDS = 1.0


def _progress_path(job: Job[Any]) -> str:
    return f"{job.scratch}/progress.json"


def _work(job: Job[Any], make_recipe: MakeRecipe, threads: int) -> Artifact | SentiRayError | None:
    """What each worker runs. A restarted one resumes from the run's own checkpoint."""
    import ray.train
    import ray.train.torch

    torch.set_num_threads(threads)
    context = ray.train.get_context()
    rank, last_report = context.get_world_rank(), 0.0

    def report(step: int, loss: float) -> None:
        # `ray.train.report` is a barrier, and too slow for a progress bar.
        nonlocal last_report
        if rank == 0 and time.monotonic() - last_report > _PROGRESS_SECONDS:
            last_report = time.monotonic()
            job.run.write_record(
                _progress_path(job), {"step": step, "loss": loss, "pid": os.getpid()}
            )

    worker = Worker(ray.train.torch.get_device(), report, rank, context.get_world_size())
    if worker.device.type == "cuda":
        torch.cuda.set_device(worker.device)  # NCCL uses the current device
    # All stop together, or the others would wait for this one for ever.
    seen = torch.tensor(int(job.run.exists("run.json")), device=worker.device)
    torch.distributed.all_reduce(seen, torch.distributed.ReduceOp.MIN)
    if not seen:
        return unreachable(job.run)
    try:
        return train_and_store(job, make_recipe, worker)
    except SentiRayError as error:
        return error  # not raised, since trying again would not help


class RayLauncher(Launcher):
    def __init__(self, *, workers: int = 1, gpu: bool = False) -> None:
        super().__init__(workers=workers, gpu=gpu)
        self.cpus_per_worker, self._slots, self._stopped = 1, 0, False
        self._training: set[str] = set()

    def check(self, run: Run) -> None:
        require_shared(run)
        self._require(*session.capacity())

    def start(self) -> int:
        self._slots = self._slots or self._start()
        return self._slots

    def _start(self) -> int:
        session.connect()
        cpus, gpus = session.capacity()
        self._require(cpus, gpus)
        # Small models gain more from a second stage alongside than from a second thread.
        share = session.cpus_per_node() // (2 * self.workers)
        self.cpus_per_worker = max(1, min(_MAX_CPUS_PER_WORKER, share))
        torch.set_num_threads(self.cpus_per_worker)
        slots = cpus // (self.workers * self.cpus_per_worker)
        return min(slots, gpus // self.workers) if self.gpu else slots

    def stop(self) -> None:
        """A thread that waits on Ray as it shuts down can end the process, and strand the rest."""
        self._stopped = True
        while self._training:
            # Ray Train offers no way to stop a `fit` in another thread.
            ray_internals.kill_actors_of_this_job("TrainController")
            time.sleep(0.2)

    def train(self, job: Job[Any], make_recipe: MakeRecipe, report: Report) -> Artifact:
        self.start()

        from ray.train import TrainingFailedError
        from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
        from ray.train.v2.torch.torch_trainer import TorchTrainer

        from senti_ray.train.rendezvous import FileRendezvous

        threads, folder = self.cpus_per_worker, session.private_folder()
        backend = "nccl" if self.gpu else "gloo"
        trainer = TorchTrainer(
            lambda: _work(job, make_recipe, threads),
            torch_config=FileRendezvous(backend, folder=folder) if folder else None,
            scaling_config=ScalingConfig(
                num_workers=self.workers,
                use_gpu=self.gpu,
                resources_per_worker={"CPU": threads} | ({"GPU": 1} if self.gpu else {}),
            ),
            run_config=RunConfig(
                name=f"{job.stage}-{uuid.uuid4().hex[:8]}",
                storage_path=f"{job.run.root}/{job.scratch}",
                storage_filesystem=job.run.filesystem,
                failure_config=FailureConfig(max_failures=MAX_WORKER_FAILURES),
            ),
        )
        finished = threading.Event()
        threading.Thread(target=_follow, args=(job, report, finished), daemon=True).start()
        try:
            self._training.add(job.stage)
            if self._stopped:
                raise TrainingError(f"{job.stage} was stopped")
            result: Any = trainer.fit()
        except TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1]
            raise TrainingError(
                f"{job.stage} failed on its workers ({cause}); the same command resumes it, and "
                "--no-ray shows the whole error"
            ) from error
        finally:
            finished.set()
            self._training.discard(job.stage)
        if isinstance(result.return_value, SentiRayError):
            raise result.return_value
        return result.return_value

    def _require(self, cpus: int, gpus: int) -> None:
        if self.gpu and gpus < self.workers:
            fix = f"use --workers {gpus}" if gpus else "drop --gpu"
            raise SentiRayError(
                f"--gpu needs {self.workers} GPU(s), one per worker, but the cluster can give "
                f"{gpus}; {fix}"
            )
        if cpus < self.workers:
            raise SentiRayError(
                f"{self.workers} workers need a CPU each, but the cluster can give {cpus}; "
                "lower --workers"
            )


def _follow(job: Job[Any], report: Report, finished: threading.Event) -> None:
    while not finished.wait(_PROGRESS_SECONDS):
        with suppress(OSError):  # the file goes when the stage ends
            if progress := job.run.read_record(_progress_path(job)):
                report(progress["step"], progress["loss"])
