"""One pass over the variables: the sums that Pearson's correlation needs. Tallies of several chunks add."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np

from leastwise import budget
from leastwise.notices import MOST_ROWS_LISTED
from leastwise.operations.correlation.variables import Variables
from leastwise.operations.samples import Omissions
from leastwise.solver.correlation.pairwise import PairMoments, pair_moments
from leastwise.solver.moments import Moments
from leastwise.solver.summarise import NotFinite, summarise
from leastwise.tables.columns import Table

Sums = TypeVar("Sums", Moments, PairMoments)


@dataclass(frozen=True)
class Tally:
    """Rows without gaps are in `moments`. A chunk that keeps its gaps is in `pairs` instead."""

    omissions: Omissions
    moments: Moments | None = None
    pairs: PairMoments | None = None

    def __add__(self, other: "Tally") -> "Tally":
        sums = _total(self.moments, other.moments), _total(self.pairs, other.pairs)
        return Tally(self.omissions + other.omissions, *sums)

    def all_pairs(self) -> PairMoments:
        pairs = _total(PairMoments.of(self.moments) if self.moments else None, self.pairs)
        assert pairs is not None
        return pairs


def _total(*parts: Sums | None) -> Sums | None:
    present = [part for part in parts if part is not None]
    return reduce(add, present) if present else None


def tally_chunk(names: list[str], missing: str, slices: int, table: Table) -> Tally:
    return tally(Variables.of_table(table, names), missing, slices)[0]


def tally(variables: Variables, missing: str, slices: int) -> tuple[Tally, Variables]:
    """The tally, and the variables without any rows that it dropped."""
    n_rows, size = variables.n_rows, len(variables.names)
    try:
        return Tally(Omissions(n_rows), moments_of(variables, slices)), variables
    except NotFinite:
        series = variables.series()
    variables.refuse_extremes(series)
    budget.claim(10 * series.size, 6 * size * series.size)
    if missing == "pairwise":
        return Tally(Omissions(n_rows), pairs=pair_moments(series)), variables.holding(series)
    gaps = np.isnan(series)
    if missing == "error":
        raise variables.fault(gaps, "has no value", 'Fill the gap, or set `missing` to "drop"')
    incomplete = gaps.any(axis=0)
    kept, dropped = variables.holding(series.compress(~incomplete, axis=1)), np.flatnonzero(incomplete)
    return Tally(Omissions(n_rows, len(dropped), dropped[:MOST_ROWS_LISTED]), moments_of(kept, slices)), kept


def moments_of(variables: Variables, slices: int) -> Moments | None:
    if not variables.n_rows:
        return None
    rows, pieces = variables.rows(), max(slices, 2)
    memory = rows.width * (rows.width * (8 + 2 * pieces**2) + min(rows.count, rows.block_size) * (1 + pieces))
    budget.claim(8 * memory, rows.width**2 * rows.count * slices**2)
    moments = summarise(rows, slices)
    if moments.slices == 1:
        # Plain products are taken about the first rows' mean, and cancel if that is far from the mean of all.
        sums, squares = moments.products.hi[0, 1:], moments.products.hi.diagonal()[1:]
        if ((sums * sums > squares * moments.count * 0.95) & (moments.low < moments.high)[1:]).any():
            return moments_of(variables, 2)
    return moments
