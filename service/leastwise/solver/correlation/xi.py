"""Chatterjee's xi (A new coefficient of correlation, 2021): how far variable j is a function of variable i."""

import numpy as np
from scipy.special import ndtr

from leastwise.budget import checkpoint
from leastwise.solver.arrays import Floats
from leastwise.solver.correlation.pairwise import Integers, batches
from leastwise.solver.correlation.ranks import Association, Ranks

# Not a seed that someone would pick for the data too, which could line the shuffle up with it.
_SEED = 0x5D1C_93A7_E24B


def xi(ranks: Ranks, count: Floats) -> Association:
    """`count` holds the rows that each pair shares."""
    size, n_rows = ranks.present.shape
    # Ties in i are broken at random: left in input order, rows sorted by j would look like a function of anything.
    shuffle = np.random.default_rng(_SEED).permutation(n_rows)
    orders = np.argsort(ranks.below.astype(np.int64) * n_rows + shuffle)
    complete = count == n_rows
    jumps, spread, variance = np.zeros((3, size, size))

    for variables, _ in batches(np.diag(complete.diagonal()), n_rows):
        own = ranks.below[variables], ranks.through[variables], count[variables, variables]
        spread[:, variables], variance[:, variables] = _null_moments(*own)
    for variable in np.flatnonzero(complete.diagonal()):
        checkpoint()
        jumps[variable] = np.abs(np.diff(ranks.through.take(orders[variable], axis=1))).sum(axis=1)

    for cell in batches(~complete, n_rows):
        below, through = ranks.among(cell[1], ranks.present[cell[0]] & ranks.present[cell[1]])
        spread[cell], variance[cell] = _null_moments(below, through, count[cell])
        path = np.take_along_axis(through, orders[cell[0]], axis=1)
        # A row that the pair lacks has rank zero. It repeats the rank before it, and so makes no jump.
        latest = np.maximum.accumulate(np.arange(n_rows) * (path > 0), axis=1)
        path = np.take_along_axis(path, latest, axis=1)
        jumps[cell] = (np.abs(np.diff(path)) * (path[:, :-1] > 0)).sum(axis=1)

    spread[(spread == 0) | (spread.T == 0)] = np.nan
    coefficient = np.clip(1 - count * jumps / (2 * spread), -1, 1)
    return Association(coefficient, ndtr(-coefficient * np.sqrt(count / variance)))


def _null_moments(below: Integers, through: Integers, count: Floats) -> tuple[Floats, Floats]:
    """The sum that scales xi, and the variance of √n·xi under independence, ties allowed (theorem 2.2).

    Both depend on j alone. Rows that are left out have rank zero.
    """
    n = np.maximum(count, 1)[:, np.newaxis]
    spread = np.vecdot(below, n - below)
    # The variance is the mean square of the doubly centred min(rank, rank'). Taking the lowest rank from all of them
    # changes nothing, and keeps the sums from cancelling when nearly every value is the lowest.
    ordered = np.sort(through).astype(np.float64)
    lowest = np.take_along_axis(ordered, (ordered.shape[1] - n).astype(np.intp), axis=1)
    ordered = np.maximum(ordered - lowest, 0)
    later = np.arange(ordered.shape[1] - 1, -1, -1.0)
    weighted = (2 * later + 1) * ordered
    margins = (np.cumsum(ordered, axis=1) + later * ordered) / n
    mean = weighted.sum(axis=1) / n[:, 0]
    square = np.vecdot(weighted, ordered) - 2 * np.vecdot(margins, margins) * n[:, 0] + mean * mean
    return spread, square * n[:, 0] ** 2 / np.where(spread > 0, spread, np.nan) ** 2
