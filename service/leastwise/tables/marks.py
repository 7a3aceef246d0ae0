"""The marks that stand for a missing value."""

from collections.abc import Sequence
from contextlib import suppress
from math import isfinite

# Missing in any column of a file.
USUAL = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "?", "\\N"}
)
# Missing among numbers or dates, but a fair name for a category. The last few are Excel's #N/A in other languages.
AMONG_NUMBERS = USUAL | {
    *("None", "none", "Null", "nil", "na", "Na", "N/a", "n.a.", "N.A.", "-nan", "-NaN", "missing"),
    *(".", "..", "...", "-", "--", "---", "–", "—", "#NULL!", "#NV", "#N/B", "#N/D", "#ND"),
}


def marks(na_values: Sequence[str] | None, usual: frozenset[str]) -> frozenset[str]:
    """An empty cell is missing whatever `na_values` says: it can be nothing else."""
    if na_values is None:
        return usual
    return frozenset(mark.strip() for mark in na_values) | (usual & {""})


def numeric_marks(na_values: Sequence[str] | None) -> list[float]:
    """The marks that are numbers, which match by value: -999 is also -999.0."""
    numbers = []
    for mark in na_values or ():
        with suppress(ValueError):
            numbers.append(float(mark.replace(",", ".")))
    return [number for number in numbers if isfinite(number)]
