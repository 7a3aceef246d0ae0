"""The pass over the rows behind robust errors. A row's score is its coordinates times its weighted residual.

Each kind of sum adds, in the order of the rows, so it serves blocks and files alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
import scipy
from numpy.typing import NDArray

from leastwise.solver.extended import Floats
from leastwise.solver.projection import Projection
from leastwise.solver.summarise import Rows

Indices = NDArray[np.intp]
Blocks = Iterator[tuple[slice, Floats]]


@dataclass(frozen=True, slots=True)
class Independent:
    """Sums for HC0 to HC3."""

    meat: Floats  # (t, q, q)
    blind: Floats  # (q, q)
    count: int
    decisive: Indices  # the rows of leverage one

    def __add__(self, other: "Independent") -> "Independent":
        decisive = np.concatenate([self.decisive, other.decisive + self.count])
        return Independent(self.meat + other.meat, self.blind + other.blind, self.count + other.count, decisive)


@dataclass(frozen=True, slots=True)
class Serial:
    """The Newey-West sum, and the scores at each end, which will meet those of the neighbouring rows."""

    lags: int
    meat: Floats
    head: Floats  # (t, q, at most lags)
    tail: Floats

    @classmethod
    def of(cls, scores: Floats, lags: int) -> "Serial":
        ends = scores[..., :lags].copy(), scores[..., max(scores.shape[-1] - lags, 0) :].copy()
        return cls(lags, _bartlett(scores, lags), *ends)

    def __add__(self, other: "Serial") -> "Serial":
        lags, seam = self.lags, np.concatenate([self.tail, other.head], -1)
        across = _bartlett(seam, lags) - _bartlett(self.tail, lags) - _bartlett(other.head, lags)
        head, tail = np.concatenate([self.head, other.head], -1), np.concatenate([self.tail, other.tail], -1)
        return Serial(
            lags, self.meat + other.meat + across, head[..., :lags], tail[..., max(tail.shape[-1] - lags, 0) :]
        )


def _bartlett(scores: Floats, lags: int) -> Floats:
    # Two rows j apart share lags + 1 - j windows, which is Bartlett's weight, so the cost does not grow with the lags.
    running = np.cumsum(np.pad(scores, [(0, 0), (0, 0), (lags + 1, lags)]), -1)
    windows = running[..., lags + 1 :] - running[..., : -lags - 1]
    meat: Floats = windows @ windows.mT / (lags + 1)
    return meat


def sum_by(codes: NDArray[np.integer], values: Floats) -> tuple[Indices, Floats]:
    """The codes that occur, and for each the sum of its rows of `values` (m, c)."""
    present, places = np.unique(codes, return_inverse=True)
    member = scipy.sparse.csc_array(
        (np.ones(len(codes)), places, np.arange(len(codes) + 1)), (len(present), len(codes))
    )
    return present.astype(np.intp), np.asarray(member @ values)


@dataclass(frozen=True, slots=True)
class Scorer:
    projection: Projection
    sigma: Floats
    frequencies: bool  # a weight repeats its row

    def _parts(self, rows: Rows, at: slice, block: Floats) -> tuple[Floats, Floats]:
        residuals = self.projection.residuals(block) * np.where(self.sigma > 0, 1 / self.sigma, 0)[:, None]
        return self.projection.coordinates(block), residuals if rows.weights is None else residuals * rows.weights[at]

    def independent(self, rows: Rows, power: int, noise: float) -> Independent:
        """Squared residuals are divided by this `power` of one less the leverage."""

        def of_block(at: slice, block: Floats) -> Independent:
            coordinates, residuals = self._parts(rows, at, block)
            leverage = np.einsum("ij,ij->j", coordinates, coordinates)
            if rows.weights is not None and self.frequencies:
                residuals /= np.sqrt(rows.weights[at])
            elif rows.weights is not None:
                leverage *= rows.weights[at]
            decisive = np.flatnonzero(leverage > 1 - noise)
            directions = coordinates[:, decisive] / np.linalg.norm(coordinates[:, decisive], axis=0)
            if power:
                residuals /= (1 - leverage) ** (power / 2)
            residuals[:, decisive] = 0
            meat = np.array([(scores := coordinates * target) @ scores.T for target in residuals])
            return Independent(meat, directions @ directions.T, at.stop - at.start, decisive)

        return reduce(add, self.projection.spans(rows, lambda blocks: reduce(add, (of_block(*b) for b in blocks))))

    def serial(self, rows: Rows, lags: int) -> Serial:
        def of_block(at: slice, block: Floats) -> Serial:
            coordinates, residuals = self._parts(rows, at, block)
            return Serial.of(coordinates * residuals[:, None, :], lags)

        rows = replace(rows, least_block=lags)
        return reduce(add, self.projection.spans(rows, lambda blocks: reduce(add, (of_block(*b) for b in blocks))))

    def clustered(self, rows: Rows, codes: NDArray[np.integer], count: int) -> Floats:
        """(count, t * q) each cluster's total score. A block costs the same however many clusters there are."""

        def of_span(blocks: Blocks) -> list[tuple[Indices, Floats]]:
            found = []
            for at, block in blocks:
                coordinates, residuals = self._parts(rows, at, block)
                scores = np.multiply(residuals.T[:, :, None], coordinates.T[:, None, :], order="C")
                found.append(sum_by(codes[at], scores.reshape(len(scores), -1)))
            return found

        totals = np.zeros((count, len(self.sigma) * self.projection.rank_bound))
        for span in self.projection.spans(rows, of_span):
            for present, sums in span:
                totals[present] += sums
        return totals
