"""What no program can go below: one BLAS product, or one reading of the bytes by the fastest library.

A reading is timed in this process, so it leaves out the upload that a server also waits for.
"""

import numpy as np

from benchmarks.case import Side


def product(left: np.ndarray, right: np.ndarray | None = None) -> Side:
    """leftᵀ·left, or left·right."""
    return Side("BLAS product", (lambda: left.T @ left) if right is None else lambda: left @ right)


def parsing(body: bytes) -> Side:
    import simdjson

    parser = simdjson.Parser()
    return Side("simdjson parse", lambda: len(parser.parse(body)))
