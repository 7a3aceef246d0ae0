"""Blocks of rows on several cores. The split is fixed by the data, so the answer does not depend on the cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Outcome = TypeVar("Outcome")

_MOST_SPANS = 8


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
    if len(blocks) < 2:
        yield from map(work, [blocks] * len(blocks))
        return
    count = min(_MOST_SPANS, len(blocks))
    spans = [blocks[len(blocks) * index // count : len(blocks) * (index + 1) // count] for index in range(count)]
    with serial_blas, ThreadPoolExecutor(allowed()) as pool:
        yield from pool.map(work, spans)


def shared_matmul(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """a @ b, on several cores if the matrices are large in every direction."""
    if a.ndim > 2 or len(a) < 512 or min(b.shape) < 256:
        return a @ b
    product = np.empty((len(a), b.shape[1]))
    list(over_blocks(lambda blocks: [np.matmul(a[at], b, product[at]) for at in blocks], len(a), 256))
    return product


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread, since its own threads change the order of a sum and would compete with ours.

    The limit is process-wide, so only the last of several overlapping users lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0
        self._lowered: list[tuple[Any, int]] = []

    @cached_property
    def _libraries(self) -> list[Any]:
        return list(ThreadpoolController().select(user_api="blas").lib_controllers)

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._lowered = [(blas, count) for blas in self._libraries if (count := blas.get_num_threads()) > 1]
                for blas, _ in self._lowered:
                    blas.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for blas, count in self._lowered:
                    blas.set_num_threads(count)


serial_blas = _SerialBlas()
