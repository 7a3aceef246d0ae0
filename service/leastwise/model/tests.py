"""Tests of several coefficients at once: hypotheses and ANOVA. Results are (g, tests, t)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise import costs
from leastwise.budget import checkpoint, reserve
from leastwise.design.hypotheses import read_hypotheses
from leastwise.errors import LeastwiseError, listing
from leastwise.limits import enforce
from leastwise.model.covariance import positive
from leastwise.model.model import Model
from leastwise.schemas.options import refusal
from leastwise.solver.arrays import HIGH, LOW, Floats, Indices
from leastwise.solver.distributions import f_p_values
from leastwise.solver.extended import Sparse, power_above
from leastwise.solver.norms import row_lengths

# What a hypothesis counts for beside its text, against the limits on characters and on the numbers in a reply.
_CHARACTERS_FOR_EACH, _NUMBERS_FOR_EACH = 10, 30
# What may be left of a dependency, as a share of its parts, once it has been used up.
_USED_UP = 1e-9


class Tests(NamedTuple):
    df: list[int]
    f_statistics: Floats
    p_values: Floats

    @classmethod
    def of(cls, model: Model, df: list[int], totals: list[Floats]) -> "Tests":
        """From each test's degrees of freedom and its chi-squared statistics (g, t)."""
        groups, targets = model.covariance.sigma.shape
        numerators = np.array(df, dtype=np.float64)[:, None]
        f = np.reshape(totals, (len(df), groups, targets)).swapaxes(0, 1) / numerators
        return cls(df, f, f_p_values(f, numerators, model.covariance.df[:, None, None]))


def _orthonormal(restrictions: Floats, q: int) -> tuple[Floats, Floats]:
    """An orthonormal basis (g, q, r) and the effects (g, r, t) along it, for restrictions taken in order.

    A restriction (g, r, q + t) is a combination of the rows of a root, and then the value that should be zero.
    """
    scaled = restrictions / row_lengths(restrictions[:, :, :q])[..., None]
    if scaled.shape[1] < 2:
        return scaled[:, :, :q].mT, scaled[:, :, q:]
    checkpoint()
    basis, triangle = np.linalg.qr(scaled[:, :, :q].mT)
    # Restrictions that can't be told apart at this precision have no test.
    apart = (np.abs(triangle.diagonal(0, 1, 2)) > 0).all(1)
    triangle[~apart] = np.eye(scaled.shape[1])
    return basis, np.where(apart[:, None, None], np.linalg.solve(triangle.mT, scaled[:, :, q:]), np.nan)


def chi_squares(model: Model, restrictions: Floats) -> Floats:
    """(g, r, t) the independent parts of the Wald statistic, on the model's covariance."""
    return model.covariance.chi_squares(*_orthonormal(restrictions, model.solution.q))


def hypotheses(model: Model, texts: Sequence[str]) -> Tests:
    (groups, targets), q = model.covariance.sigma.shape, model.solution.q
    length = sum(len(text) + _CHARACTERS_FOR_EACH for text in texts)
    enforce("max_formula_length", length, "The hypotheses count as {} characters", "Send fewer at a time")
    size = (_NUMBERS_FOR_EACH * len(texts) + length // 16) * targets * groups
    enforce("max_reply_numbers", size, "The tests count as {} numbers", "Ask for fewer")
    reserve(costs.testing(len(texts), q, targets, groups))
    df, totals = [], []
    for index, restrictions in enumerate(read_hypotheses(texts, model.design.labels)):
        _check_restrictions(model, restrictions, index)
        image = Sparse.of_dense(restrictions[:, :q]) @ model.solved
        image[:, HIGH, :, q:] -= restrictions[:, q:]
        parts = chi_squares(model, image[:, HIGH] + image[:, LOW])
        df.append(len(restrictions))
        totals.append(parts.sum(1))
    return Tests.of(model, df, totals)


def _check_restrictions(model: Model, restrictions: Floats, index: int) -> None:
    """They are also scaled, so that each one's largest weight is about one."""
    labels, loc = model.design.labels, ("hypotheses", index)
    involved = restrictions[:, :-1].any(0)
    if dropped := [labels[place] for place in np.flatnonzero(involved & model.solution.dependent[0])]:
        detail = f"hypotheses[{index}] is about {listing(dropped)}, which was dropped. Test the terms that remain."
        raise LeastwiseError("invalid_request", detail, loc=loc, columns=dropped)
    restrictions /= power_above(np.abs(restrictions[:, :-1]).max(1, keepdims=True))
    weights = restrictions[:, :-1][:, involved]
    count = len(weights)
    if count > weights.shape[1] or (count > 1 and _rank(weights) < count):
        detail = f"In hypotheses[{index}], one restriction repeats or contradicts the others. Remove it."
        raise LeastwiseError("invalid_request", detail, loc=loc)


def _rank(weights: Floats) -> int:
    return int(np.linalg.matrix_rank(weights / power_above(np.abs(weights).max(0))))


def anova(model: Model, kind: int) -> tuple[Tests, Floats]:
    """A test for each of the formula's products, and their classical sums of squares."""
    design, solution, covariance = model.design, model.solution, model.covariance
    if kind == 2 and model.rank < solution.q and covariance.sandwich is not None:
        detail = "ANOVA with robust errors is undefined when terms were dropped. Remove those terms from the model."
        raise refusal("include", detail)
    (groups, targets), count = covariance.sigma.shape, len(design.formula.products)
    reserve(costs.testing(count, solution.q, targets, groups))
    dependencies = _dependencies(model)
    df, totals, squares = [], [], []
    for own, containing in _columns_by_product(model):
        checkpoint()
        if kind == 1:
            effects = solution.effects[:, own[~solution.dependent[0, own]]]
        else:
            # The product is tested beside those that contain it, and what they alone account for is left out.
            removed = np.concatenate([containing, own])
            restrictions, first = _restrictions(
                solution.solved[:, HIGH, removed], dependencies[removed], len(containing)
            )
            effects = _orthonormal(restrictions, solution.q)[1][:, first:]
        if covariance.sandwich is None:
            parts = np.square(effects / positive(covariance.sigma)[:, None])
        else:
            parts = chi_squares(model, model.shifted[:, HIGH, removed])[:, first:]
        df.append(effects.shape[1])
        totals.append(parts.sum(1))
        squares.append(np.square(effects).sum(1))
    return Tests.of(model, df, totals), np.reshape(squares, (count, groups, targets)).swapaxes(0, 1)


def _columns_by_product(model: Model) -> list[tuple[Indices, Indices]]:
    """For each product, its own coefficients, and those of the products that contain it."""
    design = model.design
    products = design.formula.products
    # A last row for the intercept, whose number is -1.
    holds = np.zeros((len(products) + 1, len(design.terms)), np.bool_)
    for number, product in enumerate(products):
        holds[number, list(product)] = True
    found = []
    for number, product in enumerate(products):
        own, containing = design.product_of == number, np.all(holds[:, list(product)], 1)[design.product_of]
        found.append((np.flatnonzero(own), np.flatnonzero(containing & ~own)))
    return found


def _dependencies(model: Model) -> Floats:
    """(q, d) each column's part in each dependency, with zero where leaving it out would change only rounding."""
    solution, estimates, q = model.solution, model.estimates, model.solution.q
    if model.rank == q:
        return np.empty((q, 0))
    dependent, units = solution.dependent[0], solution.units[0, :q]
    nulls = solution.nulls[0, dependent].T
    # What is left of each column once all the others are taken out; a dependent one is its dependency's own.
    unexplained = 1 / (row_lengths(solution.solved[:1, HIGH, :, :q])[0] * units)
    matters = np.abs(nulls) * unexplained[:, None] > estimates.roundings / units[dependent]
    return np.where(matters, nulls, 0)


def _restrictions(rows: Floats, dependencies: Floats, leading: int) -> tuple[Floats, int]:
    """The restrictions that remove some columns, given their `rows` of [W b], and how many the `leading` ones make.

    The first column that takes part in a dependency is removed at no cost, since the dependent column comes back into
    use in its place. That ties the later ones to it.
    """
    if not dependencies.any():
        return rows, leading
    rows, left, sizes = rows.copy(), dependencies.copy(), np.abs(dependencies)
    kept = np.ones(len(left), np.bool_)
    for place in np.flatnonzero(sizes.any(1)):
        checkpoint()
        left[place, np.abs(left[place]) <= _USED_UP * sizes[place]] = 0
        if left[place].any():
            kept[place], pivot = False, np.abs(left[place]).argmax()
            later = place + 1 + np.flatnonzero(left[place + 1 :, pivot])
            factors = left[later, pivot, None] / left[place, pivot]
            left[later] -= factors * left[place]
            sizes[later] += np.abs(factors) * sizes[place]
            rows[:, later] -= factors * rows[:, place, None]
    return rows[:, kept], int(kept[:leading].sum())
