"""A solution applied to rows: fitted values, residuals, and each row's place in the orthonormal basis."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from leastwise.solver.extended import Floats
from leastwise.solver.solution import Solution
from leastwise.solver.summarise import Rows
from leastwise.solver.threads import over_blocks

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, slots=True)
class Projection:
    """It acts on all w columns of the rows, the ones included; a column that the fit did not use has no weight.

    It stays in shifted form, so that a prediction far from the origin keeps its digits.
    """

    shift: Floats  # (w + t,)
    matrix: Floats  # (w, q + t) to the orthonormal basis, then to the fitted values
    nulls: Floats  # (w, d) combinations that vanished in every fitted row
    slack: Floats  # (d,)

    @classmethod
    def of(cls, solution: Solution, columns: NDArray[np.intp], width: int) -> "Projection":
        """`columns` are the places of the solution's columns among the rows' `width`."""
        *batch, q, k = solution.shifted.shape
        if q == width:
            return cls(solution.shift, solution.shifted, solution.nulls, solution.slack)
        shift, matrix = np.zeros((*batch, width + k - q)), np.zeros((*batch, width, k))
        nulls = np.zeros((*batch, width, len(solution.slack)))
        shift[..., columns], shift[..., width:] = solution.shift[..., :q], solution.shift[..., q:]
        matrix[..., columns, :], nulls[..., columns, :] = solution.shifted, solution.nulls
        return cls(shift, matrix, nulls, solution.slack)

    @property
    def width(self) -> int:
        return len(self.matrix)

    @property
    def rank_bound(self) -> int:
        """q: the coefficients, dropped ones included."""
        return int(self.matrix.shape[1]) - (len(self.shift) - self.width)

    def spans(self, rows: Rows, work: Callable[[Iterator[tuple[slice, Floats]]], Outcome]) -> Iterator[Outcome]:
        """`work` on each span of shifted blocks. A block's memory is used again for the next."""

        def shifted(blocks: list[slice]) -> Iterator[tuple[slice, Floats]]:
            block = None
            for at in blocks:
                yield at, (block := self._shifted(rows, at, block))

        @np.errstate(all="ignore")
        def span(blocks: list[slice]) -> Outcome:
            return work(shifted(blocks))

        return over_blocks(span, rows.count, rows.block_size)

    def each(self, rows: Rows, work: Callable[[slice, Floats], None]) -> None:
        """`work` on each shifted block, for results that it writes row by row."""
        if rows.count > 1024:
            list(self.spans(rows, lambda blocks: list(starmap(work, blocks))))
        elif rows.count:
            # Setting up a pass would take as long as the work.
            work(at := slice(0, rows.count), self._shifted(rows, at))

    def _shifted(self, rows: Rows, at: slice, buffer: Floats | None = None) -> Floats:
        block = rows.read(at, buffer)
        block -= self.shift[: len(block), None]
        return block

    def coordinates(self, block: Floats) -> Floats:
        """(q, m). A row's squared length, times its weight, is its leverage."""
        return self.matrix[:, : self.rank_bound].T @ block[: self.width]

    def departures(self, block: Floats) -> Floats:
        """(t, m) the fitted values, less the targets' shift."""
        return self.matrix[:, self.rank_bound :].T @ block[: self.width]

    def fitted(self, block: Floats) -> Floats:
        return self.departures(block) + self.shift[self.width :, None]

    def residuals(self, block: Floats) -> Floats:
        return block[self.width :] - self.departures(block)

    def undetermined(self, block: Floats) -> NDArray[np.bool_]:
        """The rows that break a dependency among the fitted columns, so that the dropped terms would matter."""
        columns = block[: self.width]
        allowed = self.slack[:, None] + 1e-10 * (np.abs(self.nulls).T @ np.abs(columns))
        return np.asarray((np.abs(self.nulls.T @ columns) > allowed).any(0))

    def leverage_noise(self, solution: Solution) -> float:
        """How near to one a leverage can be told from one."""
        q = self.rank_bound
        return 2.0**-45 * float(np.linalg.norm(solution.shifted[:, :q] * solution.units[:q, None]))
