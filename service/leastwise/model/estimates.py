"""A solution in terms of the caller's columns, which are neither shifted nor centred."""

from dataclasses import dataclass

import numpy as np

from leastwise.design.centring import origins_of, recentring
from leastwise.design.design import Design
from leastwise.lazy import lazy
from leastwise.solver import extended
from leastwise.solver.arrays import HIGH, Extended, Flags, Floats
from leastwise.solver.extended import Sparse
from leastwise.solver.kernels.elimination import ROUNDING
from leastwise.solver.norms import column_lengths, row_lengths
from leastwise.solver.solution import Solution

# A coefficient whose standard error would be below this has underflowed, or is about to.
_SMALLEST = 1e-290


@dataclass(frozen=True, eq=False)
class Estimates:
    """A solution with dependent columns is that of one group."""

    design: Design
    solution: Solution

    @lazy
    def _is_centred(self) -> bool:
        return any(centre.value for centre in self.design.centres.values())

    def _recentring(self, *, undone: bool = False) -> Sparse:
        centred = origins_of(self.design)
        zeros = dict.fromkeys(centred, 0.0)
        return recentring(self.design, self.design.coefficients, *((centred, zeros) if undone else (zeros, centred)))

    @lazy
    def _to_callers(self) -> Sparse:
        """From the coefficients of centred columns to those of the caller's."""
        return self._recentring().transposed

    @lazy
    def uncentring(self) -> Sparse | None:
        """The caller's columns in terms of the centred ones, if there is any difference."""
        return self._recentring(undone=True) if self._is_centred else None

    def map(self, shifted: Extended) -> Extended:
        """(g, 2, q, q + t) a root of the covariance and the coefficients, from those of the shifted columns."""
        solution = self.solution
        solved = solution.with_origin(shifted, np.zeros(solution.shift.shape))
        if np.count_nonzero(solution.residual_norms) < solution.residual_norms.size:
            solution.clear_noise(solved)
        if not self._is_centred:
            return solved
        solved = self._to_callers @ solved
        if (dependent := solution.dependent[0]).any():
            # Mapping back can give weight to a dropped column, which is then spread over those that it depends on.
            solved = extended.add(solved, Sparse.of_dense(self.aliases) @ solved[:, :, dependent], -1)
        return solved

    @lazy
    def solved(self) -> Extended:
        """With the root of the inverse of D'D."""
        return self.map(self.solution.solved)

    @lazy
    def root_lengths(self) -> Floats:
        """(g, q) the classical standard errors, in units of sigma."""
        return row_lengths(self.solved[:, HIGH, :, : self.solution.q])

    @lazy
    def factor(self) -> Floats:
        """(g, q, q) the columns in the orthonormal basis. The intercept's row is still that of shifted columns."""
        factor = self.solution.factor[:, :, : self.solution.q]
        return factor if self.uncentring is None else (self.uncentring @ extended.extend(factor.mT))[:, HIGH].mT

    @lazy
    def spreads(self) -> Floats:
        """(g, q) the length of each column once the intercept is taken out."""
        return column_lengths(self.factor[:, int(self.solution.intercept) :])

    @lazy
    def roundings(self) -> Floats:
        """(d,) for each dependent column, the length that rounding may leave of its combination."""
        solution, dependent = self.solution, self.solution.dependent[0]
        in_units = ROUNDING * np.abs(solution.nulls[0, dependent]) @ solution.sizes[0, : solution.q]
        return np.asarray(in_units * solution.units[0, : solution.q][dependent])

    @lazy
    def aliases(self) -> Floats:
        """(q, d) for each dependent column, the combination that vanishes."""
        solution, dependent = self.solution, self.solution.dependent[0]
        units = solution.units[0, : solution.q]
        aliases: Floats = solution.nulls[0, dependent].T * units[dependent] / units[:, None]
        if solution.intercept:
            offsets = solution.shift[0, : solution.q, None] * aliases
            constant = aliases[0] - offsets.sum(0)
            noise = 4 * self.roundings / solution.factor[0, 0, 0] + 1e-15 * np.abs(offsets).sum(0)
            aliases[0] = np.where(np.abs(constant) > noise, constant, 0)
        if self._is_centred:
            aliases = (self._to_callers @ extended.extend(aliases[None]))[0, HIGH]
            # Each combination is to hold just one dependent column.
            for place, column in enumerate(np.flatnonzero(dependent)):
                aliases[:, place + 1 :] -= np.outer(aliases[:, place], aliases[column, place + 1 :])
        return aliases

    @lazy
    def representable(self) -> Flags:
        """(g,) whether the coefficients neither overflow, nor underflow to a zero that would pass for an estimate."""
        solution, q = self.solution, self.solution.q
        targets = np.hypot(column_lengths(solution.effects), solution.residual_norms)[:, None]
        reach = (self.root_lengths + solution.dependent)[..., None]
        finite = np.isfinite(self.solved[:, HIGH, :, q:] + solution.solved[:, HIGH, :, q:] + reach)
        return np.asarray((finite & ((np.minimum(reach, 1) * targets > _SMALLEST) | (targets == 0))).all((1, 2)))
