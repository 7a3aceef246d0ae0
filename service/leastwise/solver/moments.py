"""Moments: all that least squares needs of the rows. They add, so they serve blocks, files, updates and merges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.solver import extended
from leastwise.solver.arrays import HIGH, LARGEST, LOW, Extended, Floats, Indices
from leastwise.solver.extended import Sparse
from leastwise.solver.kernels import shifts
from leastwise.solver.kernels.shifts import LEAST, MOST, SCALE, SHIFT, scales_for
from leastwise.solver.kernels.sums import sum_rows
from leastwise.solver.rows import Block, Rows


class UnusableValue(LeastwiseError):
    """A value is missing or too large. Gaps are dropped before a caller could see this."""


def _unusable() -> UnusableValue:
    detail = f"A column, or a product of columns, has values beyond {LARGEST:g}. Use larger units for it."
    return UnusableValue("invalid_value", detail)


@dataclass(frozen=True, slots=True)
class Moments:
    """For each of g groups, the weighted sums of products of z = (column - shift) / scale.

    There are k columns: ones, the predictors (w with the ones), then t targets. The shift keeps the digits of data
    far from the origin, and the scale, a power of two, keeps squares from overflowing.
    """

    # (g, 2, w + 1, k). Row 0 holds the plain sums, and the last row each column's squares. Products of two different
    # targets are never needed.
    sums: Extended
    bounds: Floats  # (g, 4, k): each column's least and most, its shift and its scale

    @classmethod
    def of(cls, rows: Rows) -> "Moments":
        return cls.stacked(rows.sum(lambda block: cls.of_block(block, rows.width)))

    @classmethod
    def of_block(cls, block: Block, width: int) -> "Moments":
        """The columns after the first `width` are the targets."""
        groups, k = len(block.starts) - 1, 1 + block.X.shape[1] + block.y.shape[1]
        moments = cls(np.zeros((groups, 2, width + 1, k)), np.empty((groups, 4, k)))
        if not sum_rows(*block[:5], moments.sums, moments.bounds):
            raise _unusable()
        return moments

    @classmethod
    def stacked(cls, parts: Sequence["Moments"]) -> "Moments":
        """The groups of all the parts."""
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.sums for part in parts]), np.concatenate([part.bounds for part in parts]))

    def __getitem__(self, groups: slice | Indices) -> "Moments":
        return Moments(self.sums[groups], self.bounds[groups])

    @property
    def width(self) -> int:
        return int(self.sums.shape[2]) - 1

    @property
    def products(self) -> Extended:
        """(g, 2, w, k)"""
        return self.sums[:, :, :-1]

    @property
    def squares(self) -> Floats:
        """(g, k)"""
        return self.sums[:, HIGH, -1]

    @property
    def weight(self) -> Floats:
        """(g,) the rows' total weight."""
        return self.sums[:, HIGH, 0, 0]

    @property
    def least(self) -> Floats:
        return self.bounds[:, LEAST]

    @property
    def most(self) -> Floats:
        return self.bounds[:, MOST]

    @property
    def shift(self) -> Floats:
        return self.bounds[:, SHIFT]

    @property
    def scale(self) -> Floats:
        return self.bounds[:, SCALE]

    def _check_range(self) -> None:
        if not (np.abs(self.bounds[:, :SCALE]).max() <= LARGEST and np.isfinite(self.sums).all()):
            raise _unusable()

    def __add__(self, other: "Moments") -> "Moments":
        return self._plus(other, 1)

    def __sub__(self, other: "Moments") -> "Moments":
        """Without some of the rows. The bounds still hold, though no row may reach them."""
        return self._plus(other, -1)

    def __mul__(self, factor: float) -> "Moments":
        """With every row's weight multiplied."""
        return Moments(extended.add(np.zeros(self.sums.shape), self.sums, factor), self.bounds)

    def _plus(self, other: "Moments", factor: float) -> "Moments":
        least, most = np.minimum(self.least, other.least), np.maximum(self.most, other.most)
        a, b = self._within(least, most), other._within(least, most)
        return Moments(extended.add(a.sums, b.sums, factor), a.bounds)

    def _within(self, least: Floats, most: Floats) -> "Moments":
        moved = Moments(self.sums.copy(), self.bounds.copy())
        moved.least[:], moved.most[:] = least, most
        shifts.fit_to_range(moved.sums, moved.bounds)
        return moved

    def about(self, shift: Floats, scale: Floats | None = None) -> "Moments":
        """The same rows with another shift, (g, k)."""
        scale = scales_for(self.least, self.most, shift) if scale is None else scale
        moved = Moments(self.sums.copy(), self.bounds.copy())
        shifts.move(moved.sums, moved.bounds, np.ascontiguousarray(shift), np.ascontiguousarray(scale))
        return moved

    def take(self, columns: Indices) -> "Moments":
        """The moments of these columns, which begin with the ones, and the targets. Column -1 is all zeros."""
        every = np.concatenate([columns, np.arange(self.width, self.sums.shape[3])])
        taken = Moments(self.sums.take(np.append(columns, -1), 2).take(every, 3), self.bounds.take(every, 2))
        zeros = np.flatnonzero(columns < 0)
        taken.sums[:, :, zeros] = taken.sums[..., zeros] = taken.bounds[..., zeros] = 0
        taken.scale[:, zeros] = scales_for(taken.least, taken.most, taken.shift)[:, zeros]
        return taken

    def combined(self, recipe: Sparse) -> "Moments":
        """For one group: the moments of the columns `recipe @ old`. `recipe` is (w, w), and keeps the ones."""
        w, (least, most, shift, scale) = self.width, self.bounds[0]
        new, old, weights = recipe.rows, recipe.columns, recipe.values[HIGH]
        ends = weights * least[old], weights * most[old]
        centres = recipe @ extended.extend(np.append(1.0, shift[1:w])[None, :, None])
        # The sums of the ends are rounded, by a share of their parts that may be more than the range.
        rounding = np.bincount(new, np.maximum(*np.abs(ends)), w) * (np.bincount(new) - 1) * 2.0**-51
        bounds = self.bounds.copy()
        bounds[0, LEAST, :w] = np.bincount(new, np.minimum(*ends), w) - rounding
        bounds[0, MOST, :w] = np.bincount(new, np.maximum(*ends), w) + rounding
        bounds[0, SHIFT, 1:w] = centres[0, HIGH, 1:, 0]
        bounds[:, SCALE] = scales_for(bounds[:, LEAST], bounds[:, MOST], bounds[:, SHIFT])

        # On the scaled columns the ones add only what the new shift has rounded away.
        values = recipe.values * (scale[old] / bounds[0, SCALE, new])
        values[:, (old == 0) & (new > 0)] = 0
        leftovers = np.array([centres[0, LOW, :, 0] / bounds[0, SCALE, :w], np.zeros(w)])
        rows, columns = np.append(new, np.arange(w)), np.append(old, np.zeros(w, np.intp))
        mapping = Sparse(w, rows, columns, np.concatenate([values, leftovers], 1))
        sums = self.sums.copy()
        sums[:, :, :w] = mapping @ self.products
        sums[:, :, :w, :w] = mapping @ sums[:, :, :w, :w].mT
        sums[:, :, w, :w] = sums[:, :, :w, :w].diagonal(0, 2, 3)
        combined = Moments(sums, bounds)
        combined._check_range()
        return combined
