"""What is left of the variables' moments once least squares has taken out some others."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.solver.correlation.pairwise import Flags, PairMoments
from leastwise.solver.extended import ALL_SLICES, matmul
from leastwise.solver.moments import Moments
from leastwise.solver.solution import solve


@dataclass(frozen=True)
class Partial:
    pairs: PairMoments  # the residuals' sums, with the variables' own means
    redundant: Flags  # for each given column, whether earlier ones determine it
    explained: Flags  # for each variable, whether it varies, but only as the given columns do
    slices_needed: int


def partial_out(moments: Moments, n_given: int) -> Partial:
    """`moments` has the ones, the given columns and then the variables, all as predictors."""
    q, scale = 1 + n_given, moments.scale
    variables = np.arange(q, moments.width)
    # Solved in the moments' own units, where no coefficient overflows.
    bounds = moments.low / scale, moments.high / scale, moments.shift / scale, np.ones_like(scale)
    squares = moments.products[variables, variables]
    solution = solve(Moments(moments.count, *bounds, moments.products[:q], squares, max(moments.slices, 2)))
    weights, needed = solution.shifted[:, q:], int(solution.slices_needed)

    # The full quadratic form, in which the rounding of the coefficients counts only as its square.
    slices = min(needed, ALL_SLICES)
    with_residuals = moments.products[:, q:] - matmul(moments.products[:, :q], weights, slices)
    products = with_residuals[q:].less(matmul(weights.T, with_residuals[:q], slices))
    plain = PairMoments.of(moments.take(np.concatenate([[0], variables])))
    varies = plain.squares.diagonal() > 0
    left = varies & (solution.residual_norms > 0)
    products = (products + products.T) / 2 * np.outer(left, left)
    pairs = replace(plain, products=products, squares=products.diagonal()[:, np.newaxis].repeat(len(left), axis=1))
    return Partial(pairs, solution.dependent[1:], varies & ~left, needed)
