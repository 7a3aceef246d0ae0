"""The warnings that come with a result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MOST_ROWS_LISTED = 20


@dataclass(frozen=True)
class Notice:
    """A warning. Rows count from 0 in the caller's data; when the list is cut short, `count` says how many in all."""

    code: str
    message: str
    columns: list[str] | None = None
    rows: list[int] | None = None
    count: int | None = None

    @classmethod
    def about_rows(
        cls, code: str, message: str, rows: NDArray[np.intp], columns: list[str] | None = None, count: int = 0
    ) -> "Notice":
        """`message` continues a sentence that begins "3 rows". `count` is for `rows` that are already cut short."""
        count = max(count, len(rows))
        message = f"{count:,} row{'s' * (count != 1)} {message}"
        listed = rows[:MOST_ROWS_LISTED].tolist()
        return cls(code, message, columns, listed, count if count > len(listed) else None)
