"""What text files and sheets share: rows that may be blank, and cells whose form the reply reports."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, quote
from leastwise.tables.hints import Hints
from leastwise.tables.table import CellTable

TOTALS = re.compile(
    r"(?:(?:grand|overall) )?(?:totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|average|mean|итого|合计|合計):?",
    re.IGNORECASE,
)


class RowsTable(CellTable):
    """A blank row is no row, unless `keep_blank_rows` keeps those between the first row of data and the last."""

    # A later piece of a file has rows of data before it.
    continues = False

    def __init__(self, header: Sequence[str], hints: Hints, keep_blank_rows: bool) -> None:
        super().__init__(header, hints)
        self._keep_blank_rows = keep_blank_rows

    @abstractmethod
    def blank_rows(self) -> NDArray[np.bool_]:
        """Whether each of the source's rows under the header is blank."""

    @abstractmethod
    def source_place(self, row: int) -> str:
        """Where one of those rows is, for a message."""

    @abstractmethod
    def totals_label(self, last: int) -> str | None:
        """The first cell of the `last` row, if it is one of `TOTALS` and no earlier row has the same."""

    @cached_property
    def _kept(self) -> NDArray[np.intp] | range:
        blank = self.blank_rows()
        if blank.all():
            return range(0)
        span = range(int(blank.argmin()), len(blank) - int(blank[::-1].argmin()))
        if not self._keep_blank_rows and len(span) > 2 and (label := self.totals_label(span[-1])):
            detail = (
                f"The last row, {self.source_place(span[-1])}, begins with {quote(label)} and seems to sum up the "
                "others. Remove it, or give it another label if it is data."
            )
            raise LeastwiseError("invalid_file", detail)
        if self._keep_blank_rows and self.continues:
            span = range(span.stop)
        if self._keep_blank_rows or not blank[span.start : span.stop].any():
            return span
        return np.flatnonzero(~blank)

    @property
    def n_rows(self) -> int:
        return len(self._kept)

    def place(self, row: int) -> str:
        return self.source_place(int(self._kept[row]))

    def without_blank_rows(self, frame: pl.DataFrame, first: int = 0) -> pl.DataFrame:
        """The table's rows of a frame that has the source's from `first` on."""
        kept = self._kept
        if not isinstance(kept, range):
            return frame[kept - first]
        if kept.start < first:
            return pl.concat([frame.clear(first), frame.head(kept.stop - first)])
        return frame.slice(kept.start - first, len(kept))

    def conventions(self, decimal: str | None) -> dict[str, Any]:
        found: dict[str, Any] = {"decimal": decimal or next(iter(self.decimals.values()), ".")}
        if self.date_formats:
            found["date_formats"] = dict(self.date_formats)
        if self.index:
            found["index_column"] = True
        return found
