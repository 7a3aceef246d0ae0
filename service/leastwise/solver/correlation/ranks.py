"""Ranks, from one sort of each variable, also among any subset of its rows."""

from dataclasses import dataclass

import numpy as np

from leastwise.budget import checkpoint
from leastwise.solver.arrays import Flags, Floats
from leastwise.solver.correlation.pairwise import BATCH_CELLS, Integers


@dataclass(frozen=True)
class Association:
    """A rank coefficient for each pair of variables, with the p-value of its test of independence."""

    coefficient: Floats
    p_values: Floats


@dataclass(frozen=True)
class Ranks:
    """Variables × rows. `below` counts a variable's smaller values, and `through` those that are no larger."""

    present: Flags
    order: Integers
    below: Integers
    through: Integers

    @classmethod
    def of(cls, series: Floats) -> "Ranks":
        size, n_rows = series.shape
        present = ~np.isnan(series)
        order, below, through = np.empty((3, size, n_rows), np.int32)
        step = max(1, BATCH_CELLS // n_rows)
        for start in range(0, size, step):
            checkpoint()
            part = slice(start, start + step)
            # Gaps go last as infinities: one NaN would turn off NumPy's vectorised sort.
            values = series[part] if present[part].all() else np.where(present[part], series[part], np.inf)
            order[part] = places = np.argsort(values)
            places += _starts(places)
            ordered = values.take(places)
            first = np.ones(values.shape, np.bool_)
            np.not_equal(ordered[:, 1:], ordered[:, :-1], out=first[:, 1:])
            if first.all():
                below[part].reshape(-1)[places] = np.arange(n_rows, dtype=np.int32)
                np.add(below[part], 1, out=through[part])
            else:
                runs = np.flatnonzero(first)
                lengths, run_of = np.diff(runs, append=first.size), np.empty(values.shape, np.intp)
                run_of.reshape(-1)[places.ravel()] = np.repeat(np.arange(len(runs)), lengths)
                below[part] = (runs % n_rows).astype(np.int32).take(run_of)
                through[part] = (runs % n_rows + lengths).astype(np.int32).take(run_of)
        return cls(present, order, below, through)

    @property
    def n_rows(self) -> int:
        return int(self.present.shape[1])

    def among(self, variables: Integers, kept: Flags) -> tuple[Integers, Integers]:
        """`below` and `through` of these variables, counting only the kept rows of each; zero in the others."""
        below, through = self.below[variables], self.through[variables]
        if kept.all():
            return below, through
        passed = np.zeros((len(variables), self.n_rows + 1), np.int32)
        np.cumsum(kept.take(self.order[variables] + _starts(kept)), axis=1, dtype=np.int32, out=passed[:, 1:])
        starts = _starts(passed)
        return passed.take(below + starts) * kept, passed.take(through + starts) * kept

    def centred(self) -> Floats:
        """Twice the mid-ranks, less their mean: whole numbers. For variables without gaps."""
        return (self.below + self.through - self.n_rows).astype(np.float64)


def _starts(array: Flags | Integers) -> Integers:
    """Where each row begins in the flattened array. `take` with these is much quicker than `take_along_axis`."""
    return np.arange(0, array.size, array.shape[1])[:, np.newaxis]
