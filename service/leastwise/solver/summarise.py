"""From rows to moments, a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from leastwise.solver.extended import Extended, Floats, cut, exact_product, gram, join, power_above, row_dots
from leastwise.solver.moments import Moments, scale_of
from leastwise.solver.threads import block_rows, over_blocks

# Above this, the difference of two values could overflow.
LARGEST = 1e300


class NotFinite(Exception):
    """A value is missing, infinite or above LARGEST. Finding that here saves clean data a pass of its own."""


@dataclass(frozen=True, slots=True)
class Rows:
    """Rows that are produced a block at a time, with a block's columns along its first axis."""

    count: int
    width: int  # the ones and the predictors
    targets: int
    fill: Callable[[Floats, slice], None]  # writes the predictors and targets of those rows into the array
    weights: Floats | None = None
    least_block: int = 0

    @classmethod
    def of(cls, X: Floats, y: Floats | None = None, weights: Floats | None = None) -> "Rows":
        """The rows of matrices X (n, p) and y (n, t)."""
        predictors = X.shape[1]

        def fill(out: Floats, rows: slice) -> None:
            out[:predictors] = X[rows].T
            if y is not None:
                out[predictors:] = y[rows].T

        return cls(len(X), 1 + predictors, 0 if y is None else y.shape[1], fill, weights)

    @property
    def block_size(self) -> int:
        return max(block_rows(self.width + self.targets), self.least_block)

    def read(self, rows: slice, buffer: Floats | None = None) -> Floats:
        """The block (k, m) of ones, predictors and targets, in `buffer`, an earlier block, if one is given."""
        shape = (self.width + self.targets, rows.stop - rows.start)
        block = np.empty(shape) if buffer is None else buffer[:, : shape[1]]
        block[0] = 1
        self.fill(block[1:], rows)
        return block

    def weights_of(self, rows: slice) -> Floats | None:
        return None if self.weights is None else self.weights[rows]


def summarise(rows: Rows, slices: int = 1) -> Moments:
    """The moments of at least one row. One slice is the plain product; small data gets two, as they cost little."""
    if slices == 1 and rows.count > 2048 and (moments := _plain_moments(rows)) is not None:
        return moments
    slices = max(slices, 2)

    def span(blocks: list[slice]) -> Moments:
        return reduce(add, (of_block(rows.read(at), rows.width, slices, rows.weights_of(at)) for at in blocks))

    return reduce(add, over_blocks(span, rows.count, rows.block_size))


def _range(block: Floats) -> tuple[Floats, Floats]:
    low, high = np.minimum.reduce(block, -1), np.maximum.reduce(block, -1)
    if not np.maximum.reduce(np.maximum(high, -low), None) <= LARGEST:
        raise NotFinite
    return low, high


def of_block(block: Floats, width: int, slices: int, weights: Floats | None = None) -> Moments:
    """The moments of a block (..., k, m), from two or more slices. The block is overwritten."""
    low, high = _range(block)
    # Every value can subtract this without rounding: it lies between zero and them, on the grid of the largest.
    far = low + high
    shift = (np.minimum(np.maximum(low, 0.0), high) + far) - far
    shift[..., 0] = 0
    scale = scale_of(low, high, shift)
    block -= shift[..., None]
    block *= np.reciprocal(scale)[..., None]
    if weights is None:
        left = right = cut(block, slices, 1.0)
    else:
        # Half of each weight's size goes to each side, so that both keep the bits of the rows that count.
        root = power_above(np.sqrt(weights))[..., None, :]
        left, right = cut(exact_product(block, weights[..., None, :] / root), slices), cut(block * root, slices)
    if block.shape[-2] <= 2 * width:
        square = gram(left) if left is right else join(left, right)
        products = square[..., :width, :]
        squares = Extended(square.hi.diagonal(0, -2, -1)[..., width:], square.lo.diagonal(0, -2, -1)[..., width:])
    else:
        products = join(left[..., :width, :], right)
        squares = row_dots(left[..., width:, :], right[..., width:, :])
    return Moments(block.shape[-1], low, high, shift, scale, products, squares, slices)


def _plain_moments(rows: Rows) -> Moments | None:
    """Float64 products about one shift near the means; None if the values are too extreme to square."""
    width = rows.width
    sample = rows.read(slice(0, min(max(1024, rows.count // 32), 4096)))
    low, high = _range(sample)
    # A shift of few bits leaves integers and dummies short, so that their products are exact.
    step = scale_of(low, high, low) / 1024
    shift = np.round(sample.mean(axis=1) / step) * step
    shift[0] = 0

    @np.errstate(over="ignore", invalid="ignore")
    def span(blocks: list[slice]) -> tuple[Floats, Floats, Extended, Extended, float]:
        block, least, most, products, squares = (
            np.empty((len(shift), blocks[0].stop - blocks[0].start)),
            low,
            high,
            Extended.of(0.0),
            Extended.of(0.0),
        )
        for at in blocks:
            block = rows.read(at, block)
            bottom, top = _range(block)
            least, most = np.minimum(least, bottom), np.maximum(most, top)
            block -= shift[:, None]
            if (weights := rows.weights_of(at)) is not None:
                block *= np.sqrt(weights)
            # With few targets the whole square is quicker, since BLAS then computes only half of it.
            products += (block @ block.T)[:width] if rows.targets < width / 2 else block[:width] @ block.T
            # Summed pairwise, since their rounding is what limits a fit that leaves little unexplained.
            squares += np.add.reduce(np.square(block[width:], out=block[width:]), 1)
        return least, most, products, squares, _drift(block)

    # A plain block needs no room for slices, so long data takes larger ones, and the threads meet less often.
    size = rows.block_size * (2 if rows.count > 32 * rows.block_size else 1)
    lows, highs, products, squares, drifts = zip(*over_blocks(span, rows.count, size), strict=True)
    low, high = reduce(np.minimum, lows), reduce(np.maximum, highs)
    scale = scale_of(low, high, shift)
    if (np.abs(np.log2(scale[(low != 0) | (high != 0)])) > 250).any():
        return None
    inverse = np.where((low == 0) & (high == 0), 0, 1 / scale)
    total = reduce(add, products).scaled(inverse[:width, None] * inverse)
    diagonal = reduce(add, squares).scaled(inverse[width:] ** 2)
    return Moments(rows.count, low, high, shift, scale, total, diagonal, 1, max(drifts))


def _drift(block: Floats) -> float:
    """Roundings average out, except in a column that repeats a few values too long to multiply exactly."""
    sample = np.sort(block[:, :128])
    distinct = 1 + np.add.reduce(sample[:, 1:] != sample[:, :-1], 1)[(sample.astype(np.float32) != sample).any(1)]
    return float(2 + 40 * (distinct.min(initial=128) ** -0.5 - 128**-0.5))
