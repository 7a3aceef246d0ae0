"""All that a model knows of its rows. Tallies add, whether of two files, two sites or a model and a new batch."""

from dataclasses import dataclass

import numpy as np

from leastwise import costs
from leastwise.budget import reserve
from leastwise.design.centring import origins_of, recentring
from leastwise.design.design import Design
from leastwise.model.sample import Sample
from leastwise.solver.arrays import Floats, Indices
from leastwise.solver.moments import Moments


@dataclass(frozen=True, slots=True)
class Tally:
    """Each array has a first axis for the groups."""

    design: Design
    moments: Moments  # of the design's full columns
    ranges: Floats  # (g, 2, m) the least and the most of each of the design's numeric inputs
    n_rows: Indices
    n_samples: Indices  # with frequency weights, each row counts that many times
    log_weights: Floats  # the sum of the logarithms of analytic weights, for the likelihood

    @classmethod
    def of(cls, design: Design, sample: Sample, frequencies: bool = False) -> "Tally":
        """For complete rows, with at least one in each group."""
        sizes, firsts, width = sample.sizes, sample.starts[:-1], len(design.columns)
        reserve(costs.summing(sample.frame.count, width, len(design.formula.targets), len(sizes)))
        moments = Moments.of(sample.rows(design))
        if design.plain:
            ranges = moments.bounds[:, :2, 1:width]
        else:
            ranges = np.empty((len(sizes), 2, len(design.numeric_inputs)))
            for place, name in enumerate(design.numeric_inputs):
                ranges[:, 0, place] = np.minimum.reduceat(sample.frame.numbers[name], firsts)
                ranges[:, 1, place] = np.maximum.reduceat(sample.frame.numbers[name], firsts)
        n_samples, log_weights = sizes, np.zeros(len(sizes))
        if sample.weights is not None and frequencies:
            n_samples = np.add.reduceat(sample.weights, firsts).astype(np.intp)
        elif sample.weights is not None:
            log_weights = np.add.reduceat(np.log(sample.weights), firsts)
        return cls(design, moments, ranges, sizes, n_samples, log_weights)

    def __getitem__(self, groups: slice) -> "Tally":
        counts = self.n_rows[groups], self.n_samples[groups], self.log_weights[groups]
        return Tally(self.design, self.moments[groups], self.ranges[groups], *counts)

    def __add__(self, other: "Tally") -> "Tally":
        """For one group."""
        # The larger side keeps its centres if it can, so that a long run of updates adds no rounding to it.
        larger, smaller = (self, other) if self.n_samples[0] >= other.n_samples[0] else (other, self)
        design = larger.design.joined(smaller.design)
        reserve(costs.adding(len(design.columns), len(design.formula.targets)))
        least, most = np.minimum(self.ranges, other.ranges)[:, 0], np.maximum(self.ranges, other.ranges)[:, 1]
        return Tally(
            design,
            larger._moments_in(design) + smaller._moments_in(design),
            np.stack([least, most], 1),
            self.n_rows + other.n_rows,
            self.n_samples + other.n_samples,
            self.log_weights + other.log_weights,
        )

    def _moments_in(self, design: Design) -> Moments:
        moments, own = self.moments, self.design
        if design.terms != own.terms:
            moments = moments.take(np.array([own.columns.get(column, -1) for column in design.columns]))
        if origins_of(own) != origins_of(design):
            moments = moments.combined(recentring(design, design.columns, origins_of(own), origins_of(design)))
        return moments
