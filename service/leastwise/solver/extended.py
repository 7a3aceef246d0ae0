"""Numbers of about 106 bits, each the sum of a high and a low float64, and products that BLAS does not round.

The scalar steps are Knuth's and Dekker's. The matrix product is Ozaki's: cut each row into slices so short that
their dot products are exact in float64, multiply the slices with BLAS, and add the results in extended precision.
"""

from dataclasses import dataclass
from functools import cache, reduce
from itertools import accumulate
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.solver.threads import shared_matmul

Floats = NDArray[np.float64]

# With this many slices a product is as good as the extended sum that holds it.
ALL_SLICES = 4


@dataclass(slots=True)
class Extended:
    hi: Floats
    lo: Floats

    @classmethod
    def of(cls, value: "Extended | Floats | float") -> "Extended":
        if isinstance(value, Extended):
            return value
        hi = np.asarray(value, dtype=np.float64)
        return cls(hi, np.zeros(hi.shape))

    @classmethod
    def concatenate(cls, parts: "list[Extended]", axis: int) -> "Extended":
        return cls(np.concatenate([part.hi for part in parts], axis), np.concatenate([part.lo for part in parts], axis))

    @property
    def mT(self) -> "Extended":
        return Extended(self.hi.mT, self.lo.mT)

    def __getitem__(self, index: Any) -> "Extended":
        return Extended(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: "Extended") -> None:
        self.hi[index], self.lo[index] = value.hi, value.lo

    def __neg__(self) -> "Extended":
        return Extended(-self.hi, -self.lo)

    def __add__(self, other: "Extended | Floats") -> "Extended":
        if isinstance(other, Extended):
            total = exact_sum(self.hi, other.hi)
            return _tidy(total.hi, total.lo + (self.lo + other.lo))
        total = exact_sum(self.hi, other)
        return _tidy(total.hi, total.lo + self.lo)

    def __sub__(self, other: "Extended | Floats") -> "Extended":
        return self + -other

    def __mul__(self, other: "Extended") -> "Extended":
        product = exact_product(self.hi, other.hi)
        return _tidy(product.hi, product.lo + (self.hi * other.lo + self.lo * other.hi))

    def __truediv__(self, other: "Extended") -> "Extended":
        quotient = self.hi / other.hi
        return _tidy(quotient, self.less(other * Extended.of(quotient)) / other.hi)

    def sqrt(self) -> "Extended":
        root = np.sqrt(self.hi)
        return _tidy(root, self.less(exact_product(root, root)) / (2 * root))

    def less(self, other: "Extended") -> Floats:
        """The difference, rounded to float64 after the cancellation."""
        return (self.hi - other.hi) + (self.lo - other.lo)

    def scaled(self, powers_of_two: Floats) -> "Extended":
        return Extended(self.hi * powers_of_two, self.lo * powers_of_two)


def _tidy(large: Floats, small: Floats) -> Extended:
    hi = large + small
    return Extended(hi, small - (hi - large))


def exact_sum(a: Floats, b: Floats) -> Extended:
    hi = a + b
    kept = hi - a
    return Extended(hi, (a - (hi - kept)) + (b - kept))


def exact_product(a: Floats, b: Floats) -> Extended:
    hi = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    return Extended(hi, ((a1 * b1 - hi) + a1 * b2 + a2 * b1) + a2 * b2)


def _halves(value: Floats) -> tuple[Floats, Floats]:
    stretched = value * (2.0**27 + 1)
    head = stretched - (stretched - value)
    return head, value - head


def power_above(value: Floats) -> Floats:
    """The least power of two above each magnitude; 1 for zero."""
    return np.ldexp(1.0, np.frexp(value)[1])


def cut(value: Extended | Floats, slices: int, bound: Floats | float | None = None) -> Floats:
    """(..., rows, n) as (..., slices, rows, n), which add up to it. `bound` is a power of two above each row."""
    hi = value.hi if isinstance(value, Extended) else value
    if bound is None:
        bound = power_above(np.maximum.reduce(np.abs(hi), -1, keepdims=True, initial=0.0))
    bits = (52 - (hi.shape[-1] - 1).bit_length()) // 2
    pieces = np.empty((*hi.shape[:-2], slices, *hi.shape[-2:]))
    rest = pieces[..., -1, :, :]
    for index in range(slices - 1):
        # Adding and removing this number rounds to a grid whose step is bound / 2**(bits * (index + 1)).
        rounder = bound * (1.5 * 2.0 ** (52 - bits * (index + 1)))
        piece = np.add(hi, rounder, out=pieces[..., index, :, :])
        piece -= rounder
        hi = np.subtract(hi, piece, out=rest)
    if isinstance(value, Extended):
        rest += value.lo
    return pieces


def join(left: Floats, right: Floats) -> Extended:
    """left @ right.T, given their slices."""
    (*batch, slices, rows, n), columns = left.shape, right.shape[-2]
    stacked = shared_matmul(
        left.reshape(*batch, slices * rows, n), right.reshape(*right.shape[:-3], slices * columns, n).mT
    )
    products = stacked.reshape(*stacked.shape[:-2], slices, rows, slices, columns)
    return _total(*[reduce(np.add, map(products.__getitem__, pairs)) for pairs in _orders(slices)])


def gram(pieces: Floats) -> Extended:
    """join(pieces, pieces). Where the rows are many, it pays to make only the products that matter, one by one."""
    slices = pieces.shape[-3]
    if pieces.shape[-2] < 64 or pieces.ndim > 3:
        return join(pieces, pieces)

    def both_ways(a: Floats, b: Floats) -> Floats:
        product = a @ b.T
        return product + product.T

    def order(size: int) -> Floats:
        middle = [] if size % 2 else [pieces[size // 2] @ pieces[size // 2].T]
        return reduce(np.add, [both_ways(pieces[i], pieces[size - i]) for i in range((size + 1) // 2)] + middle)

    # A slice meets the sum of all those that are too small to pair with it exactly.
    tails = list(accumulate(pieces[: slices // 2 - 1 : -1], np.add))
    rounded = [both_ways(head, tail) for head, tail in zip(pieces[: slices // 2], tails, strict=False)]
    return _total(*map(order, range(slices - 1)), reduce(np.add, rounded, tails[-1] @ tails[-1].T))


def _total(first: Floats, *orders: Floats) -> Extended:
    *exact, rounded = orders
    if not exact:
        return _tidy(first, rounded)
    total = reduce(add, exact[1:], exact_sum(first, exact[0]))
    return _tidy(total.hi, total.lo + rounded)


@cache
def _orders(slices: int) -> list[list[tuple[Any, ...]]]:
    """Pairs of slices by size. Products of one order share a grid, so their sum is exact; the last takes the rest."""
    pairs, every = list(np.ndindex(slices, slices)), slice(None)
    return [[(..., i, every, j, every) for i, j in pairs if min(i + j, slices - 1) == order] for order in range(slices)]


def matmul(a: Extended | Floats, b: Extended | Floats, slices: int = ALL_SLICES) -> Extended:
    """a @ b. Each slice after the first adds about 20 bits, relative to the largest entries of the row and column."""
    return join(cut(a, slices), cut(b.mT, slices))


def row_dots(left: Floats, right: Floats) -> Extended:
    """The dot product of each row of `left` with the same row of `right`, given their slices."""
    return join(left.swapaxes(-3, -2)[..., None, :], right.swapaxes(-3, -2)[..., None, :])[..., 0, 0]
