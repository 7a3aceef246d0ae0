"""A column as its source stores it, before it is interpreted: typed values, or words."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.columns import Level, Unit

EXACT_INTEGERS = 2.0**53
SECONDS_A_DAY = 86_400
_PLAIN = frozenset({float, int, bool, type(None)})

Codes = NDArray[np.signedinteger[Any]]


@dataclass(frozen=True)
class Values:
    """Numbers with NaN for missing. Integers keep their type, so that large ones stay distinct."""

    values: NDArray[Any]
    unit: Unit = "number"


@dataclass(frozen=True)
class Words:
    """Each row's place among the distinct `words`, or -1 for missing.

    `origin` is `file` where there are no types, so that a word may stand for anything; `text` where it was stored
    as a string; and `numbers` where numbers were stored, whether or not strings were among them.
    """

    codes: Codes
    words: list[str]
    origin: Literal["file", "text", "numbers"]


@dataclass(frozen=True)
class Factor:
    """A column that its source declares categorical, with the cells of its levels."""

    codes: Codes
    levels: "Cells"


@dataclass(frozen=True)
class Unusable:
    """A column that holds `what`, such as "a list", in `row`."""

    what: str
    row: int = 0


Cells = Values | Words | Factor | Unusable


def exact_floats(cells: Sequence[Any]) -> NDArray[np.float64] | None:
    """The cells as float64, if they are all plain numbers or missing, and no integer would be rounded."""
    return _floats(cells, set(map(type, cells)))


def _floats(cells: Sequence[Any], kinds: set[type]) -> NDArray[np.float64] | None:
    if not kinds <= _PLAIN:
        return None
    try:
        values = np.array(cells, dtype=np.float64)
    except OverflowError:
        return None
    return None if int in kinds and np.count_nonzero(np.abs(values) >= EXACT_INTEGERS) else values


def from_list(cells: Sequence[Any], missing: frozenset[str] = frozenset()) -> Cells:
    """Among numbers, the words in `missing` are gaps: R's jsonlite writes "NA" for them."""
    kinds = set(map(type, cells))
    if str in kinds and not kinds.isdisjoint((int, float)):
        cells = [None if type(cell) is str and cell in missing else cell for cell in cells]
        kinds = set(map(type, cells))
    if (values := _floats(cells, kinds)) is not None:
        return Values(values)
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:
        row = next(row for row, cell in enumerate(cells) if not _is_single(cell))
        return Unusable("an object" if isinstance(cells[row], dict) else "a list", row)
    places: dict[str, int] = {}
    has_numbers = False
    for cell in distinct:
        word = cell if type(cell) is str else _spelt(cell)
        if word is None:
            distinct[cell] = -1
        elif isinstance(word, Unusable):
            return Unusable(word.what, next(row for row, other in enumerate(cells) if other is cell))
        else:
            distinct[cell] = places.setdefault(word, len(places))
            has_numbers = has_numbers or (word is not cell and isinstance(cell, Real | Decimal | np.bool_))
    codes = np.fromiter(map(distinct.__getitem__, cells), np.int32, len(cells))
    return Words(codes, list(places), "numbers" if has_numbers else "text")


def _is_single(cell: Any) -> bool:
    try:
        hash(cell)
    except TypeError:
        return False
    return True


def _spelt(cell: Any) -> str | Unusable | None:
    pandas = sys.modules.get("pandas")
    if cell is None or (pandas and (cell is pandas.NA or cell is pandas.NaT)):
        return None
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, Integral | np.bool_):
        return str(int(cell)) if abs(int(cell)) <= sys.float_info.max else "inf"
    if isinstance(cell, Decimal):
        return None if cell.is_nan() else str(cell)
    if isinstance(cell, Real):
        return None if math.isnan(cell) else str(as_level(float(cell)))
    if isinstance(cell, date | datetime):
        return cell.isoformat()
    if isinstance(cell, np.datetime64):
        return None if np.isnat(cell) else str(cell)
    return Unusable(f"a {type(cell).__name__}")


def as_level(number: float) -> Level:
    return int(number) if isinstance(number, int) or (abs(number) < 2.0**64 and number.is_integer()) else number


def from_array(array: NDArray[Any]) -> Cells:
    if array.ndim != 1:
        return Unusable("a list")
    if isinstance(array, np.ma.MaskedArray):
        return from_list(array.tolist())
    if array.dtype.kind in "biuf":
        return Values(array)
    if array.dtype.kind == "M":
        unit: Unit = "date" if np.datetime_data(array.dtype)[0] in "YMWD" else "timestamp"
        if unit == "date":
            return Values((array.astype("M8[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D"), unit)
        return Values((array - np.datetime64(0, "s")) / np.timedelta64(1, "s"), unit)
    if array.dtype.kind == "m":
        return Values(array / np.timedelta64(1, "s"))
    return from_list(array.tolist())
