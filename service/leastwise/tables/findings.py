"""What reading found out, for the reply: how the table was read, and the warnings that it gave rise to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from leastwise.errors import listing, quote
from leastwise.notices import Notice
from leastwise.tables.conventions.marks import Extremes, Marks, joined_marks


@dataclass(frozen=True)
class Findings:
    """Those of chunks can be joined."""

    reading: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    marks: Marks = field(default_factory=dict)
    extremes: dict[str, Extremes] = field(default_factory=dict)
    na_values: Sequence[str] = ()

    def joined(self, later: "Findings", *, same_rows: bool = False) -> "Findings":
        """With those of the next chunk, or of another pass over the `same_rows`."""
        reading = later.reading | self.reading
        for key, by_column in later.reading.items():
            if isinstance(by_column, dict):
                reading[key] = by_column | reading[key]
        notices = self.notices + [notice for notice in later.notices if notice not in self.notices]
        marks = joined_marks(self.marks, later.marks)
        extremes = self.extremes | later.extremes
        if not same_rows:
            for name in self.extremes.keys() & later.extremes.keys():
                extremes[name] = self.extremes[name].joined(later.extremes[name])
        return Findings(reading, notices, marks, extremes, later.na_values)

    @property
    def warnings(self) -> list[Notice]:
        warnings = list(self.notices)
        for name, extremes in self.extremes.items():
            for value, rows in extremes.suspects():
                message = (
                    f"{quote(name)} is {value:.15g} in {rows:,} rows, far outside its other values, and was taken as "
                    "it is. If it marks a missing value, list it in `na_values`."
                )
                warnings.append(Notice("suspected_missing", message, [name]))
        if unused := [mark for mark in self.na_values if mark.strip() and not self._matched(mark.strip())]:
            message = f"No cell in the columns that are used is {listing(unused)}. Check `na_values`."
            warnings.append(Notice("unused_na_value", message))
        return warnings

    def _matched(self, mark: str) -> bool:
        return any(mark in seen for seen in self.marks.values())
