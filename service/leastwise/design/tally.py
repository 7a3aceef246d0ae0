"""All that a model knows of its rows. Tallies add, whether of two files, two sites or a model and a new batch."""

from dataclasses import dataclass

import numpy as np

from leastwise.budget import claim
from leastwise.design.centring import expansion
from leastwise.design.layout import Design
from leastwise.solver.extended import Floats
from leastwise.solver.moments import Moments


def claim_square(width: int, targets: int, rows: int = 0, slices: int = 2) -> None:
    """Announce the cost of summarising `rows` and of solving, which a small body can make large."""
    size = width * (width + targets)
    claim(
        8 * size * (24 + 4 * slices**2) + 8 * (width + targets) * min(rows, 1024) * 8,
        size * (rows * slices**2 + 40 * width),
    )


@dataclass(frozen=True, slots=True)
class Tally:
    design: Design
    moments: Moments  # of the design's full columns
    low: Floats  # the range of each of the design's numeric inputs
    high: Floats
    n_samples: int
    log_weights: Floats | float = 0.0  # the sum of the logarithms of analytic weights, for the likelihood

    def __add__(self, other: "Tally") -> "Tally":
        # The smaller side is the one that is centred anew, so a long run of updates adds no rounding to the larger.
        larger, smaller = (self, other) if self.n_samples >= other.n_samples else (other, self)
        design = larger.design.joined(smaller.design)
        return Tally(
            design,
            larger._moments_in(design) + smaller._moments_in(design),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.n_samples + other.n_samples,
            self.log_weights + other.log_weights,
        )

    def _moments_in(self, design: Design) -> Moments:
        moments, own = self.moments, self.design
        if design.levels != own.levels:
            claim_square(len(design.columns), len(design.formula.targets))
            moments = moments.take(np.array([own.columns.get(column, -1) for column in design.columns]))
        if any(centre.value != design.centres[place].value for place, centre in own.centres.items()):
            moments = moments.combined(expansion(design, list(design.columns), own.centres))
        return moments
