"""The marks that stand for a missing value, and the numbers that look like such marks."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import listing

# By column, the words that stood for its missing values.
Marks = Mapping[str, frozenset[str]]

# Missing in any column of a file.
USUAL = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "?", "\\N"}
)
# Missing among numbers or dates, but a fair name for a category. The last are a spreadsheet's errors, as it saves
# them in CSV, and its #N/A in other languages.
AMONG_NUMBERS = USUAL | {
    *("None", "none", "Null", "nil", "na", "Na", "N/a", "n.a.", "N.A.", "-nan", "-NaN", "missing"),
    *(".", "..", "...", "-", "--", "---", "–", "—", "***", ":"),
    *("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#NV", "#N/B", "#N/D", "#ND"),
}

# The codes of surveys and instruments: 99, 998, 8888, -99.9, -999.25.
_CODE = re.compile(r"(?:99+[78]?|888+|777+)(?:\.[0-9]+)?")
_LEAST_CODE = 99
_LEAST_NEGATIVE_CODE = -9
# A value that is no usual code must lie this many times the range of the rest beyond it.
_FAR = 10


def missing_marks(na_values: Sequence[str] | None, usual: frozenset[str]) -> frozenset[str]:
    """`na_values` adds to the usual marks. With an empty entry it replaces them, all but the empty cell."""
    if not na_values:
        return usual
    given = frozenset(mark.strip() for mark in na_values)
    return (given - {""}) | (usual & {""}) if "" in given else given | usual


def numeric_marks(na_values: Sequence[str] | None) -> dict[str, float]:
    """The marks that are numbers, which match by value: -999 is also -999.0."""
    numbers = {}
    for mark in na_values or ():
        with suppress(ValueError):
            numbers[mark.strip()] = float(mark.replace(",", "."))
    return {mark: number for mark, number in numbers.items() if not math.isnan(number)}


def without_numeric_marks(
    values: NDArray[np.float64], na_values: Sequence[str]
) -> tuple[NDArray[np.float64], frozenset[str]]:
    """The values with NaN for those that `na_values` lists, and the entries that matched."""
    numbers = numeric_marks(na_values)
    # One entry for infinity covers both signs.
    listed = [*numbers.values(), *(-number for number in numbers.values() if math.isinf(number))]
    is_mark = np.isin(values, listed)
    if not is_mark.any():
        return values, frozenset()
    found = set(np.unique(values[is_mark]).tolist())
    matched = (mark for mark, number in numbers.items() if number in found or (math.isinf(number) and -number in found))
    return np.where(is_mark, np.nan, values), frozenset(matched)


def joined_marks(first: Marks, second: Marks) -> Marks:
    return {name: first.get(name, frozenset()) | second.get(name, frozenset()) for name in {*first, *second}}


def about_marks(seen: Marks, columns: Iterable[str]) -> str:
    """What to add to a warning that rows miss values in these columns: a sentence after a space, or nothing."""
    found = {mark for name in columns for mark in seen.get(name, ()) if mark}
    if not found:
        return ""
    return f" Cells that hold {listing(sorted(found))} were read as missing; `na_values` sets such marks."


class End(NamedTuple):
    """The lowest of some values, the number of rows that have it, and the lowest of the others."""

    value: float
    rows: int
    runner_up: float

    def joined(self, other: "End") -> "End":
        low, high = sorted((self, other))
        if low.value == high.value:
            return End(low.value, low.rows + high.rows, min(low.runner_up, high.runner_up))
        return End(low.value, low.rows, min(low.runner_up, high.value))


class Extremes(NamedTuple):
    """Both ends of a column. `top` is the low end of its negated values, so that one rule serves both."""

    bottom: End
    top: End

    @classmethod
    def of(cls, values: NDArray[np.float64], low: float, high: float) -> Self:
        # An end that can't be a code is not worth a pass over the values.
        bottom = _low_end(values, low) if _may_be_code(low) else End(low, 1, low)
        top = _low_end(-values, -high) if _may_be_code(high) else End(-high, 1, -high)
        return cls(bottom, top)

    def joined(self, other: "Extremes") -> "Extremes":
        return Extremes(self.bottom.joined(other.bottom), self.top.joined(other.top))

    def suspects(self) -> list[tuple[float, int]]:
        """The repeated values that lie far outside the rest, each with its number of rows."""
        low, high = self.bottom.runner_up, -self.top.runner_up
        if not low < high:
            return []
        found = []
        for value, rows in ((self.bottom.value, self.bottom.rows), (-self.top.value, self.top.rows)):
            ranges_away = max(low - value, value - high) / (high - low)
            is_usual = value <= _LEAST_NEGATIVE_CODE or _CODE.fullmatch(f"{value:.15g}")
            alone_below_zero = value <= _LEAST_NEGATIVE_CODE and low >= 0
            if rows > 1 and (ranges_away > (1 if is_usual else _FAR) or alone_below_zero):
                found.append((value, rows))
        return found


def _may_be_code(value: float) -> bool:
    if value.is_integer():
        return value < 0 or value >= _LEAST_CODE
    return abs(value) >= _LEAST_CODE and _CODE.fullmatch(f"{abs(value):.15g}") is not None


def _low_end(values: NDArray[np.float64], low: float) -> End:
    return End(low, int(np.count_nonzero(values == low)), float(np.where(values > low, values, np.inf).min()))
