"""Blocks of rows on several cores. The split is fixed by the data, so the answer does not depend on the cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Outcome = TypeVar("Outcome")

_MOST_SPANS = 8
_lock, _blas_limit, _passes = Lock(), ExitStack(), 0


def allowed() -> int:
    """How many threads one pass may use."""
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(setting))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def block_rows(width: int) -> int:
    """Rows in a block: few enough to stay in cache, enough to keep BLAS busy."""
    return min(max((1 << 18) // width, 1024), 1 << 15)


def over_blocks(work: Callable[[list[slice]], Outcome], n_rows: int, size: int) -> Iterator[Outcome]:
    """`work` on each span of consecutive blocks of at most `size` rows, in order."""
    blocks = [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
    length = max(2, -(-len(blocks) // _MOST_SPANS))
    spans = [blocks[start : start + length] for start in range(0, len(blocks), length)]
    if len(spans) < 2 or (threads := allowed()) < 2:
        yield from map(work, spans)
        return
    with _one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, spans)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    # The limit is process-wide, so only the last of several overlapping passes may lift it.
    global _passes
    with _lock:
        if not _passes:
            _blas_limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        _passes += 1
    try:
        yield
    finally:
        with _lock:
            _passes -= 1
            if not _passes:
                _blas_limit.close()
