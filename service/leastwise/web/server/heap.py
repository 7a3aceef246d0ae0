"""How a worker gets memory from the system and gives it back. With any C library but glibc, the defaults stand."""

import ctypes
import gc
import mmap
import platform
from io import BytesIO

import numpy as np

from leastwise.limits import MIB

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# From <malloc.h> and <sys/mman.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_MADV_HUGEPAGE = 14

# A block of this size is mapped by itself, and goes back to the system as soon as it is freed.
_LARGE_BLOCK_BYTES = 16 * MIB
# This much free memory is kept for the next request.
_KEPT_BYTES = 48 * MIB


def tune() -> None:
    """Let a run of requests reuse the same pages, in one arena that `give_back` can empty."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def give_back() -> None:
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def blank(size: int) -> BytesIO:
    """A buffer to fill with `size` bytes. Its pages are touched only as it fills, and `getvalue` makes no copy."""
    zeros = bytes(size)
    if _GLIBC and size >= _LARGE_BLOCK_BYTES:
        # Faulting small pages in one by one costs a quarter of a large fit.
        start = np.frombuffer(zeros, np.uint8).ctypes.data
        first_page = start - start % mmap.PAGESIZE
        _GLIBC.madvise(ctypes.c_void_p(first_page), ctypes.c_size_t(size), _MADV_HUGEPAGE)
    return BytesIO(zeros)
