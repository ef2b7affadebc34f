"""Two settings of the C libraries under torch. Where a library lacks one, nothing is done."""

import ctypes

import torch

_LIBRARIES = ctypes.CDLL(torch._C.__file__)
_OMP_PAUSE_SOFT = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _call(name: str, *arguments: int) -> None:
    if function := getattr(_LIBRARIES, name, None):
        function(*arguments)


def release_workers() -> None:
    """End the OpenMP workers of the calling thread. Its next large operation starts new ones.

    Each thread that uses torch has its own. Once there are more workers than cores, idle ones
    included, GNU's OpenMP has them all sleep between operations, and two cores are slower than one.
    """
    _call("omp_pause_resource_all", _OMP_PAUSE_SOFT)


def keep_freed_memory() -> None:
    """Or glibc hands each training step's large tensors back to the kernel, and faults them in."""
    _call("mallopt", _M_MMAP_THRESHOLD, 2**30)
    _call("mallopt", _M_TRIM_THRESHOLD, 2**31 - 1)
