"""CSV and its kin as a table. Only the columns that are asked for are parsed."""

import codecs
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from leastwise.budget import claim
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.tables import marks
from leastwise.tables.cells import Cells, Values
from leastwise.tables.dialect import Dialect, sniff
from leastwise.tables.hints import Hints
from leastwise.tables.layout import IrregularQuotesError, Layout, lay_out, requoted
from leastwise.tables.polars_frames import FAILURES, own_categories, words_of
from leastwise.tables.rows import TOTALS, RowsTable
from leastwise.tables.text import Content, after_lines, as_utf8, with_newlines

_TAIL_BYTES = 1 << 16
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*+[.,]?[0-9]*+(?:[eE][+-]?[0-9]+)?")


def of_text(content: Content, hints: Hints, keep_blank_rows: bool) -> "TextTable":
    text, encoding = as_utf8(content, hints.encoding)
    text = with_newlines(text)
    dialect = sniff(text, encoding, hints)
    return TextTable(text, dialect.skip, dialect, hints, keep_blank_rows)


class TextTable(RowsTable):
    """The rows of UTF-8 `text` after its first `skip` lines."""

    def __init__(self, text: bytes, skip: int, dialect: Dialect, hints: Hints, keep_blank_rows: bool) -> None:
        super().__init__(dialect.header, hints, keep_blank_rows)
        self._text, self._skip, self.dialect = text, skip, dialect
        # The file's line, from 1, on which the rows begin. A later piece counts it only when a message needs it.
        self.first_line: Callable[[], int] = lambda: dialect.skip + 1
        self._cells: dict[str, Cells] = {}
        self._written: dict[str, Cells] = {}
        # Between commas, a point that may be either mark is a decimal point.
        self._decimal = dialect.decimal or ("." if dialect.separator in ", " else None)

    @cached_property
    def _layout(self) -> Layout:
        claim(len(self._text) // 8, 10.0 * len(self._text))
        start = after_lines(self._text, self._skip)
        if self.dialect.separator != " ":
            with suppress(IrregularQuotesError):
                return lay_out(self._text, start, self.dialect, self.first_line)
        self._text, self._skip = requoted(self._text, start, self.dialect.separator, self.first_line), 0
        return lay_out(self._text, 0, self.dialect, self.first_line)

    def blank_rows(self) -> np.ndarray:
        return self._layout.blank

    def source_place(self, row: int) -> str:
        return f"line {self.first_line() + self._layout.line(row):,}"

    def totals_label(self, last: int) -> str | None:
        filler = f' \t\r\n"{self.dialect.separator}'
        line = self._text[-_TAIL_BYTES:].rstrip(filler.encode()).rpartition(b"\n")[2].decode(errors="ignore")
        label = line.lstrip(filler).partition(self.dialect.separator)[0].rstrip(filler)
        if TOTALS.fullmatch(label) and self._text.count(label.encode(), after_lines(self._text, self._skip)) == 1:
            return label
        return None

    @property
    def reading(self) -> dict[str, Any]:
        dialect = self.dialect
        return {
            "encoding": dialect.encoding,
            "separator": dialect.separator,
            "header_row": dialect.header_row,
            **self.conventions(dialect.decimal),
        }

    def usual_decimal(self, seen: str) -> str | None:
        return self.dialect.decimal or (self._decimal if seen == "." else None)

    def cells(self, name: str, *, written: bool = False) -> Cells:
        if not written:
            self.load([name])
            return self._cells[name]
        if name not in self._written:
            self._written[name] = words_of(self._parse({name: pl.String()})[name], "file")
        return self._written[name]

    def load(self, names: Iterable[str]) -> None:
        wanted = [name for name in dict.fromkeys(names) if name not in self._cells]
        super().load(wanted)
        if not wanted:
            return
        numeric = {name for name in wanted if self._looks_numeric(name)}
        columns = self._parse_typed(wanted, numeric) or self._parse(dict.fromkeys(wanted, pl.String()))
        for name in wanted:
            series = columns.pop(name)
            if name in numeric and series.dtype == pl.String:
                series = self._cast(series)
            if series.dtype != pl.Float64:
                self._cells[name] = self._written[name] = words_of(series, "file")
            else:
                self._cells[name] = Values(series.to_numpy())

    def _sampled(self, name: str) -> set[str]:
        position = self.positions[name]
        return {row[position] for row in self.dialect.sample if position < len(row)}

    def _looks_numeric(self, name: str) -> bool:
        seen = self._sampled(name)
        words = seen - marks.marks(self.hints.na_values, marks.AMONG_NUMBERS) or seen - marks.USUAL
        # With a format such as %Y%m%d, a date looks like a number.
        compact = self.hints.date_format is not None and re.fullmatch("(%[a-zA-Z])+", self.hints.date_format)
        return all(map(_PLAIN_NUMBER.fullmatch, words)) and not (compact and all(map(str.isdigit, words)))

    def _parse_typed(self, wanted: list[str], numeric: set[str]) -> dict[str, pl.Series] | None:
        """The usual route, where polars parses the numbers. It takes a point for a decimal mark whatever it is told."""
        if not numeric or (self._decimal != "." and self._text.find(b".", after_lines(self._text, self._skip)) >= 0):
            return None
        if self._decimal == self.dialect.separator:
            return None
        # Each mark slows the parser, so it gets only those that were seen. Another sends us the slower way.
        seen = {word for name in numeric for word in self._sampled(name)} - {""}
        missing = sorted(seen & marks.marks(self.hints.na_values, marks.USUAL))
        # Coded while it is parsed, text would also keep the words of the blank rows that are left out.
        text_type = pl.String if self._layout.blank.any() else own_categories
        types = {name: pl.Float64() if name in numeric else text_type() for name in wanted}
        with suppress(*FAILURES):
            return self._read_csv(types, null_values=missing or None, decimal_comma=self._decimal == ",")
        return None

    def _cast(self, words: pl.Series) -> pl.Series:
        """Plain numbers, with spaces or marks for missing among them. Anything else stays words."""
        bare = words.str.strip_chars()
        if self._decimal != "." and bare.str.contains(".", literal=True).any():
            return words
        numbers = (bare.str.replace(",", ".", literal=True) if self._decimal == "," else bare).cast(
            pl.Float64, strict=False
        )
        unread = bare.filter(numbers.is_null()).drop_nulls()
        return numbers if unread.is_in(marks.marks(self.hints.na_values, marks.AMONG_NUMBERS)).all() else words

    def _parse(self, types: dict[str, pl.DataType]) -> dict[str, pl.Series]:
        try:
            return self._read_csv(types)
        except FAILURES as error:
            detail = "The file's rows can't be told apart. Check its quotes, or set `separator` or `header_row`."
            raise LeastwiseError("invalid_file", detail) from error

    def _read_csv(self, types: dict[str, Any], **options: Any) -> dict[str, pl.Series]:
        layout = self._layout
        cells = len(layout.blank) * len(types)
        enforce("max_cells", cells, "The columns that are used have {} cells", "Send the file in batches")
        claim(32 * cells + len(self._text), 20.0 * len(self._text))
        if not self.n_rows:
            return {name: pl.Series(dtype=kind) for name, kind in types.items()}
        by_position = {self.positions[name]: kind for name, kind in types.items()}
        # polars would inflate a text that begins as zlib's streams do, and drop a mark that begins a cell.
        if self._text[:2] in (b"x^", b"x\x01") or (not self._skip and self._text.startswith(codecs.BOM_UTF8)):
            self._text, self._skip = (b"_" if self._skip else b"\n") + self._text, self._skip or 1
        first = int(layout.blank.argmin())
        frame = pl.read_csv(
            self._text,
            has_header=False,
            separator=self.dialect.separator,
            skip_lines=self._skip + first,
            schema={f"column_{place}": by_position.get(place, pl.String) for place in range(len(self.dialect.header))},
            columns=[f"column_{place}" for place in by_position],
            extra_columns="ignore",
            missing_columns="insert",
            truncate_ragged_lines=True,
            **options,
        )
        if frame.height != len(layout.blank) - first:
            raise pl.exceptions.ShapeError("polars counts other rows than we do")
        frame = self.without_blank_rows(frame, first)
        return {name: frame.get_column(f"column_{self.positions[name]}") for name in types}
