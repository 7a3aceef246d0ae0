"""What a design asks of a table, whatever the table was read from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Level = str | int | float
Unit = Literal["number", "date", "timestamp"]


@dataclass(frozen=True)
class Numbers:
    """Finite values, with NaN for missing. A date counts days since 1970-01-01, and a timestamp seconds."""

    values: NDArray[np.float64]
    unit: Unit = "number"


@dataclass(frozen=True)
class Categories:
    """Each row's place in `levels`, or -1 for missing.

    Levels are distinct and sorted: either all text, by code point, or all numbers, by value, with whole ones as `int`.
    """

    codes: NDArray[np.signedinteger[Any]]
    levels: Sequence[Level]


class Table(Protocol):
    """Named columns of one length. A column is interpreted only when asked for, so an unused one can't fail."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def reading(self) -> dict[str, Any] | None: ...

    def load(self, names: Iterable[str]) -> None:
        """Say which columns will be asked for, so that a file is read once. Call it before `n_rows`."""

    def column(self, name: str) -> Numbers | Categories:
        """The column as what it holds: numbers (booleans and dates too), or text as categories."""

    def numbers(self, name: str, unit: Unit | None = None) -> Numbers:
        """The column as numbers, in `unit` if one is given; anything else in it is `invalid_value`."""

    def categories(self, name: str, *, text: bool = False) -> Categories:
        """Any column as categories, dates as ISO text. With `text`, levels are text as written, even `007`."""

    def place(self, row: int) -> str:
        """Where a row is, for a message: `row 3`, or `line 5` in a text file."""
