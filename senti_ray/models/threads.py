"""Keep torch's worker threads quick when several Python threads take turns with it."""

import ctypes

import torch

_SOFT = 1  # omp_pause_soft
# Some builds of torch have an OpenMP that is older than this call, or none.
_pause = getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None)


def release_workers() -> None:
    """End the OpenMP workers of the calling thread. Its next large operation starts new ones.

    Each thread that uses torch has its own. Once there are more workers than cores, idle ones
    included, GNU's OpenMP has them all sleep between operations, and two cores are slower than one.
    """
    if _pause:
        _pause(_SOFT)
