"""What a column of words stands for: numbers, dates, or nothing but itself."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from leastwise.budget import claim
from leastwise.tables import levels, marks
from leastwise.tables.cells import EXACT_INTEGERS, Values, Words, as_level, from_array
from leastwise.tables.columns import Level, Unit
from leastwise.tables.hints import Hints

_ISO = re.compile(r"0000-00-00(?:[T ]00:00(?::00(?:\.0{1,6})?)?Z?)?")
_ZEROS = str.maketrans("123456789", "0" * 9)
# Without digits, a column can only be numeric by holding nothing but truth values and marks, which are few.
_MOST_MARKS = 100
# A reader built on polars takes milliseconds however short the column is, and a small body can hold thousands.
_READER_OPERATIONS = 5e6
_UNSEEN = {0: None, 0x200B: None, 0xA0: " "}
_TRUTHS = {"true": 1.0, "false": 0.0}
_INTEGER = re.compile(r"\s*[+-]?[0-9]{1,300}\s*")
# Enough to tell, without a data frame library, that a word is neither a number nor a date.
_NUMBER_LIKE = re.compile(r"\n(?:[^\w\n]|[A-Z]{3} |[A-Z]{1,2}\$){0,4}\d")
_DATE_LIKE = re.compile(r"\n[ \t]*+(?:[0-9]{1,4}[-/. 年]|(?:[A-Za-z]{3,9},? )?[A-Za-z]{3,9}\.?[- ][0-9])")


class Source(Protocol):
    """The table around a column: what it was told, what its other parts show, and its note of what was found."""

    hints: Hints
    decimals: dict[str, str]
    date_formats: dict[str, str]

    def decimal_elsewhere(self, name: str, seen: str) -> str | None: ...

    def date_format_elsewhere(self, name: str) -> str | None: ...


@dataclass(frozen=True)
class Meaning:
    """A value for each word, NaN where it is a mark for missing or one of the `strays`."""

    values: NDArray[np.float64]
    strays: NDArray[np.bool_]
    unit: Unit = "number"

    def is_numeric(self, cells: Words) -> bool:
        """Whether the column is one of numbers or dates, perhaps with faults, and not one of categories."""
        read = ~np.isnan(self.values)
        if self.strays.any():
            rows = np.bincount(cells.codes + 1, minlength=len(read) + 1)[1:]
            return bool(rows[read].sum() >= rows[self.strays].sum() or read.sum() > self.strays.sum())
        if cells.origin == "file" and not read.any():
            return all(word.strip() in marks.USUAL or word.strip() not in marks.AMONG_NUMBERS for word in cells.words)
        if cells.origin != "text" or self.unit != "number":
            return True
        # Whole numbers that were stored as strings, and that recur, are codes: years, postcodes, ratings.
        recur = len(read) < np.count_nonzero(cells.codes >= 0)
        return bool(read.any()) and not (recur and all(map(_INTEGER.fullmatch, cells.words)))

    def labels(self, words: Sequence[str]) -> list[Level | None]:
        if self.unit != "number":
            return levels.iso_text(self.values, self.unit)
        labels: list[Level | None] = [None if value != value else as_level(value) for value in self.values.tolist()]
        for place in np.flatnonzero(np.abs(self.values) >= EXACT_INTEGERS).tolist():
            if _INTEGER.fullmatch(words[place]):
                labels[place] = int(words[place])
        return labels


def tidied(words: list[str]) -> list[str]:
    """A file's cells without what no reader sees, so that levels that look alike are one."""
    if not (text := "".join(words)).isascii() or "\0" in text:
        words = [unicodedata.normalize("NFC", word).translate(_UNSEEN) for word in words]
    return list(map(str.strip, words))


def interpret(
    source: Source, name: str, cells: Words, *, numbers: bool = True, dates: bool = True, insist: bool = False
) -> Meaning | None:
    """The words as numbers or as dates, whichever reads more of them. None if they are text, unless we `insist`."""
    hints = source.hints
    text = "\n" + "\n".join(cells.words)
    dates = dates and cells.origin != "numbers" and bool(hints.date_format or _DATE_LIKE.search(text))
    has_digits = numbers and _NUMBER_LIKE.search(text) is not None
    if not (dates or has_digits or insist or (numbers and len(cells.words) <= _MOST_MARKS)):
        return None
    missing = marks.marks(hints.na_values, marks.AMONG_NUMBERS)
    words = [None if word in missing else word for word in tidied(cells.words)]
    present = np.array([word is not None for word in words], dtype=bool)
    values, unit = np.full(len(words), np.nan), None
    # The readers bring in polars, a fifth of a second that plain text and typed numbers can do without.
    if dates and not hints.date_format and (iso := _read_iso(words)):
        values, unit = iso
        source.date_formats[name] = "%Y-%m-%d"
    elif dates:
        from leastwise.tables.dates import read_dates

        claim(0, _READER_OPERATIONS)
        values, unit = read_dates(source, name, words) or (values, None)
    if numbers and unit is None:
        if has_digits:
            from leastwise.tables.numerals import read_numbers

            claim(0, _READER_OPERATIONS)
            values = read_numbers(source, name, words)
        elif not (cells.origin == "text" and not insist):
            values = np.array([_TRUTHS.get((word or "").lower(), np.nan) for word in words], dtype=np.float64)
    strays = present & np.isnan(values)
    if not insist and np.isnan(values).all() and (strays.any() or not numbers):
        return None
    if unit is None and hints.na_values:
        values = np.where(np.isin(values, marks.numeric_marks(hints.na_values)), np.nan, values)
    return Meaning(values, strays, unit or "number")


def _read_iso(words: list[str | None]) -> tuple[NDArray[np.float64], Unit] | None:
    """The commonest dates, which NumPy reads in the microseconds that a one-row prediction can spare."""
    text = "\0".join(filter(None, words))
    # Dates differ in their digits only, so there are few shapes to check.
    if not all(map(_ISO.fullmatch, set(text.translate(_ZEROS).split("\0")))):
        return None
    timed = ":" in text
    try:
        moments = from_array(np.array([(word or "NaT").rstrip("Z") for word in words], "M8[us]" if timed else "M8[D]"))
    except ValueError:
        return None
    assert isinstance(moments, Values)
    return moments.values, moments.unit
