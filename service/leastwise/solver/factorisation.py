"""The Cholesky factorisation of the normal equations, to full float64 accuracy however ill-conditioned they are.

G (q, q) holds the predictors' products and C (q, t) their products with the targets, each column of about unit
length. Columns are taken in order, so the one that is found dependent is always the later one.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from leastwise.solver.extended import ALL_SLICES, Extended, Floats, cut, exact_sum, join, matmul, row_dots

# What is left of a column counts as nothing if rounding its inputs by this much could explain it.
ROUNDING = 32 * 2.0**-53


@dataclass(frozen=True, slots=True)
class Factorisation:
    """R'R = G. A dependent column has a zero row in `factor` and `effects`, and a zero row and column in W."""

    factor: Floats  # (q, q) R, upper triangular
    effects: Floats  # (q, t) the targets in the orthonormal basis
    solved: Extended  # (q, q + t) W, the inverse of R, then the coefficients
    residual_squares: Floats  # (t,)
    dependent: NDArray[np.bool_]  # (q,)
    nulls: Extended  # (q, d) for each dependent column, the combination that vanishes, with 1 at that column


def amplification(solved: Floats, residual_squares: Floats) -> Floats:
    """(q + t,) a bound on how much an error in the products grows in each column of the result."""
    q = solved.shape[-2]
    growth: Floats = np.add.reduce(solved * solved, -2)
    growth[..., q:] = (1 + growth[..., q:]) / np.maximum(16 * residual_squares, 1e-200)
    return growth


def invert_upper(triangle: NDArray[np.floating]) -> Floats:
    """The inverse of an upper triangular matrix. By halves, since LAPACK's general inverse does six times the work."""
    if (half := triangle.shape[-1] // 2) < 32:
        return np.asarray(np.linalg.inv(triangle), np.float64)
    inverse = np.zeros(triangle.shape)
    top = inverse[..., :half, :half] = invert_upper(triangle[..., :half, :half])
    bottom = inverse[..., half:, half:] = invert_upper(triangle[..., half:, half:])
    inverse[..., :half, half:] = -top @ triangle[..., :half, half:] @ bottom
    return inverse


@lru_cache(maxsize=4)
def _patterns(q: int) -> tuple[Floats, Floats, Floats]:
    """The identity, a ridge, and the weights that halve a symmetric matrix into an upper triangle."""
    identity = np.eye(q)
    return identity, identity * (2.0**-48 * q**0.5), np.tri(q).T - identity / 2


def refined(products: Extended, squares: Extended, sizes: Floats) -> tuple[Factorisation, NDArray[np.bool_]]:
    """The quick way, for any number of problems: float64, corrected once against the extended products.

    Also says for which problems that was enough. `sizes` (k,) are the lengths of the inputs before any shift.
    """
    q = products.hi.shape[-2]
    identity, ridge, upper = (_patterns if q < 256 else _patterns.__wrapped__)(q)
    cross = products[..., q:]
    # The ridge lets a singular problem through, to be found wanting below without spoiling the others.
    rough = invert_upper(np.linalg.cholesky(products.hi[..., :q] + ridge, upper=True))
    guess = rough @ (rough.mT @ cross.hi)
    first = np.concatenate([rough, guess], -1)
    known, guessed = cut(products.mT, 2, 1.0), cut(first.mT, 2)
    image = join(guessed, known[..., :q, :])
    # The image is nearly R and C, whose entries are no larger than the columns are long.
    whitened = join(guessed[..., :q, :], cut(image, 2, 2.0)).hi
    shortfall = cross.less(image[..., q:, :].mT)
    gain = rough.mT @ shortfall
    # W'GW is nearly the identity, so its inverse Cholesky factor is the identity plus this, to first order.
    polish = (identity - whitened[..., :q]) * upper
    solved = exact_sum(first, rough @ np.concatenate([polish, gain], -1))
    explained = row_dots(known[..., q:, :], guessed[..., q:, :])
    residual = squares.less(explained) - np.add.reduce(guess * shortfall + gain * gain, -2)

    # Each column must stand clear of the rank test, which only the careful way decides.
    noise = (sizes[..., None, :q] @ np.abs(solved.hi))[..., 0, :]
    noise[..., q:] = (noise[..., q:] + sizes[..., q:]) / np.sqrt(np.maximum(residual, 1e-200))
    enough = np.logical_and.reduce((amplification(solved.hi, residual) < 1e6) & (noise < 0.5 / ROUNDING), -1)
    polished = (identity + polish).mT
    factor, effects = polished @ image.hi[..., :q, :], polished @ (whitened[..., q:] + gain)
    independent = np.zeros(rough.shape[:-1], dtype=np.bool_)
    return Factorisation(factor, effects, solved, residual, independent, solved[..., :0]), enough


def eliminated(products: Extended, squares: Extended, sizes: Floats) -> Factorisation:
    """The careful way, for one problem: elimination on [G C I] in extended precision, which also finds the rank."""
    q, k = products.hi.shape
    table = Extended.concatenate([products, Extended.of(np.eye(q))], 1)
    dependent, nulls = np.zeros(q, dtype=np.bool_), Extended.of(np.zeros((q, q)))

    def eliminate(start: int, stop: int) -> None:
        if stop - start > 1:
            # By halves, so that nearly all the work is in large matrix products.
            middle = (start + stop) // 2
            eliminate(start, middle)
            live = slice(middle, k + middle)
            table[middle:stop, live] -= matmul(table[start:middle, middle:stop].mT, table[start:middle, live])
            eliminate(middle, stop)
            return
        row = table[start]
        if row.hi[start] > (ROUNDING * (np.abs(row.hi[k:]) @ sizes[:q])) ** 2:
            table[start] = row / row[start].sqrt()
        else:
            dependent[start], nulls[:, start] = True, row[k:]
            table[start] = Extended.of(0.0)

    eliminate(0, q)
    effects, inverse = table[:, q:k], table[:, k:].mT
    coefficients = matmul(inverse, effects)
    pieces = cut(effects.mT, ALL_SLICES)
    residual = squares.less(row_dots(pieces, pieces))
    residual[residual <= (ROUNDING * (sizes[q:] + sizes[:q] @ np.abs(coefficients.hi))) ** 2] = 0
    solved = Extended.concatenate([inverse, coefficients], 1)
    return Factorisation(np.triu(table.hi[:, :q]), effects.hi, solved, residual, dependent, nulls[:, dependent])
