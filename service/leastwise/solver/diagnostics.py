"""Each row's influence, and checks of the assumptions. Arrays are (t, n) for the rows, and (t, g) for the groups.

With analytic weights the checks apply to the weighted residuals, whose variance the weights claim is constant.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from leastwise.lazy import lazy
from leastwise.solver import leverage
from leastwise.solver.arrays import Flags, Floats
from leastwise.solver.distributions import chi_squared_p_values, f_p_values
from leastwise.solver.leverage import ExtremeRows
from leastwise.solver.moments import Moments
from leastwise.solver.norms import column_lengths
from leastwise.solver.projection import Measures, measure
from leastwise.solver.rows import Rows
from leastwise.solver.solution import Solution, solve

Test = tuple[Floats, Floats]  # statistics and p-values

# A row that leaves the others less than this share of the squared residuals is extreme: subtracting would lose digits.
_LEAST_SHARE_LEFT = 1e-4
# In units of sigma, a length or a variance below these is rounding.
_NO_LENGTH = 1e-10
_NO_VARIANCE = 1e-20
# What is left of a new column, as a share of its length, if it is to count as new.
_NEW_COLUMN = 1e-8


class RowInfluence(NamedTuple):
    """Residuals are weighted, and in units of sigma. What leaves a row out is NaN where the leverage is one."""

    leverage: Floats  # (n,)
    has_leverage_one: Flags  # (n,)
    errors: Floats  # of predicting each row from the others
    studentized: Floats


@dataclass(frozen=True, eq=False)
class Residuals:
    rows: Rows
    solution: Solution
    sigma: Floats  # (t, g)
    df_residual: Floats  # (g,)
    frequencies: bool

    def _sum(self, values: Floats) -> Floats:
        """Over each group's observations."""
        return np.add.reduceat(values * self._copies if self.frequencies else values, self.rows.starts[:-1], -1)

    def _mean(self, values: Floats) -> Floats:
        return self._sum(values) / self._counts

    def _for_each_row(self, values: Floats) -> Floats:
        return values if values.shape[-1] == 1 else values.repeat(np.diff(self.rows.starts), -1)

    @lazy
    def _copies(self) -> Floats:
        """How many observations each row stands for."""
        return self.rows.weights if self.frequencies and self.rows.weights is not None else np.ones(self.rows.count)

    @lazy
    def _counts(self) -> Floats:
        return self._sum(np.ones(self.rows.count))

    @lazy
    def _root(self) -> Floats:
        """Of each row's precision."""
        return np.ones(self.rows.count) if self.frequencies or self.rows.weights is None else np.sqrt(self.rows.weights)

    @lazy
    def _measures(self) -> Measures:
        solution, frequencies = self.solution, self.frequencies
        return Measures.joined(
            self.rows.map(lambda block: measure(block, solution, leverage=True, frequencies=frequencies))
        )

    @lazy
    def _to_sigmas(self) -> Floats:
        """What a residual is multiplied by to weight it and put it in units of sigma; zero for a perfect fit."""
        factors = self._root / self._for_each_row(np.where(self.sigma > 0, self.sigma, np.inf))
        # Where one row dwarfs the others, their residuals give sigma to more digits than the moments do.
        variance = self._sum(np.square(self._measures.residuals * factors)) / self.df_residual
        return factors / self._for_each_row(np.sqrt(np.where(variance > 0, variance, 1)))

    @lazy
    def _scaled(self) -> Floats:
        return self._measures.residuals * self._to_sigmas

    @lazy
    def influence(self) -> RowInfluence:
        freedom, df = self._measures.freedom, self._for_each_row(self.df_residual)
        left = df - self._scaled**2 / freedom
        studentized = self._scaled * np.sqrt((df - 1) / (freedom * left))
        found = RowInfluence(
            self._measures.leverage, np.zeros(len(freedom), np.bool_), self._scaled / freedom, studentized
        )
        extreme = freedom < self._for_each_row(leverage.least_freedom(self.solution))
        extreme |= (left < _LEAST_SHARE_LEFT * df).any(0) & (df > 1)
        if extreme.any():
            self._refit_without(extreme, found)
        # With one degree of freedom, the other rows fit perfectly.
        np.copyto(studentized, np.nan, where=self._for_each_row((self.sigma == 0) | (self.df_residual == 1)))
        return found

    def _refit_without(self, extreme: Flags, found: RowInfluence) -> None:
        rows = self.rows
        extremes = ExtremeRows.joined(list(rows.map(lambda block: ExtremeRows.of(block, extreme[block.rows]))))
        others = Moments.stacked(rows.sum(lambda block: leverage.without(block, extreme[block.rows], rows.width)))
        left_out, at = leverage.leave_out(extremes, others, self.solution), extremes.rows
        their_sigma = left_out.residual_norms / np.sqrt(self.df_residual[extremes.groups] - 1)
        standardized = left_out.errors * self._root[at] * np.sqrt(left_out.freedom)
        found.leverage[at] = 1 - np.nan_to_num(left_out.freedom)
        found.has_leverage_one[at] = left_out.has_leverage_one
        found.errors[:, at] = left_out.errors * self._to_sigmas[:, at]
        found.studentized[:, at] = standardized / np.where(their_sigma > 0, their_sigma, np.nan)

    def cooks_distance(self) -> Floats:
        share = np.where(self.sigma > 0, 1 / self.solution.ranks, np.nan)
        return self.influence.errors**2 * self.influence.leverage * self._for_each_row(share)

    def loo_rmse(self) -> Floats:
        return self.sigma * np.sqrt(self._mean(self.influence.errors**2) / self._mean(self._root**2))

    @lazy
    def _previous(self) -> Floats:
        """The residual of the row before, and zero for a group's first."""
        previous = np.roll(self._scaled, 1, -1)
        previous[:, self.rows.starts[:-1]] = 0
        return previous

    def durbin_watson(self) -> Floats:
        steps = self._scaled - self._previous
        steps[:, self.rows.starts[:-1]] = 0
        # Only a row's first copy differs from the observation before it.
        return self._sum(steps**2 / self._copies) / self._sum(self._scaled**2)

    def jarque_bera(self) -> Test:
        centred = self._scaled - self._for_each_row(self._mean(self._scaled))
        squares = centred * centred
        variance, third, fourth = self._mean(squares), self._mean(squares * centred), self._mean(squares * squares)
        variance[variance < _NO_VARIANCE] = np.nan
        statistic = self._counts / 6 * (third**2 / variance**3 + (fourth / variance**2 - 3) ** 2 / 4)
        return statistic, chi_squared_p_values(statistic, 2)

    def _regress(self, rows: Rows) -> Solution:
        """Other targets on the fit's own columns. All groups have one rank."""
        solution = self.solution
        kept = np.flatnonzero(~solution.dependent[0])
        roughness = np.concatenate([solution.roughness[kept], np.ones(rows.targets)])
        return solve(Moments.of(rows), solution.columns[kept], roughness)

    def breusch_pagan(self) -> Test:
        """Koenker's form, as in lmtest: n R^2 of the centred squared residuals on the design."""
        squares = self._scaled**2
        squares -= self._for_each_row(self._mean(squares))
        weights = self.rows.weights if self.frequencies else None
        auxiliary = self._regress(replace(self.rows.with_targets(squares.T), weights=weights))
        explained, df = column_lengths(auxiliary.effects[:, int(auxiliary.intercept) :]).T, auxiliary.ranks - 1
        total = np.hypot(explained, auxiliary.residual_norms.T)
        varied = (df > 0) & (total > _NO_LENGTH * np.sqrt(self._counts))
        statistic = np.where(varied, self._counts * (explained / total) ** 2, np.nan)
        return statistic, chi_squared_p_values(statistic, df)

    @lazy
    def _additions(self) -> Floats:
        """(3, t, n) the columns that the tests add: the lagged residual, and the fit's square and cube."""
        # A row's first copy follows the previous row, and its other copies follow itself.
        lagged = (self._previous + (self._copies - 1) * self._scaled) / self._copies
        fit = self._measures.departures
        if self.solution.intercept:
            fit = fit - self._for_each_row(self._mean(fit))
        largest = np.maximum.reduceat(np.abs(fit), self.rows.starts[:-1], -1)
        fit = fit / self._for_each_row(np.where(largest > 0, largest, 1))
        return np.stack([lagged, fit * fit * self._root, fit * fit * fit * self._root])

    @lazy
    def _left_over(self) -> Floats:
        """What the weighted predictors leave of the additions."""
        rows = self.rows.with_targets((self._additions / self._root).reshape(-1, self.rows.count).T)
        auxiliary = self._regress(rows)
        residuals = Measures.joined(rows.map(lambda block: measure(block, auxiliary))).residuals
        return residuals.reshape(self._additions.shape) * self._root

    def breusch_godfrey(self) -> Test:
        """n R^2 of the residuals on the predictors and the previous residual."""
        residuals, copies = self._scaled, self._copies
        among_copies = (self._previous - residuals) ** 2 * (copies - 1) / copies**2
        left = self._sum(self._left_over[0] ** 2 + among_copies)
        explained = self._sum(self._additions[0] * residuals) ** 2 / np.where(left > _NEW_COLUMN**2, left, np.nan)
        statistic = self._counts * explained / self._sum(residuals**2)
        return statistic, chi_squared_p_values(statistic, 1)

    def reset(self) -> Test:
        """The F test for adding the squares and cubes of the fitted values."""
        explained, df = np.zeros((2, *self.sigma.shape))
        direction = np.zeros_like(self._scaled)
        for power, left in zip(self._additions[1:], self._left_over[1:], strict=True):
            new = left - direction * self._for_each_row(self._sum(direction * left))
            length = np.sqrt(self._sum(new**2))
            counts = length > _NEW_COLUMN * np.sqrt(self._sum(power**2))
            direction = new * self._for_each_row(np.where(counts, 1 / length, 0))
            explained += self._sum(direction * self._scaled) ** 2
            df += counts
        spare, total = self.df_residual - df, self._sum(self._scaled**2)
        # Where the powers explain everything the test has failed beyond measure, so rounding only caps it.
        unexplained = np.maximum(total - explained, 2.0**-52 * total)
        flat = ~self.solution.effects[:, int(self.solution.intercept) :].any(1).T
        statistic = np.where((spare > 0) & ~flat, explained / df / (unexplained / spare), np.nan)
        return statistic, f_p_values(statistic, df, spare)
