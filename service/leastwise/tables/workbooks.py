"""A sheet of an XLSX workbook as a table."""

from functools import cached_property
from typing import Any

import fastexcel
import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError, listing, quote
from leastwise.tables.cells import Cells, Values
from leastwise.tables.headers import filled, find_header, is_value, no_such_header, refuse_data_as_names
from leastwise.tables.hints import Hints
from leastwise.tables.numerals import shown_decimal
from leastwise.tables.polars_frames import damage, words_of
from leastwise.tables.rows import TOTALS, RowsTable
from leastwise.tables.workbook_size import check_workbook

_KIND = "an XLSX workbook"
_SAMPLE_CELLS = 200_000
_MIDNIGHT = " 00:00:00"
# As text, a time of day or a duration is a moment counted from day zero, which old Mac workbooks have in 1904.
_DAY_ZERO, _MAC_DAY_ZERO = "1899-12-31 ", "1904-01-01 "


def of_workbook(content: bytes, hints: Hints, keep_blank_rows: bool) -> "SheetTable":
    hints.forbid("separator", "encoding", source="a workbook")
    with damage(_KIND):
        check_workbook(content)
        book = fastexcel.read_excel(content)
        if hints.sheet is not None and hints.sheet not in book.sheet_names:
            detail = (
                f"The workbook has no sheet {quote(hints.sheet)}. Set `sheet` to one of {listing(book.sheet_names)}."
            )
            raise LeastwiseError("invalid_file", detail, loc=["sheet"])
        sheets = [_Sheet(book, name, hints.header_row) for name in ([hints.sheet] if hints.sheet else book.sheet_names)]
    if not (sheets := [sheet for sheet in sheets if sheet.header]):
        if hints.header_row is not None:
            raise no_such_header(hints.header_row)
        raise LeastwiseError("invalid_file", "The sheet is empty. Send a row of names, then the rows of data.")
    sheet = _choose(sheets)
    if hints.header_row is None:
        refuse_data_as_names(sheet.header, f"row {sheet.header_row + 1}")
    return SheetTable(sheet, hints, keep_blank_rows)


class _Sheet:
    def __init__(self, book: fastexcel.ExcelReader, name: str, header_row: int | None) -> None:
        self._book, self.name = book, name
        self.header: list[str] = []
        self.others: list[str] = []
        self.header_row, self.has_numbers, self.visible, self.text = header_row or 0, False, True, pl.DataFrame()
        loaded = self.load("string")
        if not (loaded.width and loaded.height):
            return
        text, self.visible = pl.DataFrame(loaded), loaded.visible == "visible"
        top = self.header_row if header_row is not None else int(_blank(text).argmin())
        sample = text.slice(top, max(min(120, _SAMPLE_CELLS // text.width), 10))
        rows = [[(cell or "").strip() for cell in row] for row in sample.iter_rows()]
        if any(map(filled, rows[:1])):
            number = 0 if header_row is not None else find_header(rows)
            self.header = [cell.removesuffix(_MIDNIGHT) for cell in rows[number]]
            self.header_row = top + number
            self.text = text.slice(self.header_row + 1)
            self.has_numbers = any(is_value(cell) for row in rows[number + 1 :] for cell in row)

    def load(self, kind: Any) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=kind)

    @cached_property
    def types(self) -> list[str]:
        with damage(_KIND):
            sheet = self._book.load_sheet(self.name, header_row=None, skip_rows=self.header_row + 1)
            return [column.dtype for column in sheet.selected_columns]

    @cached_property
    def numbers(self) -> pl.DataFrame:
        """The cells again, since as text a number keeps only nine decimals."""
        return self._loaded_as("float")

    @cached_property
    def durations(self) -> pl.DataFrame:
        return self._loaded_as("duration")

    def _loaded_as(self, kind: str) -> pl.DataFrame:
        with damage(_KIND):
            return pl.DataFrame(self.load(kind)).slice(self.header_row + 1)


def _blank(text: pl.DataFrame) -> NDArray[np.bool_]:
    blank = np.ones(text.height, dtype=bool)
    for series in text.iter_columns():
        blank &= (series.str.strip_chars().fill_null("") == "").to_numpy()
        if not blank.any():
            break
    return blank


def _choose(sheets: list[_Sheet]) -> _Sheet:
    """The largest table among covers and notes. Two sheets with the same columns are the caller's choice."""
    sheets = [sheet for sheet in sheets if sheet.visible] or sheets
    sheets = [sheet for sheet in sheets if sheet.has_numbers] or sheets
    best = max(sheets, key=lambda sheet: sheet.text.height * filled(sheet.header))
    names = set(best.header) - {""}
    rivals = [sheet.name for sheet in sheets if len(names.intersection(sheet.header)) >= min(2, len(names))]
    if len(rivals) > 1:
        detail = f"The sheets {listing(rivals)} have columns of the same names. Set `sheet` to the one that you mean."
        raise LeastwiseError("invalid_file", detail, loc=["sheet"])
    best.others = [sheet.name for sheet in sheets if sheet is not best]
    return best


class SheetTable(RowsTable):
    def __init__(self, sheet: _Sheet, hints: Hints, keep_blank_rows: bool) -> None:
        super().__init__(sheet.header, hints, keep_blank_rows)
        self._sheet = sheet

    def blank_rows(self) -> NDArray[np.bool_]:
        return _blank(self._sheet.text)

    def source_place(self, row: int) -> str:
        return f"row {self._sheet.header_row + 2 + row:,} of sheet {quote(self._sheet.name)}"

    def totals_label(self, last: int) -> str | None:
        text = self._sheet.text
        position, label = next((place, cell) for place, cell in enumerate(text.row(last)) if cell and cell.strip())
        return label if TOTALS.fullmatch(label.strip()) and (text.to_series(position) == label).sum() == 1 else None

    def usual_decimal(self, seen: str) -> str | None:
        return self._text_decimal or super().usual_decimal(seen)

    @cached_property
    def _text_decimal(self) -> str | None:
        """The mark of the numbers that were typed as text. A stored number is never shown with a comma."""
        rows = self._sheet.text.head(max(_SAMPLE_CELLS // 50 // self._sheet.text.width, 5)).iter_rows()
        return self.hints.decimal or shown_decimal([cell for row in rows for cell in row if cell and "," in cell])

    @property
    def reading(self) -> dict[str, Any]:
        return {"sheet": self._sheet.name, "header_row": self._sheet.header_row, **self.conventions(self.hints.decimal)}

    def unknown(self, name: str) -> LeastwiseError:
        error = super().unknown(name)
        if self._sheet.others:
            hint = f" That is sheet {quote(self._sheet.name)}; set `sheet` for {listing(self._sheet.others)}."
            return LeastwiseError(error.code, error.detail + hint, columns=error.columns)
        return error

    def cells(self, name: str, *, written: bool = False) -> Cells:
        text = self._series(self._sheet.text, name)
        shown = text.cast(pl.Float64, strict=False)
        if shown.null_count() < len(shown) and not (self._text_decimal == "," and self._is_text(name)):
            exact = self._series(self._sheet.numbers, name)
            if not written and shown.null_count() == text.null_count():
                return Values(exact.to_numpy())
            text = exact.cast(pl.String).zip_with((exact != shown).fill_null(False), text)
        # A workbook has one type for dates, timestamps, times of day and durations.
        moments = text.filter(text.str.contains(r"^\d{4}-\d\d-\d\d "))
        if self._is_elapsed(name, moments):
            seconds = self._series(self._sheet.durations, name).dt.total_seconds(fractional=True)
            text = seconds.cast(pl.String).zip_with(seconds.is_not_null(), text)
            return words_of(text, "numbers" if seconds.null_count() == text.null_count() else "file")
        if moments.str.ends_with(_MIDNIGHT).all():
            text = text.str.replace(r"^(\d{4}-\d\d-\d\d)" + _MIDNIGHT + "$", "${1}")
        return words_of(text, "file")

    def _is_elapsed(self, name: str, moments: pl.Series) -> bool:
        if not (moments < "1905").any():
            return False
        if moments.str.starts_with(_DAY_ZERO).all() or moments.str.starts_with(_MAC_DAY_ZERO).all():
            return True
        # A mark such as NA among durations hides their type, but no date of a workbook lies before 1900.
        return self._sheet.types[self.positions[name]] == "duration" or moments.str.starts_with(_DAY_ZERO).any()

    def _is_text(self, name: str) -> bool:
        """Whether 1.234 was typed, and may mean a thousand, or is a stored number."""
        text = self._series(self._sheet.text, name).drop_nulls()
        if (
            not text.str.contains(r"^-?[0-9]+\.[0-9]{3}$").any()
            or text.str.contains(r"\.(?:[0-9]{1,2}|[0-9]{4,})$").any()
        ):
            return False
        return self._sheet.types[self.positions[name]] == "string"

    def _series(self, frame: pl.DataFrame, name: str) -> pl.Series:
        return self.without_blank_rows(frame.to_series(self.positions[name]).to_frame()).to_series()
