"""Extreme rows: those that the fit hangs on so much that no formula can take them out again with any digits left.

What such a row does to the fit is found by fitting the other rows without it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastwise.budget import checkpoint
from leastwise.solver import extended
from leastwise.solver.arrays import LOW, Extended, Flags, Floats, Indices
from leastwise.solver.extended import Sparse
from leastwise.solver.moments import Moments
from leastwise.solver.projection import measure
from leastwise.solver.rows import Block
from leastwise.solver.solution import Solution, solve

# One less a leverage has an error of about 1e-30 times the solution's amplification, and must keep 12 digits.
_LEAST_FREEDOM_FOR_EACH_AMPLIFICATION = 1e-18
_LEAST_FREEDOM = (1e-8, 1e-3)
# Past these odds of leverage to freedom, squares would overflow.
_HIGHEST_ODDS = 1e250


def least_freedom(solution: Solution) -> Floats:
    """(g,) below which a row is extreme."""
    return (_LEAST_FREEDOM_FOR_EACH_AMPLIFICATION * solution.amplification).clip(*_LEAST_FREEDOM)


class ExtremeRows(NamedTuple):
    """Copies of s extreme rows, sorted by group."""

    X: Floats
    y: Floats
    lows: Floats
    weights: Floats
    groups: Indices
    rows: Indices

    @classmethod
    def of(cls, block: Block, extreme: Flags) -> "ExtremeRows":
        at = np.flatnonzero(extreme)
        lows = block.lows[at] if len(block.lows) else np.zeros((len(at), block.X.shape[1]))
        weights = block.weights[at] if len(block.weights) else np.ones(len(at))
        groups = block.groups.start + block.starts.searchsorted(at, "right") - 1
        return cls(block.X[at], block.y[at], lows, weights, groups, block.rows.start + at)

    @classmethod
    def joined(cls, parts: Sequence["ExtremeRows"]) -> "ExtremeRows":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def block(self, chosen: Indices) -> Block:
        """Some of them, as one group."""
        values = self.X[chosen], self.y[chosen], self.lows[chosen], self.weights[chosen]
        return Block(*values, np.array([0, len(chosen)]), slice(0, len(chosen)), slice(0, 1))


def without(block: Block, extreme: Flags, width: int) -> Moments:
    """The moments of the block's other rows."""
    weights = np.where(extreme, 0.0, block.weights if len(block.weights) else 1.0)
    return Moments.of_block(block._replace(weights=weights), width)


@dataclass(frozen=True)
class LeftOut:
    """For each extreme row, how the fit of the others differs. Where the leverage is exactly one, these are NaN."""

    freedom: Floats  # (s,) one less the leverage
    errors: Floats  # (t, s) of predicting the row from the others
    residual_norms: Floats  # (t, s) of the others' fit
    changes: Extended  # (s, 2, q, t) the coefficients less the others' coefficients

    @property
    def has_leverage_one(self) -> Flags:
        return np.isnan(self.freedom)


def leave_out(extremes: ExtremeRows, others: Moments, solution: Solution) -> LeftOut:
    """`others` are the moments of the rows that are not extreme."""
    count, targets, q = len(extremes.rows), extremes.y.shape[1], solution.q
    errors, norms = np.full((2, targets, count), np.nan)
    found = LeftOut(np.full(count, np.nan), errors, norms, np.full((count, 2, q, targets), np.nan))
    for group in np.unique(extremes.groups).tolist():
        whole = solution[group : group + 1]
        members = np.arange(*extremes.groups.searchsorted([group, group + 1]))
        for row, rest in _fits_without_each(extremes, members, others[group : group + 1], whole):
            measures = measure(extremes.block(np.array([row])), rest, leverage=True)
            # On a fit that lacks the row, its "leverage" is the odds of its true leverage.
            if (odds := measures.leverage.item()) < _HIGHEST_ODDS:
                found.freedom[row] = 1 / (1 + odds)
                found.errors[:, row], found.residual_norms[:, row] = measures.residuals[:, 0], rest.residual_norms[0]
                theirs = rest.with_origin(rest.solved, whole.shift)
                found.changes[row] = extended.add(whole.solved, theirs, -1)[0, :, :, q:]
    return found


def _fits_without_each(
    extremes: ExtremeRows, members: Indices, others: Moments, whole: Solution
) -> Iterator[tuple[int, Solution]]:
    """The fit without each row whose leverage is below one. `others` lack all the `members`, and no other row."""
    checkpoint()
    rest = solve(others, whole.columns[: whole.q], whole.roughness)
    if whole.ranks[0] - rest.ranks[0] >= len(members):
        # Each of them takes a dimension with it, as the lone rows of rare levels do.
        return
    if len(members) == 1:
        if np.array_equal(rest.dependent, whole.dependent):
            yield int(members[0]), rest
        return
    first, second = np.array_split(members, 2)
    for kept, left_out in (first, second), (second, first):
        added = Moments.of_block(extremes.block(kept), others.width)
        yield from _fits_without_each(extremes, left_out, others + added, whole)


def scores_of(
    extremes: ExtremeRows, left_out: LeftOut, solution: Solution, sigma: Floats, power: int
) -> tuple[dict[int, Extended], dict[int, Extended]]:
    """The `changes` and the `blind` directions that `sandwich_of` takes, for HC2 (power 1) or HC3 (power 2)."""
    changes, blind = {}, {}
    for group in np.unique(extremes.groups).tolist():
        members = np.arange(*extremes.groups.searchsorted([group, group + 1]))
        at_one = left_out.has_leverage_one[members]
        if at_one.any():
            blind[group] = _directions(extremes, members[at_one], solution[group : group + 1])
        if len(others := members[~at_one]):
            # HC3 is the sum of the squared changes. A factor may be rounded, but a direction may not.
            factors = (
                left_out.freedom[others] ** (1 - power / 2) / np.where(sigma[group] > 0, sigma[group], np.inf)[:, None]
            )
            moves = left_out.changes[others].transpose(3, 1, 0, 2)
            scaled = (Sparse.of_dense(np.diag(own)) @ move[None] for own, move in zip(factors, moves, strict=True))
            changes[group] = np.concatenate(list(scaled))
    return changes, blind


def _directions(extremes: ExtremeRows, chosen: Indices, solution: Solution) -> Extended:
    """(1, 2, s, q) how each of these rows of one group moves the coefficients, for a unit of its own error."""
    block, q = extremes.block(chosen), solution.q
    columns, ones = solution.columns[:q], np.ones((len(chosen), 1))
    rows = extended.extend((np.hstack([ones, block.X])[:, columns] - solution.shift[:, :q]).T[None])
    rows[0, LOW] = np.hstack([0 * ones, block.lows])[:, columns].T
    root = solution.solved[..., :q]
    moves = extended.cross(extended.cross(root, rows), root.mT)
    return moves * extended.power_above(np.sqrt(block.weights))[:, None]
