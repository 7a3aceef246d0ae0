"""What the tables of every format share: the reading of stored cells as numbers or as categories."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, quote, unknown_column
from leastwise.limits import enforce
from leastwise.tables import levels, marks
from leastwise.tables.cells import EXACT_INTEGERS, SECONDS_A_DAY, Cells, Factor, Unusable, Values, Words
from leastwise.tables.columns import Categories, Numbers, Unit
from leastwise.tables.hints import AmbiguousError, Hints
from leastwise.tables.words import Meaning, interpret, tidied

# What pandas and R call a row index that was saved without a name.
_INDEX = re.compile(r"|Unnamed: 0|\.\.\.1")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,30}")
_MARKED = re.compile(r"[-+0-9]*[.,][0-9.,]+")


class WholeFile(Protocol):
    """What all the pieces of a file show about a column, where one piece alone may leave it open."""

    def decimal(self, name: str) -> str | None: ...

    def date_format(self, name: str) -> str | None: ...


class CellTable(ABC):
    """A `design.columns.Table`. A format supplies the header, the number of rows and a column's cells."""

    # Set when the table is one piece of a file.
    rows_before = 0
    whole_file: WholeFile | None = None

    def __init__(self, header: Sequence[str], hints: Hints) -> None:
        enforce("max_columns", len(header), "The table has {} columns", "Send only the columns that you need")
        self.hints = hints
        self.index = len(header) > 1 and _INDEX.fullmatch(header[0]) is not None
        self.positions = {name: position for position, name in enumerate(header) if name}
        if len(self.positions) < len(header) - header.count(""):
            name = Counter(filter(None, header)).most_common(1)[0][0]
            detail = f"Two columns are named {quote(name)}. Give each column its own name."
            raise LeastwiseError("invalid_file", detail, columns=[name])
        if self.index:
            self.positions.pop(header[0], None)
        self.names = list(self.positions)
        # How the columns that were asked for turned out to be written.
        self.decimals: dict[str, str] = {}
        self.date_formats: dict[str, str] = {}
        self._columns: dict[str, Numbers | Categories] = {}

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @abstractmethod
    def cells(self, name: str, *, written: bool = False) -> Cells:
        """A known column as it is stored. With `written`, a text file's numbers are left as words."""

    @property
    def reading(self) -> dict[str, Any] | None:
        """How a file without types was read. Ask after the columns."""
        return None

    def load(self, names: Iterable[str]) -> None:
        for name in names:
            self._require(name)

    def place(self, row: int) -> str:
        return f"row {self.rows_before + row:,}"

    def decimal_elsewhere(self, name: str, seen: str) -> str | None:
        """The decimal mark for a column whose one mark, `seen`, may be of either kind, as in `1,234`."""
        return self.usual_decimal(seen) or (self.whole_file.decimal(name) if self.whole_file else None)

    def usual_decimal(self, seen: str) -> str | None:
        return "." if seen == "." else None

    def date_format_elsewhere(self, name: str) -> str | None:
        return self.whole_file.date_format(name) if self.whole_file else None

    def column(self, name: str) -> Numbers | Categories:
        if name not in self._columns:
            self._columns[name] = self._column(name)
        return self._columns[name]

    def _column(self, name: str) -> Numbers | Categories:
        cells = self._usable(name)
        if isinstance(cells, Factor):
            return self.categories(name)
        if isinstance(cells, Values):
            return self._finite(name, cells.values, cells.unit)
        meaning = interpret(self, name, cells)
        if meaning is None or not meaning.is_numeric(cells):
            return self._as_text(cells)
        return self._as_numbers(name, cells, meaning)

    def numbers(self, name: str, unit: Unit | None = None) -> Numbers:
        found = self._columns.get(name)
        if not isinstance(found, Numbers):
            found = self._numbers(name, self._usable(name))
        if unit is None or unit == found.unit:
            return found
        if "number" not in (unit, found.unit):
            return Numbers(found.values / SECONDS_A_DAY if unit == "date" else found.values * SECONDS_A_DAY, unit)
        if np.isnan(found.values).all():
            return Numbers(found.values, unit)
        remedy = "Send numbers" if unit == "number" else "Send dates such as 2024-01-31, or set `date_format`"
        detail = f"Column {quote(name)} holds {found.unit}s, where {unit}s belong. {remedy}."
        raise LeastwiseError("invalid_value", detail, columns=[name])

    def _numbers(self, name: str, cells: Values | Words | Factor) -> Numbers:
        if isinstance(cells, Factor):
            return self._numbers(name, self._expanded(name, cells))
        if isinstance(cells, Values):
            return self._finite(name, cells.values, cells.unit)
        return self._as_numbers(name, cells, interpret(self, name, cells, insist=True))

    def categories(self, name: str, *, text: bool = False) -> Categories:
        cells = self._usable(name, written=text)
        declared = isinstance(cells, Factor)
        if isinstance(cells, Factor):
            cells = self._expanded(name, cells)
        if isinstance(cells, Values):
            values = cells.values
            if values.dtype.kind == "f" or self.hints.na_values:
                values = self._finite(name, values, cells.unit).values
            if not np.count_nonzero(np.abs(values) >= EXACT_INTEGERS) or isinstance(
                cells := self._usable(name, written=True), Values | Factor
            ):
                found = levels.of_numbers(values, cells.unit if isinstance(cells, Values) else "number")
                return levels.regrouped(found.codes, list(map(str, found.levels))) if text else found
        assert isinstance(cells, Words)
        if not (declared or text):
            return self._labels(name, cells)
        # R's factors, and Arrow's dictionaries as polars writes them, spell out levels that were whole numbers.
        found = self._as_text(cells)
        if not text and all(_WHOLE.fullmatch(str(level)) for level in found.levels):
            return levels.regrouped(found.codes, [int(level) for level in found.levels])
        return found

    def _labels(self, name: str, cells: Words) -> Categories:
        """Words as levels: dates in ISO form, and numbers by value unless they were stored as text."""
        meaning = interpret(self, name, cells, numbers=cells.origin != "text")
        if meaning is None or meaning.strays.any() or np.isinf(meaning.values).any():
            return self._as_text(cells)
        return levels.regrouped(cells.codes, meaning.labels(cells.words))

    def _as_text(self, cells: Words) -> Categories:
        missing = marks.marks(self.hints.na_values, marks.USUAL if cells.origin == "file" else frozenset())
        words = tidied(cells.words) if cells.origin == "file" else cells.words
        return levels.regrouped(cells.codes, [None if word in missing else word for word in words])

    def _as_numbers(self, name: str, cells: Words, meaning: Meaning | None) -> Numbers:
        assert meaning is not None
        if meaning.strays.any():
            strays = np.flatnonzero(np.append(meaning.strays, False)[cells.codes])
            word = cells.words[cells.codes[strays[0]]]
            others = f" (and other text in {len(strays) - 1:,} more)" if len(strays) > 1 else ""
            hint = "`date_format`" if meaning.unit != "number" else "`decimal`" if _MARKED.fullmatch(word) else None
            detail = (
                f"Column {quote(name)} has {quote(word)} in {self.place(int(strays[0]))}{others}, where a "
                f"{meaning.unit} belongs. Mend it{f' or check {hint}' if hint else ''}, list it in `na_values` if it "
                "means missing, or use factor() to take the column as categories."
            )
            raise LeastwiseError("invalid_value", detail, loc=["data", name, int(strays[0])], columns=[name])
        return self._finite(name, np.append(meaning.values, np.nan)[cells.codes], meaning.unit)

    def _finite(self, name: str, values: NDArray[Any], unit: Unit) -> Numbers:
        floats = values.astype(np.float64, copy=False)
        if values.dtype.kind == "f" and np.count_nonzero(infinite := np.isinf(floats)):
            if not {"inf", "-inf", "infinity"} & {mark.lower() for mark in self.hints.na_values or ()}:
                row = int(infinite.argmax())
                detail = f"Column {quote(name)} is infinite in {self.place(row)}. Send a finite number, or leave a gap."
                raise LeastwiseError("invalid_value", detail, loc=["data", name, row], columns=[name])
            floats = np.where(infinite, np.nan, floats)
        if self.hints.na_values and unit == "number" and (missing := marks.numeric_marks(self.hints.na_values)):
            floats = np.where(np.isin(floats, missing), np.nan, floats)
        return Numbers(floats, unit)

    def _expanded(self, name: str, factor: Factor) -> Values | Words:
        """A declared category as a plain column of its levels."""
        cells = factor.levels
        if isinstance(cells, Words):
            used = np.flatnonzero(np.bincount(factor.codes + 1, minlength=len(cells.codes) + 1)[1:])
            places = np.full(len(cells.codes) + 1, -1, dtype=np.int32)
            places[used] = np.arange(len(used))
            return Words(places[factor.codes], [cells.words[code] for code in cells.codes[used]], cells.origin)
        if not isinstance(cells, Values):
            raise self._unusable(name, Unusable("levels that are neither numbers nor text"))
        if cells.values.dtype.kind in "iu" and cells.unit == "number":
            spelt = Words(np.arange(len(cells.values)), list(map(str, cells.values.tolist())), "numbers")
            return self._expanded(name, Factor(factor.codes, spelt))
        return Values(np.append(cells.values, np.nan)[factor.codes], cells.unit)

    def numeric_names(self) -> list[str]:
        """The columns that hold numbers, leaving out text, dates and what is neither.

        A column of numbers with a stray word or an ambiguous mark is among them, and raises when it is asked for.
        """
        self.load(self.names)
        return [name for name in self.names if self._is_numeric(name)]

    def _is_numeric(self, name: str) -> bool:
        cells = self.cells(name)
        if not isinstance(cells, Words):
            return isinstance(cells, Values) and cells.unit == "number"
        try:
            meaning = interpret(self, name, cells, dates=False)
        except AmbiguousError:
            return True
        return meaning is not None and meaning.is_numeric(cells)

    def _require(self, name: str) -> None:
        if name not in self.positions:
            raise self.unknown(name)

    def unknown(self, name: str) -> LeastwiseError:
        return unknown_column(name, self.names)

    def _usable(self, name: str, *, written: bool = False) -> Values | Words | Factor:
        self._require(name)
        if isinstance(cells := self.cells(name, written=written), Unusable):
            raise self._unusable(name, cells)
        return cells

    def _unusable(self, name: str, cells: Unusable) -> LeastwiseError:
        detail = f"Column {quote(name)} has {cells.what} in {self.place(cells.row)}. Send numbers, dates or text."
        return LeastwiseError("invalid_value", detail, loc=["data", name, cells.row], columns=[name])
