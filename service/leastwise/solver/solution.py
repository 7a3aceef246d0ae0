"""From moments to the least-squares solution, and whether the moments were precise enough for it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leastwise.solver.extended import ALL_SLICES, Extended, Floats, matmul, power_above
from leastwise.solver.factorisation import ROUNDING, Factorisation, amplification, eliminated, refined
from leastwise.solver.moments import Moments
from leastwise.solver.summarise import Rows, summarise


@dataclass(frozen=True, slots=True)
class Solution:
    """A fit of t targets on q columns, of which the first is the ones if there is an intercept.

    W turns a row into its coordinates in an orthonormal basis of the columns, so WW' is the inverse of D'D.
    Sums of squares are kept as lengths, which can't overflow. Any leading axes are separate fits.
    """

    intercept: bool
    shift: Floats  # (q + t,) what `shifted` expects to be taken from a row first
    shifted: Floats  # (q, q + t) W, then the coefficients
    solved: Extended  # the same, for rows as they are: only the intercept's row differs
    factor: Floats  # (q, q) the shifted columns in the orthonormal basis
    effects: Floats  # (q, t) the shifted targets in that basis
    residual_norms: Floats  # (t,) zero for a perfect fit
    dependent: NDArray[np.bool_]  # (q,) columns that are combinations of earlier ones; their coefficients are zero
    nulls: Floats  # (q, d) for each dependent column, the combination of shifted columns that vanishes
    slack: Floats  # (d,) how far from zero rounding may leave that combination in one row
    units: Floats  # (q + t,) a power of two near each shifted column's length
    slices_needed: NDArray[np.int_]  # the moments are precise enough if they have this many

    @property
    def slopes(self) -> slice | NDArray[np.intp]:
        """The places of the independent columns but the ones."""
        first = int(self.intercept)
        return np.flatnonzero(~self.dependent[first:]) + first if self.slack.size else slice(first, None)


def solve(moments: Moments, intercept: bool = True, roughness: Floats | float = 1.0) -> Solution:
    """Regress the targets on all the other columns.

    `roughness` (k,) multiplies the rounding that a column may hold, where it was computed from larger numbers.
    With leading axes there is no careful route: a fit that needs it reports more than ALL_SLICES.
    """
    if not intercept:
        moments = moments.about(np.zeros_like(moments.shift))
    first, sums = int(not intercept), moments.products.hi[..., 0, :]
    q, weight = moments.width - first, sums[..., :1]
    diagonal = np.concatenate([moments.products.hi.diagonal(0, -2, -1), moments.squares.hi], -1)
    origin = moments.shift / moments.scale
    sizes = np.sqrt(diagonal + np.maximum(origin * (sums + sums + weight * origin), 0.0)) * roughness
    shrink = np.reciprocal(power_above(np.sqrt(diagonal[..., first:])))
    sizes, units = sizes[..., first:] * shrink, moments.scale[..., first:] / shrink
    products = moments.products[..., first:, first:].scaled(shrink[..., :q, None] * shrink[..., None, :])
    squares = moments.squares.scaled(np.square(shrink[..., q:]))

    found, needed = _factorise(products, squares, sizes, weight, diagonal)
    solved = _unshifted(found.solved, origin * (shrink / shrink[..., :1]), needed) if intercept else found.solved
    if np.count_nonzero(found.residual_squares) < found.residual_squares.size:
        _clear_noise(found, solved, sizes, intercept)
    if moments.slices == 1 and needed == 2 and _plain_is_enough(products.hi, squares.hi, found, solved.hi, moments):
        needed = np.array(1)

    # A dependent column may be all zeros, with a unit so small that dividing by it would overflow.
    rows, columns = (~found.dependent / units[..., :q])[..., None], units[..., None, :].copy()
    columns[..., :q] = 1
    nulls, slack = found.nulls.hi, np.empty(0)
    if nulls.size:
        unit = units[:q][found.dependent]
        slack = ROUNDING * (sizes[:q] @ np.abs(nulls)) * unit / np.sqrt(weight)
        nulls = nulls * unit / units[:q, None]
    return Solution(
        intercept=intercept,
        shift=moments.shift[..., first:],
        shifted=found.solved.hi * rows * columns,
        solved=solved.scaled(rows).scaled(columns),
        factor=found.factor * units[..., None, :q],
        effects=found.effects * columns[..., q:],
        residual_norms=np.sqrt(np.abs(found.residual_squares)) * units[..., q:],
        dependent=found.dependent,
        nulls=nulls,
        slack=slack,
        units=units,
        slices_needed=needed,
    )


def _unshifted(solved: Extended, shift: Floats, needed: NDArray[np.int_]) -> Extended:
    """With the intercept as the fit at the origin, which may be far from the data and so needs the low parts."""
    q = solved.hi.shape[-2]
    origin, offset = -shift[..., None, :q], shift[..., None, :]
    origin[..., 0], offset[..., :q] = 1, 0
    row = matmul(origin, solved, 2 if needed.ndim or needed == 2 else ALL_SLICES) + offset
    return Extended.concatenate([row, solved[..., 1:, :]], -2)


def _factorise(
    products: Extended, squares: Extended, sizes: Floats, weight: Floats, diagonal: Floats
) -> tuple[Factorisation, NDArray[np.int_]]:
    try:
        found, enough = refined(products, squares, sizes)
        if enough.ndim or enough:
            return found, np.where(enough, 2, ALL_SLICES + 1)
    except np.linalg.LinAlgError:
        if sizes.ndim > 1:
            raise
    found = eliminated(products, squares, sizes)
    # Slices are cut relative to a column's largest value, so a column that is mostly far smaller keeps fewer bits.
    # The bound was found by comparing three slices with four; it keeps their difference below 1e-13.
    growth = amplification(found.solved.hi, found.residual_squares).max()
    in_doubt = found.dependent.any() or growth > 3e16 * (diagonal.min() / weight[0]) ** 1.5
    return found, np.array(ALL_SLICES if in_doubt else 3)


def _clear_noise(found: Factorisation, solved: Extended, sizes: Floats, intercept: bool) -> None:
    """In a perfect fit no standard error tells 1e-31 from zero, nor a constant target from an explained one."""
    q, perfect = found.factor.shape[-1], found.residual_squares[..., None, :] == 0
    noise = perfect & (np.abs(solved.hi[..., q:]) * sizes[..., :q, None] < 2.0**-80 * sizes[..., None, q:])
    solved[..., q:][noise] = Extended.of(0.0)
    effects = found.effects[..., int(intercept) :, :]
    effects *= ~perfect | (np.linalg.norm(effects, axis=-2, keepdims=True) > ROUNDING * sizes[..., None, q:])


def _plain_is_enough(products: Floats, squares: Floats, found: Factorisation, solved: Floats, moments: Moments) -> bool:
    """Whether the rounding in plain float64 products leaves 13 digits in each coefficient and standard error.

    BLAS adds a few hundred products at a time, so a sum's error has a part in proportion to the sum, and a part
    from the random walk of its partial sums, which shrinks with the rows. Both are carried through to first order.
    """
    q, tolerance = len(products), 1e-13 / 2.0**-53
    variances = (moments.drift * products) ** 2 + 25 / moments.count
    weights = found.solved.hi[:, q:] ** 2
    in_equations = variances[:, :q] @ weights + variances[:, q:]
    spread = np.linalg.norm(solved[:, :q], axis=1, keepdims=True)
    sensitivity = ((solved[:, :q] / spread) @ found.solved.hi[:, :q].T) ** 2
    in_spread = np.vecdot(sensitivity @ variances[:, :q], sensitivity)
    in_residual = np.add.reduce(weights * (in_equations + 3 * variances[:, q:])) + (moments.drift / 4 * squares) ** 2
    # A coefficient that is lost in its own standard error is held to 13 digits of that error.
    floor = found.residual_squares / moments.count
    return bool(
        (sensitivity @ in_equations <= tolerance**2 * np.maximum((solved[:, q:] / spread) ** 2, floor)).all()
        and in_spread.max() <= (2 * tolerance) ** 2
        and (in_residual <= (2 * tolerance * found.residual_squares) ** 2).all()
    )


def solve_rows(rows: Rows, intercept: bool = True) -> Solution:
    """Summarise and solve, with as many slices as that turns out to need."""
    moments = summarise(rows)
    while (solution := solve(moments, intercept)).slices_needed > moments.slices:
        moments = summarise(rows, int(solution.slices_needed))
    return solution
