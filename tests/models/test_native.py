import sys

import psutil
import pytest
import torch
from running import wait_for

from senti_ray.models.native import release_workers


@pytest.mark.skipif(sys.platform != "linux", reason="only GNU's OpenMP ends its workers")
def test_released_workers_end_and_torch_starts_new_ones():
    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    values = torch.ones(1 << 20)
    torch.set_num_threads(3)
    try:
        release_workers()
        before = threads()
        assert values.sum() == len(values)
        workers = threads() - before
        release_workers()
        assert len(workers) == 2
        wait_for(lambda: not workers & threads())
        assert values.sum() == len(values)
    finally:
        torch.set_num_threads(1)
