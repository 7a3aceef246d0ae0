"""From a solution to the numbers that a fit reports. Each has a last axis for the target."""

import math
from dataclasses import dataclass, replace

import numpy as np

from leastwise.solver.distributions import f_p_values, log10_t_p_values, t_p_values, t_quantile
from leastwise.solver.extended import Extended, Floats, matmul
from leastwise.solver.factorisation import invert_upper
from leastwise.solver.moments import Moments
from leastwise.solver.sandwich import Sandwich
from leastwise.solver.solution import Solution


def lengths(array: Floats, axis: int) -> Floats:
    """Euclidean lengths, without squares that could overflow."""
    if array.size > 512:
        # Squares are ten times faster, and as good if no sum of them comes near the ends of the range.
        moved = np.moveaxis(array, axis, -1)
        squares = np.einsum("...i,...i->...", moved, moved)
        if 1e-250 < squares.min() <= squares.max() < 1e250:
            return np.asarray(np.sqrt(squares))
    return np.asarray(np.hypot.reduce(array, axis, initial=0.0))


def _positive(values: Floats) -> Floats:
    """With NaN in place of zero, so that what is divided by it is undefined."""
    return values if np.count_nonzero(values) == values.size else np.where(values > 0, values, np.nan)


@dataclass(frozen=True, slots=True)
class Estimates:
    """A solution in terms of the caller's columns."""

    solved: Extended  # (q, q + t) the root of the inverse of D'D, then the coefficients
    factor: Floats  # (q, q)
    aliases: Floats  # (q, d) for each dependent column, the combination that vanishes

    @classmethod
    def of(cls, solution: Solution) -> "Estimates":
        aliases = solution.nulls
        if aliases.size and solution.intercept:
            offsets = solution.shift[: len(aliases), None] * aliases
            constant = aliases[0] - offsets.sum(0)
            noise = 4 * solution.slack + 1e-15 * np.abs(offsets).sum(0)
            aliases = np.vstack([np.where(np.abs(constant) > noise, constant, 0), aliases[1:]])
        return cls(solution.solved, solution.factor, aliases)

    def mapped(self, solution: Solution, forward: Extended, backward: Floats) -> "Estimates":
        """For a solution on the columns `caller's @ forward`, where `backward` is the inverse of `forward`."""
        units, dependent = solution.units[..., : len(backward)], solution.dependent
        shrink = np.where(dependent, 0, 1 / units)[..., None, :]
        solved = matmul(forward.scaled(shrink), self.solved.scaled(units[..., None]))
        estimates = replace(self, solved=solved, factor=self.factor @ backward)
        if not dependent.any():
            return estimates
        # Mapping back can give weight to a dropped column, which is then spread over those that it depends on.
        aliases = forward.hi @ self.aliases
        aliases = aliases @ invert_upper(np.triu(aliases[dependent], 1) + np.eye(aliases.shape[1]))
        return replace(estimates, solved=solved - matmul(aliases, solved[dependent]), aliases=aliases)

    @property
    def root(self) -> Floats:
        return self.solved.hi[..., : self.factor.shape[-1]]

    @property
    def coefficients(self) -> Floats:
        return self.solved.hi[..., self.factor.shape[-1] :]


@dataclass(frozen=True, slots=True)
class Errors:
    """The estimated errors of a fit."""

    sigma: Floats  # (t,) the residual standard error
    df: int  # behind t, p and the intervals
    sandwich: Sandwich | None = None

    def of(self, combinations: Floats) -> Floats:
        """The standard errors (r, t) of r linear combinations, each given in the orthonormal basis."""
        length = lengths(combinations, -1)[..., None]
        classical = length * self.sigma[..., None, :]
        if self.sandwich is None:
            return classical
        return np.where(classical == 0, 0, classical * np.sqrt(self.sandwich.ratios(combinations / length)))

    def wald(self, basis: Floats, effects: Floats) -> Floats:
        """Independent chi-squared parts (r, t) of a test, from its effects along an orthonormal `basis` (q, r)."""
        scaled = effects / _positive(self.sigma)[..., None, :]
        return (scaled if self.sandwich is None else self.sandwich.whiten(basis, scaled)) ** 2


def statistics(
    solution: Solution, estimates: Estimates, errors: Errors, n: int, log_weights: Floats | float, confidence: float
) -> dict[str, Floats]:
    """The fields of a fit's result, by name. Call it with NumPy's floating-point warnings off."""
    coefficients, std_errors = estimates.coefficients.copy(), errors.of(estimates.root)
    if solution.slack.size:
        coefficients[solution.dependent] = std_errors[solution.dependent] = np.nan
    t_values = coefficients / _positive(std_errors)
    p_values = t_p_values(t_values, errors.df)
    margin = t_quantile(confidence, errors.df) * std_errors

    effects, residual = solution.effects[..., solution.slopes, :], solution.residual_norms
    df_model, rank = effects.shape[-2], effects.shape[-2] + solution.intercept
    explained = lengths(effects, -2)
    total = np.hypot(explained, residual)
    r_squared = np.square(explained / total)
    basis = np.eye(solution.dependent.shape[-1])[:, solution.slopes]
    f_statistic = np.add.reduce(errors.wald(basis, effects), -2) / df_model
    deviance = 2 * n * np.log(_positive(residual)) + (n * (math.log(2 * math.pi / n) + 1) - log_weights)
    return {
        "coefficients": coefficients,
        "std_errors": std_errors,
        "t_values": t_values,
        "p_values": p_values,
        "log10_p_values": log10_t_p_values(t_values, errors.df, p_values),
        "conf_low": coefficients - margin,
        "conf_high": coefficients + margin,
        "r_squared": r_squared,
        "adj_r_squared": r_squared - (residual / total) ** 2 * (df_model / (n - rank)),
        "residual_std_error": errors.sigma,
        "f_statistic": f_statistic,
        "f_p_value": f_p_values(f_statistic, df_model, errors.df),
        "log_likelihood": deviance / -2,
        "aic": deviance + 2 * (rank + 1),
        "bic": deviance + math.log(n) * (rank + 1),
    }


def spreads(solution: Solution, estimates: Estimates) -> Floats:
    """The length of each column once the intercept is taken out."""
    return lengths(estimates.factor[..., int(solution.intercept) :, :], -2)


def condition_number(solution: Solution, estimates: Estimates, spread: Floats) -> Floats:
    """Of the predictors, centred if there is an intercept, and each divided by its `spread`."""
    kept = solution.slopes
    spread, factor, root = spread[..., None, kept], estimates.factor[..., kept, :], estimates.root[..., kept, :]
    if not spread.size:
        return np.full(spread.shape[:-2], np.nan)
    # The inverse gives the smallest singular value to full precision, where the factor alone could not.
    both = np.array([factor[..., kept] / spread, root[..., kept] * spread.mT])
    both[~np.isfinite(both)] = 0
    largest = np.linalg.eigvalsh(both @ both.mT)[..., -1]
    return np.asarray(np.sqrt(largest[0] * largest[1]))


def deviations(moments: Moments, backward: Floats | None) -> tuple[Floats, Floats]:
    """Lengths about their means of the columns after the ones, or of `columns @ backward`, and of the targets."""
    q, products = moments.width, moments.products.hi
    sums, means = products[..., 0, :], products[..., 0, :] / products[..., 0, :1]
    centred = products[..., 1:, 1:q] - sums[..., 1:q, None] * means[..., None, 1:q]
    mixing = moments.scale[..., 1:q, None] * (np.eye(q - 1) if backward is None else backward)
    size = np.abs(mixing).max(-2, keepdims=True)
    columns = np.sqrt(np.abs(np.sum(mixing / size * (centred @ (mixing / size)), -2))) * size[..., 0, :]
    targets = np.sqrt(np.abs(moments.squares.hi - sums[..., q:] * means[..., q:])) * moments.scale[..., q:]
    return columns, targets * (moments.low[..., q:] < moments.high[..., q:])
