"""Values and words as sorted levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.cells import EXACT_INTEGERS, SECONDS_A_DAY, Codes, as_level
from leastwise.tables.columns import Categories, Level, Unit


def regrouped(codes: Codes, labels: Sequence[Any]) -> Categories:
    """Rows that point into `labels`, which may repeat, be in any order, or be None for missing."""
    levels = sorted(set(labels) - {None})
    if levels == labels:
        return Categories(codes, levels)
    places = {level: place for place, level in enumerate(levels)}
    return Categories(np.array([*(places.get(label, -1) for label in labels), -1], dtype=np.int32)[codes], levels)


def of_numbers(values: NDArray[Any], unit: Unit) -> Categories:
    codes, distinct = _counted(values) or _sorted(values)
    if unit != "number":
        return regrouped(codes, iso_text(distinct, unit))
    whole = distinct.dtype.kind == "f" and (np.abs(distinct) < EXACT_INTEGERS).all() and not (distinct % 1).any()
    if whole or distinct.dtype.kind in "iu":
        return Categories(codes, (distinct.astype(np.int64) if whole else distinct).tolist())
    return Categories(codes, [as_level(value) for value in distinct.tolist()])


def _counted(values: NDArray[Any]) -> tuple[Codes, NDArray[Any]] | None:
    """Whole numbers in a narrow range, as most labels are, need no sorting."""
    if not len(values):
        return None
    low, high = values.min().item(), values.max().item()
    if not (low > -EXACT_INTEGERS and high < EXACT_INTEGERS and high - low <= 4 * len(values)):
        return None
    offsets = values.astype(np.int64)
    if values.dtype.kind == "f" and (offsets != values).any():
        return None
    offsets -= int(low)
    present = np.zeros(int(high - low) + 1, dtype=bool)
    present[offsets] = True
    return (present.cumsum(dtype=np.int32) - 1)[offsets], np.flatnonzero(present) + int(low)


def _sorted(values: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) and distinct[-1] != distinct[-1]:
        distinct = distinct[:-1]
        codes[codes == len(distinct)] = -1
    return codes, distinct


def iso_text(values: NDArray[Any], unit: Unit) -> list[Level | None]:
    """Each moment in its shortest ISO form, so that its text does not depend on the other rows."""
    seconds = np.nan_to_num(values * (SECONDS_A_DAY if unit == "date" else 1.0)).clip(-9e12, 9e12)
    texts = np.datetime_as_string((seconds * 1e6).round().astype("M8[us]")).tolist()
    return [
        None if missing else text.rstrip("0").removesuffix(".").removesuffix("T00:00:00")
        for text, missing in zip(texts, np.isnan(values).tolist(), strict=True)
    ]
