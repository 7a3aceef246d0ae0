"""How long vectors are, and how far a matrix can stretch one."""

import numpy as np

from leastwise.solver.arrays import Floats
from leastwise.solver.kernels.norms import find_lengths, find_norms
from leastwise.solver.threads import in_slices

# About how many steps Lanczos' method takes on a large matrix, and what a small one costs, in multiplications.
_STEPS = 100
_OVERHEAD = 5000


def row_lengths(matrices: Floats) -> Floats:
    """(g, m) from (g, m, n), also where their squares would overflow."""
    lengths = np.empty(matrices.shape[:2])
    find_lengths(matrices, lengths)
    return lengths


def column_lengths(matrices: Floats) -> Floats:
    """(g, n) from (g, m, n)."""
    return row_lengths(matrices.mT)


def largest_singular_values(triangles: Floats) -> Floats:
    """(g,) from upper triangular matrices (g, p, p)."""
    triangles, norms, p = np.ascontiguousarray(triangles), np.empty((len(triangles), 1)), triangles.shape[1]
    in_slices(lambda at: find_norms(triangles[at], norms[at]), len(norms), _OVERHEAD + min(p, _STEPS) * p * p)
    return norms[:, 0]
