"""From a tally to its solution, in the caller's terms, with the rank checked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leastwise.design.centring import back_maps, roughness
from leastwise.design.layout import Design
from leastwise.design.tally import Tally, claim_square
from leastwise.errors import LeastwiseError, quote
from leastwise.notices import Notice
from leastwise.operations.samples import Omissions
from leastwise.schemas.rank import Dependency, Identification, spell_out
from leastwise.solver.extended import Floats
from leastwise.solver.moments import Moments
from leastwise.solver.projection import Projection
from leastwise.solver.solution import Solution, solve
from leastwise.solver.statistics import Estimates, lengths, spreads


@dataclass(frozen=True, slots=True)
class Solved:
    """One fit or, with a leading axis on its arrays, several of one size."""

    tally: Tally
    moments: Moments  # of the columns that the coding selects
    solution: Solution
    estimates: Estimates
    backward: Floats | None  # the caller's columns in terms of centred ones, if any are centred
    projection: Projection

    @classmethod
    def of(cls, tally: Tally) -> "Solved":
        design, intercept = tally.design, tally.design.formula.intercept
        moments = tally.moments.take(design.selected) if design.levels else tally.moments
        solution = solve(moments, intercept, roughness(design) if design.centres else 1.0)
        estimates, backward = Estimates.of(solution), None
        if design.centres:
            forward, backward = back_maps(design)
            estimates = estimates.mapped(solution, forward, backward)
        projection = Projection.of(solution, design.selected[not intercept :], len(design.columns))
        return cls(tally, moments, solution, estimates, backward, projection)

    @property
    def design(self) -> Design:
        return self.tally.design

    @property
    def df_residual(self) -> int:
        return self.tally.n_samples - len(self.design.labels) + len(self.solution.slack)

    @property
    def sigma(self) -> Floats:
        sigma: Floats = self.solution.residual_norms / self.df_residual**0.5
        return sigma

    def representable(self) -> NDArray[np.bool_]:
        """Whether the coefficients neither overflow, nor underflow to a zero that would pass for an estimate."""
        solution, root = self.solution, self.estimates.root
        size = np.hypot(lengths(solution.effects, -2), solution.residual_norms)[..., None, :]
        reach = (lengths(root, -1) + solution.dependent)[..., None]
        fine = np.isfinite(self.estimates.coefficients + solution.shifted[..., root.shape[-1] :] + reach) & (
            (np.minimum(reach, 1) * size > 1e-290) | (size == 0)
        )
        return np.asarray(np.logical_and.reduce(fine, (-2, -1)))


def settle(
    tally_with: Callable[[int], tuple[Tally | None, Omissions]], fewest: int = 1, slices: int = 1
) -> tuple[Solved, Omissions]:
    """Tally and solve, again with more slices if the solution shows that it needs them.

    `fewest` is the number of coefficients to name if there is no row to find the levels in.
    """
    while True:
        tally, omissions = tally_with(slices)
        Identification.check(
            n_samples=tally.n_samples if tally else 0,
            n_coefficients=len(tally.design.labels) if tally else fewest,
            n_dropped=omissions.count,
            gaps=omissions.columns,
        )
        assert tally is not None
        if slices > 1:
            claim_square(len(tally.design.labels), len(tally.design.target_labels), slices=slices)
        solved = Solved.of(tally)
        if (needed := int(solved.solution.slices_needed)) <= max(slices, tally.moments.slices):
            return solved, omissions
        slices = needed


def check_rank(solved: Solved, on_collinear: str) -> list[Notice]:
    """Refuse dependent columns, or say that they were dropped."""
    if not solved.representable() or (solved.solution.slack.size and not np.isfinite(solved.solution.nulls).all()):
        detail = "A coefficient is beyond the range of 64-bit floats. Change the units of the target or the predictors."
        raise LeastwiseError("invalid_value", detail)
    if not (dependencies := _single_levels(solved.design) + _dependencies(solved)):
        return []
    if on_collinear == "error" or solved.solution.dependent.all():
        sizes = {"n_samples": solved.tally.n_samples, "n_coefficients": len(solved.design.labels)}
        Identification.check(**sizes, dependencies=dependencies)
    message = f"Terms that earlier ones determine have no estimate: {spell_out(dependencies)}."
    return [Notice("terms_dropped", message, [found.term for found in dependencies])]


def _single_levels(design: Design) -> list[Dependency]:
    return [
        Dependency(term=design.formula.variables[place].node.label, sole_level=quote(levels[0]))
        for place, levels in design.levels.items()
        if len(levels) == 1 and any(place in contrasts for contrasts in design.contrasts.values())
    ]


def _dependencies(solved: Solved) -> list[Dependency]:
    if not solved.solution.slack.size:
        return []
    labels, first = solved.design.labels, int(solved.solution.intercept)
    found: list[Dependency] = []
    spread = spreads(solved.solution, solved.estimates)
    for column, alias in zip(np.flatnonzero(solved.solution.dependent), solved.estimates.aliases.T, strict=True):
        shares = np.abs(alias) * spread
        # Rounding gives every earlier column a trace of weight; a constant column has no real share at all.
        trace = max(
            1e-6 * shares.max(), solved.solution.slack[len(found)] * solved.moments.products.hi[0, 0] ** 0.5 / 32
        )
        weights = {labels[other]: -alias[other] for other in range(first, column) if shares[other] > trace}
        found.append(Dependency(term=labels[column], weights=weights, constant=-alias[0] * first + 0.0))
    return found
