"""Kendall's tau-b, by Knight's method: sort on one variable and count the other's inversions while merging."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from leastwise.solver.arrays import Flags, Floats
from leastwise.solver.correlation.pairwise import Integers, batches
from leastwise.solver.correlation.ranks import Association, Ranks
from leastwise.solver.correlation.significance import cosine, two_tails

MOST_ROWS_EXACT = 49
_LONGEST_RUN = 32


def kendall(ranks: Ranks, count: Floats) -> Association:
    """`count` holds the rows that each pair shares."""
    pairs = count * (count - 1) / 2
    tied, triples = _ties(ranks)
    untied = pairs - tied
    score = untied.copy()
    codes, levels = _codes(ranks, tied.diagonal() > 0)
    # Variables with few values, such as ratings, are quicker to cross-tabulate than to sort.
    coarse = np.maximum.outer(levels, levels) ** 2 <= 2 * ranks.n_rows
    distinct = ~np.tri(len(count), dtype=np.bool_)
    for first, second in batches(distinct & coarse, ranks.n_rows):
        size = int(max(levels[first].max(), levels[second].max()))
        score[first, second] = score[second, first] = _tabulated_score(codes[first], codes[second], size)
    for first, second in batches(distinct & ~coarse, ranks.n_rows):
        cell, shared = (first, second), ranks.present[first] & ranks.present[second]
        # Rows that a pair lacks go to the end of both orders, where they make no inversion.
        leading, following = (np.where(shared, ranks.below[side], ranks.n_rows) for side in cell)
        keys = leading.astype(np.int64) << 32 | following
        keys.sort()
        score[cell] -= tied[second, first] + 2 * _inversions(keys.astype(np.int32))
        if (tied[cell] * tied[second, first]).any():
            lacking = ranks.n_rows - count[cell]
            score[cell] += _equal_pairs(keys) - lacking * (lacking - 1) / 2
        score[second, first] = score[cell]

    tau = cosine(score, untied)
    # Kendall's variance under ties, rearranged as a sum of positive terms so that heavy ties cancel nothing.
    mixed = count * (count - 1) * (count - 2) - triples
    variance = untied * untied.T / np.maximum(pairs, 1) + mixed * mixed.T / np.maximum(18 * pairs * (count - 2), 1)
    p_values = 2 * ndtr(-np.abs(score) / np.sqrt(np.where(np.isnan(tau), np.nan, variance)))
    exact = (tied + tied.T == 0) & (count >= 2) & (count <= MOST_ROWS_EXACT)
    for n_rows in np.unique(count[exact]):
        cells = exact & (count == n_rows)
        p_values[cells] = two_tails(_orderings(int(n_rows)), (pairs[cells] - score[cells]) / 2)
    return Association(tau, p_values)


def _ties(ranks: Ranks) -> tuple[Floats, Floats]:
    """Sums of t(t-1)/2 and of t(t-1)(t-2) over variable i's runs of t equal values, on the rows that have j."""
    size = len(ranks.present)
    tied, triples = np.zeros((2, size, size))
    has_ties = np.asarray(((ranks.through - ranks.below > 1) & ranks.present).any(axis=1))
    has_gaps = np.asarray(~ranks.present.all(axis=1))
    own = np.eye(size, dtype=np.bool_)
    for cell in batches(has_ties[:, np.newaxis] & (has_gaps | own), ranks.n_rows):
        shared: Flags = ranks.present[cell[0]] & ranks.present[cell[1]]
        below, through = ranks.among(cell[0], shared)
        others = (through - below - shared).astype(np.float64)
        tied[cell], triples[cell] = others.sum(axis=1) / 2, np.vecdot(others, others - 1)
    # A partner without gaps takes no rows away.
    for sums in (tied, triples):
        sums[:, ~has_gaps] = sums.diagonal()[:, np.newaxis]
    return tied, triples


def _codes(ranks: Ranks, wanted: Flags) -> tuple[Integers, Integers]:
    """The wanted variables' values numbered from 1, with 0 for a gap, and a bound on each variable's numbers."""
    codes, levels = np.zeros(ranks.below.shape, np.int32), np.full(len(wanted), ranks.n_rows + 1)
    for variable in np.flatnonzero(wanted):
        numbers = np.cumsum(np.bincount(ranks.below[variable]) > 0, dtype=np.int32)
        codes[variable] = numbers.take(ranks.below[variable]) * ranks.present[variable]
        levels[variable] = numbers[-1] + 1
    return codes, levels


def _tabulated_score(first: Integers, second: Integers, levels: int) -> Integers:
    """Concordant less discordant pairs in each row, from the table of the two variables' codes."""
    cells = (np.arange(len(first))[:, np.newaxis] * levels + first) * levels + second
    table = np.bincount(cells.ravel(), minlength=len(first) * levels**2).reshape(-1, levels, levels)[:, 1:, 1:]
    earlier = table[:, :-1].cumsum(axis=1)
    passed = earlier.cumsum(axis=2)
    return np.asarray(np.vecdot(table[:, 1:], 2 * passed - earlier - passed[..., -1:]).sum(axis=1))


def _equal_pairs(ordered: Integers) -> Integers:
    """The pairs of equal values in each sorted row."""
    places = np.arange(1, ordered.shape[1])
    run_starts = np.maximum.accumulate(places * (ordered[:, 1:] != ordered[:, :-1]), axis=1)
    return np.asarray((places - run_starts).sum(axis=1))


def _inversions(values: Integers) -> Integers:
    """The pairs in each row whose earlier value is the larger. No value may exceed the length of a row."""
    size, length = values.shape
    merges = ((length - 1) // _LONGEST_RUN).bit_length()
    width = -(-length >> merges)
    keys = np.full((size, width << merges), 2 * length, np.int32)
    np.multiply(values, 2, out=keys[:, :length])

    # Short runs are compared directly, laid side by side so that each comparison covers all of them.
    runs = np.ascontiguousarray(keys.reshape(-1, width).T)
    found = np.zeros(runs.shape, np.uint8)
    for lag in range(1, width):
        found[lag:] += (runs[:-lag] > runs[lag:]).view(np.uint8)
    total = found.sum(axis=0, dtype=np.int32).reshape(size, -1).sum(axis=1, dtype=np.int64)

    # The last bit marks a block's later half. Each of its values is sorted forward past the larger earlier ones.
    places = np.arange(keys.shape[1])
    for _ in range(merges):
        keys &= ~1
        keys.reshape(-1, 2, width)[:, 1] |= 1
        keys.reshape(-1, 2 * width).sort()
        landed = (keys & 1).reshape(size, -1, 2 * width).sum(axis=1, dtype=np.int32)
        total += keys.shape[1] // (2 * width) * (width * (3 * width - 1) // 2) - landed @ places[: 2 * width]
        width *= 2
    return np.asarray(total)


@cache
def _orderings(n_rows: int) -> Floats:
    """How many orderings of `n_rows` values have each number of inversions."""
    return np.ones(1) if n_rows == 1 else np.convolve(_orderings(n_rows - 1), np.ones(n_rows))
