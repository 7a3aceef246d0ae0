"""Standard errors for unequal or correlated errors: HC0 to HC3, clusters and Newey-West, as in R's sandwich."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import TypeVar

import numpy as np

from leastwise.budget import claim
from leastwise.design.cells import crossed
from leastwise.design.encoding import recode
from leastwise.design.layout import Design
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.notices import Notice
from leastwise.operations.passes import Passes
from leastwise.operations.samples import NO_ROWS, Plan, Sample
from leastwise.operations.solving import Solved
from leastwise.schemas.options import refusal
from leastwise.solver.extended import Floats
from leastwise.solver.sandwich import Sandwich
from leastwise.solver.scores import Independent, Scorer, Serial, sum_by
from leastwise.solver.statistics import Errors
from leastwise.tables.columns import Categories

Sum = TypeVar("Sum")
FEW_CLUSTERS = 30


def robust_errors(solved: Solved, passes: Passes, kind: str, lags: int) -> tuple[Errors, list[Notice]]:
    design, n, df = solved.design, solved.tally.n_samples, solved.df_residual
    q, t, rows = len(design.labels), len(design.target_labels), solved.moments.count
    enforce("max_reply_numbers", t * q * q, "The robust covariances have {} numbers", "Fit the targets in batches")
    claim(8 * t * q * (20 * q + 12 * min(rows, max(8192, lags))), 4 * rows * t * q * q)
    scorer, blind = Scorer(solved.projection, solved.sigma, passes.plan.frequencies), np.zeros((q, q))

    def total(step: Callable[[Scorer, Design, Sample], Sum]) -> Sum:
        return reduce(add, passes.map(partial(_apply, step, scorer, design)))

    if kind == "cluster":
        meat, fewest = total(_Clusters.of).meat(t)
        notices = []
        if fewest < FEW_CLUSTERS:
            message = (
                f"With {fewest} clusters, cluster errors tend to be too small, and a test of more than {fewest - 1} "
                f"restrictions is undefined. Use {FEW_CLUSTERS} or more clusters if you can."
            )
            notices.append(Notice("few_clusters", message))
        return Errors(solved.sigma, fewest - 1, Sandwich(meat * ((n - 1) / df), blind)), notices
    if kind == "HAC":
        if lags >= n:
            raise refusal("lags", f"`lags` is {lags:,} but there are {n:,} rows. Choose fewer lags than rows.")
        serial = total(partial(_Run.of, lags))
        return Errors(solved.sigma, df, Sandwich(serial.scores.meat * (n / df), blind)), interruption(serial.broken)
    power = {"HC2": 1, "HC3": 2}.get(kind, 0)
    sums = total(partial(_independent, power, solved.projection.leverage_noise(solved.solution)))
    notices = []
    if len(sums.decisive):
        outcome = "are null" if power else "are too small"
        message = f"of leverage one: such a row has no residual, so {kind} errors that rest on it {outcome}."
        notices.append(Notice.about_rows("leverage_one", message, sums.decisive))
    meat = sums.meat * (n / df if kind == "HC1" else 1)
    return Errors(solved.sigma, df, Sandwich(meat, sums.blind if power else blind)), notices


def interruption(broken: bool) -> list[Notice]:
    message = "Rows in between were left out, so lags treat rows as neighbours that were not. Fill the gaps if you can."
    return [Notice("serial_gaps", message)] * broken


def _apply(
    step: Callable[[Scorer, Design, Sample], Sum], scorer: Scorer, design: Design, _: Plan, sample: Sample
) -> Sum:
    return step(scorer, design, sample)


def _independent(power: int, noise: float, scorer: Scorer, design: Design, sample: Sample) -> Independent:
    if not sample.used.body.count:
        return Independent(np.zeros(()), np.zeros(()), sample.omissions.total, NO_ROWS)
    sums = scorer.independent(sample.rows(design), power, noise)
    return replace(sums, count=sample.omissions.total, decisive=sample.positions(sums.decisive))


@dataclass(frozen=True, slots=True)
class _Run:
    """Newey-West sums, and where the rows behind them lay among the caller's."""

    scores: Serial
    total: int
    used: int
    first: float
    last: float

    @classmethod
    def of(cls, lags: int, scorer: Scorer, design: Design, sample: Sample) -> "_Run":
        if not (used := sample.used.body.count):
            nothing = np.zeros((len(scorer.sigma), len(design.labels), 0))
            return cls(Serial.of(nothing, lags), sample.omissions.total, 0, np.inf, -np.inf)
        first, last = sample.positions(np.array([0, used - 1])).tolist()
        return cls(scorer.serial(sample.rows(design), lags), sample.omissions.total, used, first, last)

    def __add__(self, other: "_Run") -> "_Run":
        first, last = min(self.first, other.first + self.total), max(self.last, other.last + self.total)
        return _Run(self.scores + other.scores, self.total + other.total, self.used + other.used, first, last)

    @property
    def broken(self) -> bool:
        return self.last - self.first >= self.used


@dataclass(frozen=True, slots=True)
class _Clusters:
    """The total score of each cell: a cluster, or with two ways of clustering a pair of them."""

    ways: list[Categories]  # each cell's cluster, in each way
    totals: Floats

    @classmethod
    def of(cls, scorer: Scorer, design: Design, sample: Sample) -> "_Clusters":
        ways, width = list(sample.used.labels), len(scorer.sigma) * len(design.labels)
        if not sample.used.body.count:
            return cls(ways, np.zeros((0, width)))
        codes, ways = crossed(ways)
        claim(24 * width * len(ways[0].codes))
        return cls(ways, scorer.clustered(sample.rows(design), codes, len(ways[0].codes)))

    def __add__(self, other: "_Clusters") -> "_Clusters":
        if not (len(self.totals) and len(other.totals)):
            return self if len(self.totals) else other
        ways = []
        for a, b in zip(self.ways, other.ways, strict=True):
            if isinstance(a.levels[0], str) != isinstance(b.levels[0], str):
                detail = "The clusters' labels are numbers in some rows and text in others. Write them one way."
                raise LeastwiseError("invalid_value", detail, loc=["cluster"])
            levels = tuple(sorted({*a.levels, *b.levels}))
            ways.append(Categories(np.concatenate([recode(a, levels), recode(b, levels)]), levels))
        codes, ways = crossed(ways)
        return _Clusters(ways, sum_by(codes, np.concatenate([self.totals, other.totals]))[1])

    def meat(self, targets: int) -> tuple[Floats, int]:
        """By inclusion and exclusion (Cameron, Gelbach and Miller), with the fewest clusters of any way."""

        def term(totals: Floats) -> Floats:
            scores = totals.reshape(len(totals), targets, -1).transpose(1, 2, 0)
            return scores @ scores.mT * (len(totals) / (len(totals) - 1) if len(totals) > 1 else 0)

        if len(self.ways) == 1:
            return term(self.totals), len(self.totals)
        a, b = (sum_by(way.codes, self.totals)[1] for way in self.ways)
        fewest = min(len(a), len(b))
        return (term(a) + term(b) - term(self.totals)) * (fewest > 1), fewest
