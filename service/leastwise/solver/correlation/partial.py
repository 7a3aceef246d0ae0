"""What is left of the variables' moments once least squares has taken out some others."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.solver import extended
from leastwise.solver.arrays import HIGH, Flags
from leastwise.solver.correlation.pairwise import PairMoments
from leastwise.solver.moments import Moments
from leastwise.solver.solution import solve


@dataclass(frozen=True)
class Partial:
    pairs: PairMoments  # the residuals' sums, with the variables' own means
    redundant: Flags  # for each given column, whether earlier ones determine it
    explained: Flags  # for each variable, whether it varies, but only as the given columns do


def partial_out(moments: Moments, n_given: int) -> Partial:
    """`moments` has the ones, the given columns and then the variables, all as predictors."""
    q = 1 + n_given
    # The variables as targets, in the moments' own units, where no coefficient overflows.
    as_targets = Moments(moments.sums.take([*range(q), -1], 2), moments.bounds / moments.scale[:, None])
    solution = solve(as_targets, np.arange(q))
    accounted = extended.cross(moments.products[:, :, :q, q:], solution.solved[..., q:])
    products = extended.add(moments.products[:, :, q:, q:], accounted, -1)[0, HIGH]

    plain = PairMoments.of(moments.take(np.array([0, *range(q, moments.width)])))
    varies = plain.squares.diagonal() > 0
    left = varies & (solution.residual_norms[0] > 0)
    products = (products + products.T) / 2 * np.outer(left, left)
    pairs = replace(plain, products=products, squares=products.diagonal()[:, np.newaxis].repeat(len(left), axis=1))
    return Partial(pairs, solution.dependent[0, 1:], varies & ~left)
