"""Let the workers of a private, single-machine Ray find each other through a file.

torch's usual TCP rendezvous listens on every interface, and asks the DNS server for the name of
its own loopback address.
"""

import uuid
from dataclasses import dataclass
from typing import Any

import ray
import torch.distributed
from ray.train.backend import Backend
from ray.train.torch import TorchConfig


def _join(backend: str, path: str, rank: int, count: int) -> None:
    store = torch.distributed.FileStore(path, count)
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=count)


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # A new file for each start, since a restarted group must not read the last one's.
        path, count = f"{backend_config.folder}/{uuid.uuid4().hex}", len(worker_group)
        joining = [
            worker_group.execute_single_async(
                rank, _join, backend_config.backend, path, rank, count
            )
            for rank in range(count)
        ]
        ray.get(joining)


@dataclass
class FileRendezvous(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend
