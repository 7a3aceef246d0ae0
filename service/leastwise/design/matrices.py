"""Rows that arrive as matrices: a design whose every column is a term, and no table in between."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from leastwise.design.formula import Formula
from leastwise.design.frame import Indices
from leastwise.design.layout import Design
from leastwise.errors import LeastwiseError, listing, quote, unknown_column
from leastwise.limits import enforce
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import LARGEST


def as_columns(array: Floats) -> Floats:
    return array[:, None] if array.ndim == 1 else array


def design_of_matrices(
    X: Floats, y: Floats, features: Sequence[str] | None, targets: Sequence[str] | None, intercept: bool | None
) -> Design:
    width, count = as_columns(X).shape[1], as_columns(y).shape[1]
    enforce("max_design_columns", width, "X has {} columns", "Send one list for each row, or fewer columns")
    enforce("max_targets", count, "y has {} targets", "Fit them in batches")
    if not width and intercept is False:
        raise LeastwiseError("shape_mismatch", "X has no columns. Add one, or keep the intercept.", loc=["X"])
    ones = intercept is None and X.size > 0 and _all_ones(as_columns(X)[:, 0])
    names = (None if features is None else tuple(features), None if targets is None else tuple(targets))
    # Building a design takes as long as a small fit, and a client tends to send one shape again and again.
    small = width + count <= 256 and sum(map(len, (*(features or ()), *(targets or ())))) < 10_000
    return (_design if small else _design.__wrapped__)(width, count, y.ndim > 1, *names, intercept is not False, ones)


def _all_ones(column: Floats) -> bool:
    return not (column[0] < 1 or column[0] > 1) and bool(np.all((column == 1) | np.isnan(column)) and 1 in column)


@lru_cache(maxsize=64)
def _design(
    width: int,
    count: int,
    stacked: bool,
    features: tuple[str, ...] | None,
    targets: tuple[str, ...] | None,
    intercept: bool,
    ones: bool,
) -> Design:
    features = features or tuple(f"x{place + 1}" for place in range(width))
    targets = targets or (tuple(f"y{place + 1}" for place in range(count)) if stacked else ("y",))
    formula = Formula.of_columns(features[ones:], targets, intercept, stacked, features[0] if ones else None)
    return Design(formula, dict.fromkeys((*formula.inputs, *targets), "number"), {}, {}, {})


def aligned(array: Floats, name: str, wanted: Sequence[str], given: Sequence[str] | None) -> Floats:
    """The `wanted` columns of a matrix: by name if its names are `given`, else by position."""
    if not len(array):
        return np.empty((0, len(wanted)))
    matrix = as_columns(array)
    if given is not None and list(given) != list(wanted):
        places = {column: place for place, column in enumerate(given)}
        if absent := [column for column in wanted if column not in places]:
            raise unknown_column(absent[0], given, [name])
        return matrix[:, [places[column] for column in wanted]]
    if matrix.shape[1] != len(wanted):
        hint = "A flat list is one column: send one row as [[...]]" if array.ndim == 1 else "Send those, in that order"
        detail = f"{name} has {matrix.shape[1]} columns but the model takes {len(wanted)}: {listing(wanted)}. {hint}."
        raise LeastwiseError("shape_mismatch", detail, loc=[name])
    return matrix


@dataclass(frozen=True, slots=True)
class Matrices:
    """The counterpart of a Frame. X begins with the caller's column of ones, if the formula has one."""

    formula: Formula
    X: Floats
    y: Floats | None = None

    @classmethod
    def matching(
        cls,
        formula: Formula,
        X: Floats,
        features: Sequence[str] | None,
        y: Floats | None = None,
        targets: Sequence[str] | None = None,
    ) -> "Matrices":
        """New rows for a model that exists."""
        names = formula.inputs if formula.ones is None else [formula.ones, *formula.inputs]
        if formula.ones is not None and features is not None and formula.ones not in features:
            X, features = np.column_stack([np.ones(len(X)), X]), [formula.ones, *features]
        X = aligned(X, "X", names, features)
        if formula.ones is not None and (wrong := np.abs(X[:, 0] - 1) > 0).any():
            row = int(wrong.argmax())
            detail = f"{quote(formula.ones)} is the intercept's column, but is {X[row, 0]:g} in row {row}. Make it 1."
            raise LeastwiseError("invalid_value", detail, loc=["X", row])
        return cls(formula, X, None if y is None else aligned(y, "y", formula.outputs, targets))

    @property
    def count(self) -> int:
        return len(self.X)

    @property
    def predictors(self) -> Floats:
        return self.X if self.formula.ones is None else self.X[:, 1:]

    def place(self, row: int) -> str:
        return f"row {row}"

    def take(self, rows: Indices) -> "Matrices":
        return Matrices(self.formula, self.X[rows], None if self.y is None else self.y[rows])

    def gaps(self) -> dict[str, NDArray[np.bool_]]:
        """For each column that has gaps, where they are. A value too large to work with is refused."""
        ones = [] if self.formula.ones is None else [self.formula.ones]
        found: dict[str, NDArray[np.bool_]] = {}
        for name, array, names in ("X", self.X, ones + self.formula.inputs), ("y", self.y, self.formula.outputs):
            # One pass shows that all is well, as it usually is.
            if array is None or np.einsum("ij,ij->", array, array) <= LARGEST:
                continue
            if max(np.fmax.reduce(array, None), -np.fmin.reduce(array, None)) > LARGEST:
                row, column = map(int, np.argwhere(np.abs(array) > LARGEST)[0])
                detail = (
                    f"{name} is {array[row, column]:g} in row {row}, column {quote(names[column])}. "
                    f"Send a finite number no larger than {LARGEST:g}, or null for a missing value."
                )
                raise LeastwiseError(
                    "invalid_value", detail, loc=[name, row, column] if len(names) > 1 else [name, row]
                )
            missing = np.isnan(array)
            for column in np.flatnonzero(missing.any(0)).tolist():
                found[names[column]] = missing[:, column] | found.get(names[column], False)
        return found
