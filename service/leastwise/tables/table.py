"""The one kind of table. A reader supplies its cells, and it decides what they mean, in the same way for all."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import budget
from leastwise.errors import LeastwiseError, quote, unknown_column
from leastwise.limits import enforce
from leastwise.notices import Notice
from leastwise.tables.cells import SECONDS_A_DAY, Cells, Kind, Unusable, Values, Words, as_words
from leastwise.tables.columns import Categories, Level, Numbers, Unit
from leastwise.tables.conventions import dates, labels, marks, numerals
from leastwise.tables.conventions.labels import Known, Labelling
from leastwise.tables.conventions.meaning import (
    Interpretation,
    Meaning,
    Setting,
    doubt_as_error,
    interpret,
    moment_kind,
    stray_advice,
    text_as_categories,
)
from leastwise.tables.conventions.names import Names
from leastwise.tables.files import naming
from leastwise.tables.findings import Findings
from leastwise.tables.hints import Hints
from leastwise.tables.readers.reader import Reader

# Summaries of these columns over all chunks; with the flag set, ones that have every word as it was written.
Survey = Callable[[list[str], bool], dict[str, Cells]]

_NOTHING_KNOWN = Known()
_UNITS: dict[Kind, Unit] = {"date": "date", "timestamp": "timestamp"}
_COUNTED_IN = {"date": "days", "timestamp": "seconds", "duration": "seconds"}


@dataclass
class Decisions:
    """What has been settled about a table's columns. Every chunk of the same data obeys the same ones."""

    renamed: dict[str, str] = field(default_factory=dict)
    untyped: bool = False
    uses_ranks: bool = False
    predictors: set[str] = field(default_factory=set)
    known: dict[str, Known] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    # By name, and by whether the levels are to be text.
    labellings: dict[tuple[str, bool], Labelling] = field(default_factory=dict)


@dataclass(frozen=True)
class _Measured:
    """A column of numbers in its own unit, with the least and the greatest of them."""

    numbers: Numbers
    low: float
    high: float


class Table:
    """Named columns of one length. A column is interpreted only when asked for, so an unused one can't fail.

    The first of many chunks has a `survey`, and decides by the whole column what its own rows might leave open.
    """

    def __init__(self, reader: Reader, hints: Hints, path: str | None = None) -> None:
        enforce("max_columns", len(reader.header), "The table has {} columns", "Send only the columns that you need")
        self.reader, self.hints, self._path = reader, hints, path
        self.survey: Survey | None = None
        self.decisions = Decisions()
        self._is_chunk = False
        self._names = Names(reader.header, {})
        self._cells: dict[int, Cells] = {}
        self._summaries: dict[str, Cells] = {}
        self._interpretations: dict[Words, Interpretation] = {}
        self._measured: dict[str, _Measured] = {}
        # The columns that were used: the marks of their missing values, and the unit of those used as numbers.
        self.marks: dict[str, frozenset[str]] = {}
        self._units: dict[str, Unit] = {}

    @property
    def names(self) -> list[str]:
        return list(self._names.positions)

    @property
    def n_rows(self) -> int:
        with naming(self._path):
            return self.reader.n_rows

    def place(self, row: int) -> str:
        """Where a row is, for a message: `row 3`, or `line 5` in a text file."""
        place = self.reader.place(row)
        return place if self._path is None else f"{place} of {self._path}"

    # What a request says about the columns, before it asks for them.

    def match_names(self, wanted: Iterable[str]) -> None:
        """Give its `wanted` name to each column that differs from just one of them in case or outer spaces only."""
        if matches := self._names.loose_matches(wanted):
            self.decisions.renamed |= matches
            self._names = Names(self.reader.header, self.decisions.renamed)

    def require(self, names: Iterable[str], loc: Sequence[str | int] = ()) -> None:
        for name in names:
            if name not in self._names.positions:
                raise unknown_column(name, self.names, loc, self.reader.advice)
            self._names.refuse_repeated(name)

    def expect_numbers(self, names: Sequence[str]) -> None:
        """These must be numbers, as targets must. If even they are stored as text, the types say nothing."""
        if self.reader.typed and names and all(self._is_stored_as_text(name) for name in names):
            self.decisions.untyped = True
            # JSON has no other way to store a date.
            self.decisions.untyped = any(map(self._is_numeric, names))

    def _is_stored_as_text(self, name: str) -> bool:
        cells = self._evidence(name)
        return isinstance(cells, Words) and not cells.categorical and all(isinstance(word, str) for word in cells.words)

    def use_ranks(self) -> None:
        """Where numbers are asked of categories that are declared in order of size, give their places, from 1."""
        self.decisions.uses_ranks = True

    def recall(self, known: dict[str, Known]) -> None:
        """Read these columns as a model's fit did."""
        self.decisions.known |= known

    def obey(self, decisions: Decisions) -> None:
        """Read this chunk as the whole data was decided to be read."""
        self.decisions = replace(decisions, meanings=dict(decisions.meanings), labellings=dict(decisions.labellings))
        self._names = Names(self.reader.header, decisions.renamed)
        self._is_chunk = True

    # The columns.

    def load(self, names: Iterable[str]) -> None:
        """Say which columns will be asked for, so that a file is read once."""
        names = [name for name in dict.fromkeys(names) if name not in self._names.repeated]
        self.require(names)
        self._read([self._names.positions[name] for name in names])
        if self.survey is None:
            return
        if open_names := [name for name in names if name not in self._summaries and self._is_open(name)]:
            self._summaries |= self.survey(open_names, False)

    def _read(self, positions: Iterable[int]) -> None:
        if unread := [position for position in positions if position not in self._cells]:
            with naming(self._path):
                self._cells.update(zip(unread, self.reader.read(unread), strict=True))

    def _is_open(self, name: str) -> bool:
        """Whether later chunks may change what this one suggests. Plain numbers stay numbers."""
        cells = self.cells(name)
        if not isinstance(cells, Values) or cells.kind in _UNITS:
            return True
        return bool(np.isnan(cells.values).all()) or not (self.reader.typed or self.reader.decimal)

    def cells(self, name: str, *, written: bool = False) -> Cells:
        """A column as it is stored. With `written`, numbers that a file may have spelt in several ways are words."""
        self.require([name])
        position = self._names.positions[name]
        self._read([position])
        cells = self._cells[position]
        if written and isinstance(cells, Values) and cells.values.dtype.kind == "f":
            return self.reader.written(position) or cells
        return cells

    def column(self, name: str) -> Numbers | Categories:
        """The column as what it holds: numbers (truth values and dates too), or categories."""
        meaning = self._meaning(name)
        if meaning.is_text:
            cells = self._evidence(name)
            return self.categories(name, text=not (isinstance(cells, Words) and cells.categorical))
        return self._in_unit(name, _UNITS.get(meaning.kind, "number"))

    def predictor(self, name: str) -> Numbers | Categories:
        """The same, for a column that stands bare in a formula, where the wrong guess would be another model."""
        self.decisions.predictors.add(name)
        self._refuse_doubt(name, self._meaning(name))
        return self.column(name)

    def numbers(self, name: str, unit: Unit | None = None) -> Numbers:
        """The column as numbers, in `unit` if one is given; anything else in it is `invalid_value`."""
        numbers = self._in_unit(name, unit or _UNITS.get(self._meaning(name).kind, "number"))
        self._units[name] = numbers.unit
        return numbers

    def categories(self, name: str, *, text: bool = False) -> Categories:
        """Any column as categories, dates as ISO text. With `text`, levels are text even if all are numbers."""
        stored = self._usable(name, self.cells(name, written=True))
        if isinstance(stored, Values) and (stored.values.dtype.kind == "f" or self.hints.na_values):
            self._measure(name)
        cells = as_words(stored)
        known = self.decisions.known.get(name, _NOTHING_KNOWN)
        labelling = self._labelling(name, text, stored, cells)
        found: Sequence[Level | None]
        if labelling.by_value and isinstance(stored, Values) and not self.hints.na_values:
            found, seen = cells.words, stored.marks
        elif labelling.by_value and labels.has_values(read := self._interpret(name, cells)):
            found, seen = labels.values_as_labels(cells, read), read.marks
        else:
            found = labelling.texts(cells.words, known)
            seen = frozenset(str(word).strip() for word, label in zip(cells.words, found, strict=True) if label is None)
        self.marks[name] = seen | self.marks.get(name, seen)
        return labelling.categories(cells.codes, found)

    def numeric_names(self) -> list[str]:
        """The columns that hold numbers, leaving out text, dates and what is neither.

        A column of numbers with a stray word or an ambiguous mark is among them, and raises when it is asked for.
        """
        names = self._names.single
        self.load(names)
        self.expect_numbers(names)
        return [name for name in names if self._is_numeric(name)]

    def _is_numeric(self, name: str) -> bool:
        if isinstance(cells := self._evidence(name), Unusable):
            return cells.code == "invalid_file"
        try:
            meaning = self._meaning(name)
        except LeastwiseError as error:
            if error.loc not in (["decimal"], ["date_format"]) or error.code == "invalid_request":
                raise
            return error.loc == ["decimal"]
        return not meaning.is_text and meaning.kind not in _UNITS

    def first_year(self, name: str) -> int:
        """For a column of dates, the first of the hundred years to which a two-digit year belongs."""
        if (first_year := self._meaning(name).first_year) is not None:
            return first_year
        cells = self._usable(name, self._evidence(name))
        if isinstance(cells, Words):
            seconds = self._interpret(name, cells).values
        else:
            seconds = cells.values * SECONDS_A_DAY if cells.kind == "date" else cells.values
        return dates.first_year_around(seconds)

    # How they are decided.

    def _evidence(self, name: str) -> Cells:
        """The cells by which a column is decided: its own, or a summary of all chunks."""
        if self.survey is None:
            return self.cells(name)
        self.load([name])
        return self._summaries.get(name) or self.cells(name)

    def _usable(self, name: str, cells: Cells) -> Values | Words:
        if isinstance(cells, Unusable):
            place = f" in {self.place(cells.row)}" if cells is self.cells(name) else ""
            detail = f"Column {quote(name)} has {cells.what}{place}. {cells.remedy}."
            raise LeastwiseError(cells.code, detail, loc=["data", name, cells.row], columns=[name])
        return cells

    def _meaning(self, name: str) -> Meaning:
        meanings = self.decisions.meanings
        if name not in meanings:
            self._usable(name, self.cells(name))
            cells = self._usable(name, self._evidence(name))
            if isinstance(cells, Words):
                meanings[name] = self._interpret(name, cells).meaning
            else:
                meanings[name] = Meaning(moment_kind(cells.values) if cells.kind == "timestamp" else cells.kind)
        return meanings[name]

    def _setting(self, name: str) -> Setting:
        typed = self.reader.typed and not self.decisions.untyped
        first_year = self.decisions.known.get(name, _NOTHING_KNOWN).first_year
        return Setting(name, self.hints, typed, partial(self._decimal_elsewhere, name), first_year)

    def _interpret(self, name: str, cells: Words) -> Interpretation:
        if cells not in self._interpretations:
            self._interpretations[cells] = interpret(cells, self._setting(name), self.decisions.meanings.get(name))
        return self._interpretations[cells]

    def _decimal_elsewhere(self, name: str, seen: str) -> str | None:
        """The decimal mark for a column whose one mark, `seen`, may be of either kind."""
        if self.reader.decimal is not None:
            return self.reader.decimal
        by_column, total = self._needed_decimals
        shown = numerals.clear_decimal(total - by_column.get(name, Counter()))
        return shown or ("." if seen == "." and self.reader.assumes_point else None)

    @cached_property
    def _needed_decimals(self) -> tuple[dict[str, Counter[str]], Counter[str]]:
        """How many words need each decimal mark, in each column and in all of them."""
        names = self._names.single
        self.load(names)
        columns = {name: cells for name in names if isinstance(cells := self._evidence(name), Words)}
        by_column = {name: numerals.needed_decimals(cells.words) for name, cells in columns.items()}
        return by_column, sum(by_column.values(), Counter())

    def _labelling(self, name: str, text: bool, stored: Values | Words, cells: Words) -> Labelling:
        labellings = self.decisions.labellings
        if (name, text) not in labellings:
            known = self.decisions.known.get(name, _NOTHING_KNOWN)
            is_stored = isinstance(stored, Values)
            if self.survey is not None and not (is_stored and self.reader.typed and cells.words):
                whole = self._usable(name, self._evidence(name))
                if not (isinstance(whole, Words) and whole.complete):
                    whole = self._usable(name, self.survey([name], True)[name])
                cells, is_stored = as_words(whole), False
            if is_stored and not text and not (known.levels and isinstance(known.levels[0], str)):
                labellings[name, text] = Labelling(by_value=True)
            else:
                read = None if text else self._interpret(name, cells)
                labellings[name, text] = labels.find_labelling(cells, read, self._setting(name), known)
        return labellings[name, text]

    def _refuse_doubt(self, name: str, meaning: Meaning) -> None:
        if meaning.doubt is None:
            return
        cells, place = self.cells(name), ""
        if isinstance(cells, Words) and meaning.example in cells.words:
            place = f" in {self.place(int((cells.codes == cells.words.index(meaning.example)).argmax()))}"
        if (error := doubt_as_error(name, meaning, place)) is not None:
            raise error

    # Numbers.

    def _in_unit(self, name: str, unit: Unit) -> Numbers:
        measured = self._measure(name)
        found = measured.numbers
        if unit == found.unit:
            return found
        if "number" not in (unit, found.unit):
            return Numbers(found.values / SECONDS_A_DAY if unit == "date" else found.values * SECONDS_A_DAY, unit)
        if math.isnan(measured.low):
            return Numbers(found.values, unit)
        held = "date" if self._meaning(name).kind == "date" else found.unit
        remedy = "Send numbers" if unit == "number" else "Send dates such as 2024-01-31, or set `date_format`"
        detail = f"Column {quote(name)} holds {held}s, where {unit}s belong. {remedy}."
        raise LeastwiseError("invalid_value", detail, columns=[name])

    def _measure(self, name: str) -> _Measured:
        if name in self._measured:
            return self._measured[name]
        budget.checkpoint()
        meaning = self._meaning(name)
        percent = meaning.style is not None and meaning.style.percent
        cells = self._usable(name, self.cells(name))
        if self.decisions.uses_ranks and isinstance(cells, Words) and cells.ranked and cells.order:
            cells = _ranks(self.categories(name))
        elif percent or isinstance(cells, Words):
            cells = self._read_words(name, as_words(cells))
        values, seen = cells.values.astype(np.float64, copy=False), cells.marks
        if self.hints.na_values and cells.kind == "number":
            values, matched = marks.without_numeric_marks(values, self.hints.na_values)
            seen |= matched
        low, high = _bounds(values)
        if math.isinf(low) or math.isinf(high):
            row = int(np.isinf(values).argmax())
            wanted = "date" if cells.kind in _UNITS else "number"
            detail = f"Column {quote(name)} is infinite in {self.place(row)}. Send a finite {wanted}, or leave a gap."
            raise LeastwiseError("invalid_value", detail, loc=["data", name, row], columns=[name])
        self.marks[name] = seen
        numbers = Numbers(values, _UNITS.get(cells.kind, "number"), meaning.kind == "logical")
        self._measured[name] = _Measured(numbers, low, high)
        return self._measured[name]

    def _read_words(self, name: str, cells: Words) -> Values:
        read = self._interpret(name, cells)
        whole, kind = self._meaning(name), read.meaning.kind
        if read.strays.any():
            rows = np.flatnonzero(np.append(read.strays, False)[cells.codes])
            row, word = int(rows[0]), cells.words[cells.codes[rows[0]]]
            others = f" (and other text in {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            detail = (
                f"Column {quote(name)} has {quote(word)} in {self.place(row)}{others}, where a "
                f"{_UNITS.get(whole.kind, 'number')} belongs. "
                + stray_advice(word, whole.kind, name in self.decisions.predictors)
            )
            raise LeastwiseError("invalid_value", detail, loc=["data", name, row], columns=[name])
        # Where the first chunk had plain numbers, the others were not looked at beforehand.
        if name in self.decisions.predictors and whole.style is None and read.meaning.doubt == "leading_zeros":
            self._refuse_doubt(name, read.meaning)
        values = read.values / SECONDS_A_DAY if kind == "date" else read.values
        return Values(np.append(values, np.nan)[cells.codes], kind, read.marks)

    # What was found. Ask after the columns.

    @property
    def reading(self) -> dict[str, Any] | None:
        """How a file without types was read, and the units of the columns that were not plain numbers."""
        meanings = {name: meaning for name, meaning in self.decisions.meanings.items() if name in self.marks}
        reading = dict(self.reader.layout)
        if reading:
            styles = [meaning.style for meaning in meanings.values() if meaning.style and not meaning.is_text]
            used = next((style.decimal for style in styles if style.marked), ".")
            reading["decimal"] = self.hints.decimal or self.reader.decimal or used
            if formats := {name: meaning.date_format for name, meaning in meanings.items() if meaning.date_format}:
                reading["date_formats"] = formats
            if self._names.has_index:
                reading["index_column"] = True
        units = {}
        for name, unit in self._units.items():
            meaning = meanings[name]
            if counted_in := _COUNTED_IN.get(unit) or _COUNTED_IN.get(meaning.kind):
                units[name] = counted_in
            elif meaning.style is not None and meaning.style.percent:
                units[name] = "fraction"
        if units:
            reading["units"] = units
        return reading or None

    def findings(self, *, suspects: bool = True) -> Findings:
        """Without `suspects`, no value is suspected of marking a gap, which saves a look at each column."""
        notices = list(self.reader.notices)
        if self._path is not None:
            notices = [replace(notice, message=f"{self._path}: {notice.message}") for notice in notices]
        for name, meaning in self.decisions.meanings.items():
            if meaning.doubt == "recurring_integers" and name in self.decisions.predictors:
                notices.append(text_as_categories(name, meaning))
        extremes = {}
        for name in self._units if suspects else ():
            measured = self._measured[name]
            if self.decisions.meanings[name].kind == "number" and not math.isnan(measured.low):
                extremes[name] = marks.Extremes.of(measured.numbers.values, measured.low, measured.high)
        return Findings(self.reading or {}, notices, self.marks, extremes, self.hints.na_values or ())

    def warnings(self, *, suspects: bool = True) -> list[Notice]:
        """A chunk has none of its own, since they are about the whole data."""
        return [] if self._is_chunk else self.findings(suspects=suspects).warnings


def _ranks(column: Categories) -> Values:
    places = {level: place for place, level in enumerate(column.order or (), 1)}
    return Values(np.array([*(places[level] for level in column.levels), np.nan])[column.codes])


def _bounds(values: NDArray[np.float64]) -> tuple[float, float]:
    """The least and the greatest value, or NaN if there is none."""
    if not len(values):
        return math.nan, math.nan
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
