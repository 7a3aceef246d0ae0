"""Moments: all that least squares needs of the rows. They add, so they serve blocks, files, updates and merges."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leastwise.solver.extended import Extended, Floats, exact_sum, matmul, power_above


def scale_of(low: Floats, high: Floats, shift: Floats) -> Floats:
    """A power of two above each column's distance from its shift, and 1 for the ones."""
    scale = power_above(np.maximum(np.maximum(high - shift, shift - low), np.abs(shift) * 2.0**-60 + 2.0**-1000))
    scale[..., 0] = 1
    return scale


@dataclass(frozen=True, slots=True)
class Moments:
    """Weighted sums of products of z = (column - shift) / scale.

    There are k columns: ones, the predictors (q with the ones), then t targets. The shift keeps the digits of data
    far from the origin, and the scale keeps squares from overflowing. Any leading axes are separate data sets.
    """

    count: int  # rows, whatever their weights
    low: Floats  # (k,) bounds on each column
    high: Floats
    shift: Floats
    scale: Floats
    products: Extended  # (q, k); row 0 holds the plain sums, and entry [0, 0] the total weight
    squares: Extended  # (t,); products of two different targets are never needed
    slices: int  # the fewest that any rows were summed with
    drift: float = 0.0  # with one slice, a sum's likely relative error in units of 2**-53

    @property
    def width(self) -> int:
        return int(self.products.hi.shape[-2])

    def __add__(self, other: "Moments") -> "Moments":
        heavier = self if self.products.hi[0, 0] >= other.products.hi[0, 0] else other
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        scale = scale_of(low, high, heavier.shift)
        a, b = self.about(heavier.shift, scale), other.about(heavier.shift, scale)
        count, slices = self.count + other.count, min(self.slices, other.slices)
        sums, drift = (a.products + b.products, a.squares + b.squares), max(self.drift, other.drift)
        return Moments(count, low, high, heavier.shift, scale, *sums, slices, drift)

    def about(self, shift: Floats, scale: Floats | None = None) -> "Moments":
        """The same rows with another shift."""
        q, scale = self.width, scale_of(self.low, self.high, shift) if scale is None else scale
        ratio = self.scale / scale
        products = self.products.scaled(ratio[..., :q, None] * ratio[..., None, :])
        squares = self.squares.scaled(ratio[..., q:] ** 2)
        if (shift != self.shift).any():
            step = exact_sum(self.shift, -shift).scaled(1 / scale)
            moved = products + products[..., :1] * step[..., None, :]
            squares += step[..., q:] * (products[..., 0, q:] + moved[..., 0, q:])
            products = moved + step[..., :q, None] * moved[..., :1, :]
        return replace(self, shift=shift, scale=scale, products=products, squares=squares)

    def take(self, columns: NDArray[np.intp]) -> "Moments":
        """The moments of these columns, which begin with the ones, and the targets. Column -1 is all zeros."""
        every = np.concatenate([columns, np.arange(self.width, self.low.shape[-1])])
        real = (every >= 0).astype(np.float64)
        low, high, shift = (values[..., every] * real for values in (self.low, self.high, self.shift))
        scale = np.where(real, self.scale[..., every], scale_of(low, high, shift))
        products = self.products[..., columns[:, None], every].scaled(real[: len(columns), None] * real)
        return replace(self, low=low, high=high, shift=shift, scale=scale, products=products)

    def combined(self, recipe: Extended) -> "Moments":
        """The moments of the columns `old @ recipe`, where `recipe` is (q, q) and keeps the ones."""
        q = self.width
        units = self.scale[:q, None]
        origin = np.concatenate([[1.0], self.shift[1:q]])[None, :]
        centre = matmul(origin / units.T, recipe.scaled(units))[0]
        reach = self.scale[1:q] @ np.abs(recipe.hi[1:])
        low, high, shift = self.low.copy(), self.high.copy(), self.shift.copy()
        low[1:q], high[1:q], shift[1:q] = (centre.hi - reach)[1:], (centre.hi + reach)[1:], centre.hi[1:]
        scale = np.concatenate([scale_of(low, high, shift)[:q], self.scale[q:]])
        mapping = recipe.scaled(units / scale[:q])
        mapping[0] = (centre - shift[:q]).scaled(1 / scale[:q])
        products = matmul(mapping.mT, self.products)
        products[:, :q] = matmul(products[:, :q], mapping)
        return replace(self, low=low, high=high, shift=shift, scale=scale, products=products)
