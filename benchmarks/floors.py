"""What no program can go below: one BLAS product, or one reading of the bytes by the fastest library.

A reading is timed in this process, so it leaves out the upload that a server also waits for.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
from threadpoolctl import ThreadpoolController

from benchmarks.case import Side

_SMALL = 100_000


def product(X: np.ndarray, Y: np.ndarray | None = None) -> Side:
    """XᵀX or XᵀY. Each core takes a share of the rows, since BLAS's own threads gain little on a tall matrix."""
    Y = X if Y is None else Y
    if X.size < _SMALL:
        return Side("BLAS product", lambda: X.T @ Y)
    blas, cores = ThreadpoolController(), os.cpu_count()
    shares = np.array_split(X, cores), np.array_split(Y, cores)

    def run() -> np.ndarray:
        with blas.limit(limits=1, user_api="blas"), ThreadPoolExecutor(cores) as pool:
            return sum(pool.map(lambda left, right: left.T @ right, *shares))

    return Side("BLAS product", run)


def parsing(body: bytes) -> Side:
    parser = import_module("simdjson").Parser()
    return Side("simdjson parse", lambda: len(parser.parse(body)))
