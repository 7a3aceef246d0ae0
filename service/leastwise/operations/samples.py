"""From a request's rows to the sample that is fitted: which rows count, with what weights, in which clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from leastwise.design.encoding import encode, learn_design
from leastwise.design.formula import Formula
from leastwise.design.frame import Frame, Indices, Kinds, Recurrences, numeric_inputs
from leastwise.design.layout import Design
from leastwise.design.matrices import Matrices
from leastwise.design.tally import Tally, claim_square
from leastwise.errors import LeastwiseError, listing, quote
from leastwise.notices import MOST_ROWS_LISTED, Notice
from leastwise.schemas.requests import check_length
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import Rows, summarise
from leastwise.tables.columns import Categories, Table

Body = Frame | Matrices
Gaps = dict[str, NDArray[np.bool_]]
NO_ROWS: Indices = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, slots=True)
class Omissions:
    """The rows that were dropped for a missing value. These add, in the order of the rows."""

    total: int
    count: int = 0
    rows: Indices = field(default_factory=lambda: NO_ROWS)
    columns: tuple[str, ...] = ()

    def __add__(self, other: "Omissions") -> "Omissions":
        rows = np.concatenate([self.rows, other.rows + self.total])[:MOST_ROWS_LISTED]
        columns = tuple(dict.fromkeys(self.columns + other.columns))
        return Omissions(self.total + other.total, self.count + other.count, rows, columns)

    def notices(self) -> list[Notice]:
        if not self.count:
            return []
        message = f"left out, for a missing value in {listing(self.columns)}."
        return [Notice.about_rows("rows_dropped", message, self.rows, list(self.columns), self.count)]


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows as they came, with what else the request says of each."""

    body: Body
    gaps: Gaps
    weights: Floats | None = None
    labels: Sequence[Categories] = ()  # of clusters or groups

    def take(self, rows: Indices) -> "Batch":
        return Batch(
            self.body.take(rows),
            {name: taken for name, gap in self.gaps.items() if (taken := gap[rows]).any()},
            None if self.weights is None else self.weights[rows],
            [replace(column, codes=column.codes[rows]) for column in self.labels],
        )

    def incomplete(self) -> NDArray[np.bool_]:
        return reduce(np.logical_or, self.gaps.values(), np.zeros(self.body.count, dtype=np.bool_))

    def sample(self, missing: str) -> "Sample":
        if not self.gaps and (self.weights is None or self.weights.all()):
            return Sample(self, self, None, Omissions(self.body.count))
        weighty = np.True_ if self.weights is None else self.weights != 0
        incomplete = self.incomplete()
        dropped = np.flatnonzero(incomplete & weighty)
        columns = tuple(name for name, gap in self.gaps.items() if gap[dropped].any())
        if len(dropped) and missing == "error":
            name = next(name for name in columns if self.gaps[name][dropped[0]])
            detail = (
                f"{quote(name)} is missing at {self.body.place(int(dropped[0]))}, and {len(dropped):,} rows in all "
                'have a gap. Fill them in, or set `missing` to "drop".'
            )
            raise LeastwiseError("invalid_value", detail, columns=columns)
        kept = np.flatnonzero(~incomplete & weighty)
        used = replace(self, gaps={}).take(kept)
        return Sample(self, used, kept, Omissions(self.body.count, len(dropped), dropped, columns))


@dataclass(frozen=True, slots=True)
class Sample:
    given: Batch
    used: Batch  # complete rows of positive weight
    kept: Indices | None  # their places in `given`, unless they are all of it
    omissions: Omissions

    def positions(self, rows: Indices) -> Indices:
        return rows if self.kept is None else self.kept[rows]

    def rows(self, design: Design) -> Rows:
        body, weights = self.used.body, self.used.weights
        return (
            encode(design, body, weights=weights)
            if isinstance(body, Frame)
            else Rows.of(body.predictors, body.y, weights)
        )


@dataclass(frozen=True)
class Plan:
    """How a request's rows become a sample and a tally. It holds no rows, so it can travel to where they are."""

    formula: Formula
    kinds: Kinds
    missing: str = "drop"
    weights_column: str | None = None
    frequencies: bool = False
    cluster_columns: Sequence[str] = ()
    recurrences: Recurrences = field(default_factory=dict)
    design: Design | None = None  # known beforehand when the rows are matrices

    def read(self, table: Table, weights: Floats | None = None, clusters: Categories | None = None) -> Batch:
        formula, extra = self.formula, [] if self.weights_column is None else [self.weights_column]
        table.load([*formula.inputs, *formula.outputs, *extra, *self.cluster_columns])
        frame = Frame.read(table, formula, self.kinds, [*numeric_inputs(formula, self.kinds), *formula.outputs])
        if self.weights_column is not None:
            weights = table.numbers(self.weights_column, "number").values
        named = {name: table.categories(name) for name in self.cluster_columns}
        return self.batch(frame, frame.gaps(), weights, named if clusters is None else {"cluster_ids": clusters})

    def batch(self, body: Body, gaps: Gaps, weights: Floats | None, clusters: dict[str, Categories]) -> Batch:
        others = {}
        if weights is not None:
            check_length("sample_weights", len(weights), body.count)
            self._check_weights(weights, body)
            others[self.weights_column or "sample_weights"] = np.isnan(weights)
        for name, column in clusters.items():
            check_length(name, len(column.codes), body.count)
            others[name] = column.codes < 0
        gaps = gaps | {name: gap | gaps.get(name, False) for name, gap in others.items() if gap.any()}
        return Batch(body, gaps, weights, list(clusters.values()))

    def _check_weights(self, weights: Floats, body: Body) -> None:
        if self.frequencies:
            rule = "Frequency weights are whole numbers from 0 up, with a sum below 2^53"
            wrong = (weights < 0) | (weights > np.floor(weights)) | (np.nancumsum(weights.clip(0, 2**53)) >= 2**53)
        else:
            rule = "Make each weight 0, or a number from 1e-100 to 1e100"
            wrong = (weights != 0) & ((weights < 1e-100) | (weights > 1e100))
        if wrong.any():
            row = int(wrong.argmax())
            detail = f"The weight at {body.place(row)} is {weights[row]:g}. {rule}."
            raise LeastwiseError("invalid_value", detail, loc=["sample_weights", row])

    def design_of(self, sample: Sample) -> Design:
        body = sample.used.body
        if isinstance(body, Frame):
            return learn_design(self.formula, self.kinds, self.recurrences, body)
        return self.design or Design(self.formula, self.kinds, {}, {}, {})

    def size_of(self, sample: Sample) -> int:
        weights = sample.used.weights
        return int(weights.sum()) if self.frequencies and weights is not None else sample.used.body.count

    def tally(self, sample: Sample, slices: int) -> Tally | None:
        body, weights = sample.used.body, sample.used.weights
        if not body.count:
            return None
        design = self.design_of(sample)
        claim_square(len(design.columns), len(self.formula.targets), body.count, slices)
        moments = summarise(sample.rows(design), slices)
        if isinstance(body, Matrices) or design.plain:
            low, high = moments.low[1 : moments.width], moments.high[1 : moments.width]
        else:
            inputs = [body.numbers[name] for name in design.numeric_inputs]
            low, high = np.array([x.min() for x in inputs]), np.array([x.max() for x in inputs])
        log_weights = 0.0 if weights is None or self.frequencies else float(np.log(weights).sum())
        return Tally(design, moments, low, high, self.size_of(sample), log_weights)
