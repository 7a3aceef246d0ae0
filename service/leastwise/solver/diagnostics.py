"""Checks of the assumptions, and each row's influence. Arrays are (t, n): a row for each target.

With analytic weights the checks apply to the weighted residuals, whose variance the weights claim is constant.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.solver.distributions import chi_squared_p_values, f_p_values
from leastwise.solver.extended import Floats
from leastwise.solver.projection import Projection
from leastwise.solver.solution import Solution, solve_rows
from leastwise.solver.statistics import lengths
from leastwise.solver.summarise import Rows

Test = tuple[Floats, Floats]  # statistics and p-values


@dataclass(frozen=True)
class Residuals:
    rows: Rows
    solution: Solution
    projection: Projection
    sigma: Floats
    frequencies: bool

    @cached_property
    def copies(self) -> Floats:
        """How many observations each row stands for."""
        return self.rows.weights if self.frequencies and self.rows.weights is not None else np.ones(self.rows.count)

    @cached_property
    def _root(self) -> Floats:
        return np.ones(1) if self.frequencies or self.rows.weights is None else np.sqrt(self.rows.weights)

    @cached_property
    def _pass(self) -> tuple[Floats, Floats, Floats]:
        leverage, (departures, residuals) = np.empty(self.rows.count), np.empty((2, len(self.sigma), self.rows.count))

        def work(at: slice, block: Floats) -> None:
            coordinates = self.projection.coordinates(block)
            leverage[at] = np.einsum("ij,ij->j", coordinates, coordinates)
            departures[:, at], residuals[:, at] = self.projection.departures(block), self.projection.residuals(block)

        self.projection.each(self.rows, work)
        leverage *= self._root**2
        leverage[leverage > 1 - self.projection.leverage_noise(self.solution)] = 1
        return leverage, departures, residuals * self._root / np.where(self.sigma > 0, self.sigma, np.inf)[:, None]

    @property
    def leverage(self) -> Floats:
        return self._pass[0]

    @property
    def _scaled(self) -> Floats:
        """Weighted residuals in units of sigma; zeros for a perfect fit."""
        return self._pass[2]

    @cached_property
    def _sizes(self) -> tuple[float, int]:
        return float(self.copies.sum()), int((~self.solution.dependent).sum())

    @cached_property
    def _free(self) -> Floats:
        return np.where(self.leverage < 1, 1 - self.leverage, np.nan)

    def _mean(self, values: Floats) -> Floats:
        return values @ self.copies / self._sizes[0]

    def _unless_perfect(self, values: Floats) -> Floats:
        return np.where(self.sigma > 0, values.T, np.nan).T

    def studentized(self) -> Floats:
        df, standardized = self._sizes[0] - self._sizes[1], self._scaled / np.sqrt(self._free)
        others = df - standardized**2
        return self._unless_perfect(standardized * np.sqrt((df - 1) / np.where(others > 1e-11 * df, others, np.nan)))

    def cooks_distance(self) -> Floats:
        return self._unless_perfect((self._scaled / self._free) ** 2 * self.leverage / self._sizes[1])

    def loo_rmse(self) -> Floats:
        precision = self._mean(np.broadcast_to(self._root**2, self.copies.shape))
        return self.sigma * np.sqrt(self._mean((self._scaled / self._free) ** 2) / precision)

    def durbin_watson(self) -> Floats:
        return np.asarray(np.sum(np.diff(self._scaled) ** 2, 1) / (self._scaled**2 @ self.copies))

    def jarque_bera(self) -> Test:
        centred = self._scaled - self._mean(self._scaled)[:, None]
        squares = centred * centred
        variance, third, fourth = self._mean(squares), self._mean(squares * centred), self._mean(squares * squares)
        variance[variance < 1e-20] = np.nan
        statistic = self._sizes[0] / 6 * (third**2 / variance**3 + (fourth / variance**2 - 3) ** 2 / 4)
        return statistic, chi_squared_p_values(statistic, 2)

    def breusch_pagan(self) -> Test:
        """Koenker's form, as in lmtest: n R^2 of the centred squared residuals on the design."""
        squares, intercept = self._scaled**2, self.solution.intercept
        squares -= self._mean(squares)[:, None]
        used = np.flatnonzero(self.projection.matrix[1:, : self.projection.rank_bound].any(1)) + 1

        def fill(out: Floats, at: slice) -> None:
            out[: len(used)], out[len(used) :] = self.rows.read(at)[used], squares[:, at]

        weights = self.rows.weights if self.frequencies else None
        auxiliary = solve_rows(Rows(self.rows.count, 1 + len(used), len(squares), fill, weights), intercept)
        explained, df = lengths(auxiliary.effects[int(intercept) :], 0), int((~auxiliary.dependent).sum()) - 1
        total = np.hypot(explained, auxiliary.residual_norms)
        varied = (df > 0) & (total > 1e-10 * np.sqrt(self._sizes[0]))
        statistic = np.where(varied, self._sizes[0] * (explained / total) ** 2, np.nan)
        return statistic, chi_squared_p_values(statistic, df)

    def breusch_godfrey(self) -> Test:
        """n R^2 of the residuals on the predictors and the previous residual, which is zero for the first row."""
        residuals, previous = self._scaled, np.pad(self._scaled[:, :-1], [(0, 0), (1, 0)])
        # A row's first copy follows the previous row, and its other copies follow itself.
        lagged = (previous + (self.copies - 1) * residuals) / self.copies
        within = (previous - residuals) ** 2 @ ((self.copies - 1) / self.copies)
        left = self._left_over(lagged) ** 2 @ self.copies + within
        explained = ((lagged * residuals) @ self.copies) ** 2 / np.where(left > 1e-14, left, np.nan)
        statistic = self._sizes[0] * explained / (residuals**2 @ self.copies)
        return statistic, chi_squared_p_values(statistic, 1)

    def reset(self) -> Test:
        """The F test for adding the squares and cubes of the fitted values."""
        fit = self._pass[1]
        if self.solution.intercept:
            fit = fit - fit.mean(1, keepdims=True)
        fit = fit / np.maximum(np.abs(fit).max(1, keepdims=True), 1e-300)
        powers = np.stack([fit * fit, fit * fit * fit]) * self._root
        root, residuals, df = np.sqrt(self.copies), self._scaled * np.sqrt(self.copies), np.zeros(len(fit))
        left = self._left_over(powers.reshape(-1, self.rows.count)).reshape(powers.shape) * root
        explained, direction = np.zeros(len(fit)), np.zeros_like(fit)
        for power, rest in zip(powers, left, strict=True):
            rest -= direction * np.vecdot(direction, rest)[:, None]
            length = np.linalg.norm(rest, axis=1)
            new = length > 1e-8 * np.linalg.norm(power * root, axis=1)
            direction = rest * np.where(new, 1 / length, 0)[:, None]
            explained, df = explained + np.vecdot(direction, residuals) ** 2, df + new
        spare, total = self._sizes[0] - self._sizes[1] - df, np.vecdot(residuals, residuals)
        # Where the powers explain everything the test has failed beyond measure, so rounding only caps it.
        unexplained = np.maximum(total - explained, 2.0**-52 * total)
        flat = ~self.solution.effects[int(self.solution.intercept) :].any(0)
        statistic = np.where((spare > 0) & ~flat, explained / df / (unexplained / spare), np.nan)
        return statistic, f_p_values(statistic, df, spare)

    def _left_over(self, values: Floats) -> Floats:
        """What the weighted predictors leave of each row of `values`."""
        rows, weighted, left = self.rows, values * (self.copies * self._root), np.empty_like(values)
        root = np.broadcast_to(self._root, self.copies.shape)
        coordinates = self.projection.coordinates
        parts = self.projection.spans(rows, lambda blocks: [weighted[:, at] @ coordinates(b).T for at, b in blocks])
        weights = np.concatenate(list(parts)).sum(0) @ self.projection.matrix[:, : self.projection.rank_bound].T

        def work(at: slice, block: Floats) -> None:
            left[:, at] = values[:, at] - weights @ block[: rows.width] * root[at]

        self.projection.each(rows, work)
        return left
