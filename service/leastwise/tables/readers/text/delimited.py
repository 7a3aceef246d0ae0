"""CSV and its kin. pyarrow splits the rows, and only the columns that are asked for are kept.

pyarrow wants each row to be one line with the same number of fields. A file that is otherwise, which takes only a stray
separator or a line break in a field, is first rewritten so by the csv module, which also names the line of any fault.
"""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from leastwise import budget, costs
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.tables.cells import Cells, Words, each, words_from
from leastwise.tables.conventions import outline
from leastwise.tables.files import Content
from leastwise.tables.hints import Hints
from leastwise.tables.readers.columnar.arrow_columns import words_of
from leastwise.tables.readers.columnar.buffers import arrow_numbers, as_numpy
from leastwise.tables.readers.reader import BATCHES, Reader
from leastwise.tables.readers.text.charsets import as_utf8, count_lines, with_newlines
from leastwise.tables.readers.text.dialect import Dialect, Sample, field_reader, sniff
from leastwise.tables.readers.text.plain_numbers import plain_numbers

_BLOCK_BYTES = 1 << 22
_BLOCK_BYTES_A_COLUMN = 2_000
_ROWS_AT_A_TIME = 10_000
_LAST_LINE_BYTES = 1 << 16
# These stand for the line breaks within a field of a rewritten row.
_CRLF, _LF = "\x1d", "\x1e"


def read_text(content: Content, hints: Hints, keep_blank_rows: bool) -> "TextReader":
    text, encoding = as_utf8(content, hints.encoding)
    text = with_newlines(text)
    dialect = replace(sniff(text, "utf-8", hints, keep_blank_rows), encoding=encoding)
    return TextReader(memoryview(text)[dialect.start : dialect.stop], dialect, hints, keep_blank_rows)


@dataclass(frozen=True)
class _Rows:
    """Text with a row of `width` fields on each line. If it was rewritten, `lines` says where each row had begun."""

    text: memoryview
    count: int
    width: int
    lines: Sequence[int] | None = None

    def line(self, row: int) -> int:
        return row if self.lines is None or row < 0 else self.lines[row]


class TextReader(Reader):
    """Rows of UTF-8 text. A later chunk of a file is given `lines_before`, to count them if a message needs it."""

    typed = False

    def __init__(
        self,
        text: memoryview,
        dialect: Dialect,
        hints: Hints,
        keep_blank_rows: bool,
        lines_before: Callable[[], int] | None = None,
    ) -> None:
        self.header, self.decimal, self.notices = dialect.outline.header, dialect.decimal, dialect.notices
        self.assumes_point = dialect.separator in ", "
        if hints.encoding is None and dialect.encoding not in ("utf-8", "utf-16"):
            self.advice = f" The file was taken for {dialect.encoding} text; if its names look wrong, set `encoding`."
        self._dialect, self._hints, self._keep_blank_rows = dialect, hints, keep_blank_rows
        self._lines_before = lines_before
        is_ended = not len(text) or text[-1] == ord("\n")
        self._rows = _Rows(text, count_lines(text, 0, len(text)) + (0 if is_ended else 1), dialect.width)
        enforce("max_cells", self._rows.count, "The file has {} lines", "Send it in batches")
        # The rows that are not blank, once the first parse has shown them.
        self._kept: NDArray[np.intp] | range | None = None
        self._written: dict[int, Words] = {}

    @property
    def n_rows(self) -> int:
        return len(self._kept_rows())

    def place(self, row: int) -> str:
        return f"line {self._line(self._rows.line(int(self._kept_rows()[row]))) + 1:,}"

    @property
    def layout(self) -> dict[str, Any]:
        dialect = self._dialect
        layout: dict[str, Any] = {"encoding": dialect.encoding, "separator": dialect.separator}
        return layout | {"header_row": dialect.header_line} if self._hints.header else layout

    def read(self, positions: Sequence[int]) -> list[Cells]:
        columns = self._columns(positions)
        numbers = plain_numbers(columns, self.decimal, self._hints)
        return [plain or self._words(texts) for texts, plain in zip(columns, numbers, strict=True)]

    def written(self, position: int) -> Words:
        if position not in self._written:
            self._written[position] = self._words(self._columns([position])[0])
        return self._written[position]

    def _line(self, line: int) -> int:
        """A line of this text among those of the file."""
        return line + (self._dialect.first_line if self._lines_before is None else self._lines_before())

    def _kept_rows(self) -> NDArray[np.intp] | range:
        if self._kept is None:
            self._columns([0])
        assert self._kept is not None
        return self._kept

    def _words(self, texts: Any) -> Words:
        budget.checkpoint()
        cells = words_of(texts)
        joined = "".join(map(str, cells.words))
        if not (self._dialect.padded or ' "' in joined or _CRLF in joined or _LF in joined):
            return cells
        return words_from(cells.codes, each(self._mended, cells.words))

    def _mended(self, word: Any) -> str:
        text: str = word.replace(_CRLF, "\r\n").replace(_LF, "\n")
        # To pyarrow, a quote after a space opens nothing.
        if text.startswith(" ") and (quoted := re.fullmatch(r' +"(.*)"\s*', text)):
            text = quoted[1].replace('""', '"')
        return text.strip() if self._dialect.padded else text

    def _columns(self, positions: Sequence[int]) -> list[Any]:
        """The kept rows of these columns, as Arrow's strings."""
        cells = self._rows.count * len(positions)
        enforce("max_cells", cells, "The columns that are used have {} cells", BATCHES)
        budget.reserve(costs.parsing_delimited(len(self._rows.text), cells))
        if self._kept is not None:
            columns = self._parse(positions)
        else:
            columns = self._parse_if_regular(positions)
            if not columns:
                self._rows = self._rewritten()
                columns = self._parse(positions)
            self._kept = self._rows_to_keep(columns)
        if isinstance(self._kept, range):
            return [column.slice(self._kept.start, len(self._kept)) for column in columns]
        kept = arrow_numbers(self._kept)
        return [column.take(kept) for column in columns]

    def _parse(self, positions: Sequence[int]) -> list[Any]:
        rows, names = self._rows, [str(position) for position in positions]
        if not rows.count:
            return [pa.chunked_array([], pa.string()) for _ in names]
        block_size = max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * rows.width)
        if rows.lines is not None:
            block_size = max(block_size, int(np.diff(_line_ends(rows.text), prepend=0).max()) + 1)
        stream = pyarrow.csv.open_csv(
            pa.py_buffer(rows.text),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(rows.width))), block_size=block_size, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=self._dialect.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                include_columns=names,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        batches = []
        for batch in stream:
            budget.checkpoint()
            batches.append(batch)
        return list(pa.Table.from_batches(batches, stream.schema).columns)

    def _parse_if_regular(self, positions: Sequence[int]) -> list[Any]:
        """The columns, or none unless each line is a whole row with nothing beyond the header."""
        rows = self._rows
        last_line = bytes(rows.text[-_LAST_LINE_BYTES:]).rstrip().rpartition(b"\n")[2]
        if self._dialect.separator == " " or rows.width < _named_width(self.header) or last_line.count(b'"') % 2:
            return []
        beyond = range(len(self.header), rows.width)
        with suppress(pa.ArrowInvalid):
            columns = self._parse([*positions, *beyond])
            nothing_beyond = all(column.null_count == rows.count for column in columns[len(positions) :])
            if len(columns[0]) == rows.count and nothing_beyond:
                return columns[: len(positions)]
        return []

    def _rows_to_keep(self, columns: list[Any]) -> NDArray[np.intp] | range:
        rows, continues = self._rows, self._lines_before is not None
        blank = np.ones(rows.count, dtype=bool)
        for column in columns:
            blank &= as_numpy(pc.or_kleene(pc.is_null(column), pc.utf8_is_space(column))).view(bool)
            if not blank.any():
                return range(rows.count)
        # These rows are empty in the columns that were read. Their lines show the others.
        ends = _line_ends(rows.text)
        starts, filler = np.append(0, ends[:-1]), self._dialect.filler
        doubtful = np.flatnonzero(blank & (ends - starts > 1)).tolist()
        blank[doubtful] = each(lambda row: not bytes(rows.text[starts[row] : ends[row]]).strip(filler), doubtful)
        for before, after in outline.gap_ends(blank, continues):
            following = rows.text[starts[after] : ends[min(after + outline.ROWS_AFTER_GAP, rows.count - 1)]]
            sample = Sample.of(str(following, "utf-8"), self._dialect.separator)
            self._refuse_second_table(sample.rows, rows.line(before), rows.line(after))
        return outline.rows_to_keep(blank, self._keep_blank_rows, continues)

    def _refuse_second_table(self, rows: list[list[str]], line_before: int, line: int) -> None:
        if (names := self._dialect.outline.second_header(rows)) is not None:
            raise outline.second_table_error(names, f"line {self._line(line) + 1:,}", self._line(line_before))

    def _rewritten(self) -> _Rows:
        budget.reserve(costs.rewriting_delimited(len(self._rows.text)))
        width, named, separator = len(self.header), _named_width(self.header), self._dialect.separator
        written = io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", newline="")
        writer = csv.writer(written, delimiter=separator, lineterminator="\n")
        lines = array("q")
        # The last line of data before the latest gap, and the first rows after that gap.
        last_filled = before_gap = -1
        after_gap: list[tuple[int, list[str]]] = []
        rows = self._split()
        for line, row in rows:
            if not "".join(row).strip(" \t\x1a"):
                row, before_gap, after_gap = [], last_filled, []
            elif len(row) < named or "".join(row[width:]).strip():
                recent = 0 < len(after_gap) < outline.ROWS_AFTER_GAP and before_gap >= 0
                around = [*(after_gap if recent else []), (line, row), *islice(rows, outline.ROWS_AFTER_GAP)]
                stripped = [[cell.strip() for cell in cells] for _, cells in around]
                self._refuse_second_table(stripped, before_gap if recent else last_filled, around[0][0])
                raise self._ragged(line, len(row))
            else:
                last_filled = line
                if len(after_gap) < outline.ROWS_AFTER_GAP:
                    after_gap.append((line, row))
            writer.writerow(row[:width] + [""] * (width - len(row)) if row else row)
            lines.append(line)
        written.flush()
        return _Rows(memoryview(buffer.getvalue()), len(lines), width, lines)

    def _split(self) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it begins."""
        consumed: list[str] = []

        def lines() -> Iterator[str]:
            for number, line in enumerate(io.TextIOWrapper(io.BytesIO(self._rows.text), "utf-8", newline="\n")):
                if not number % _ROWS_AT_A_TIME:
                    budget.checkpoint()
                ending = "\r\n" if line.endswith("\r\n") else "\n"
                consumed.append(line.replace("\r", "").removesuffix("\n") + ending)
                yield consumed[-1]

        reader, line = field_reader(lines(), self._dialect.separator), 0
        try:
            for row in reader:
                if len(consumed) > 1 or (row and row[-1].endswith("\n")):
                    # A quote that is never closed would swallow the rows after it, unless it is refused.
                    list(csv.reader(consumed, reader.dialect, strict=True))
                    row = [cell.replace("\r\n", _CRLF).replace("\n", _LF) for cell in row]
                yield line, row
                line += len(consumed)
                consumed.clear()
        except csv.Error:
            limit = csv.field_size_limit()
            long = f", or has a field of over {limit:,} characters" if sum(map(len, consumed)) > limit else ""
            detail = (
                f"Line {self._line(line) + 1:,} opens a quote that is not closed{long}. Close it, or remove the mark."
            )
            raise LeastwiseError("invalid_file", detail) from None

    def _ragged(self, line: int, found: int) -> LeastwiseError:
        dialect, wanted = self._dialect, _named_width(self.header)
        remedy = "Give it a field, if only an empty one, for each column, or remove it"
        if found > wanted:
            remedy = "Put quotes around a value that holds the separator"
        fields = "1 field" if found == 1 else f"{found:,} fields"
        standard = f"the header on line {dialect.header_line + 1:,} has" if self._hints.header else "most lines have"
        detail = (
            f"Line {self._line(line) + 1:,} has {fields}, but {standard} {wanted:,}, parted by {dialect.separator!r}. "
            f"{remedy}, or set `separator` or `header_row`."
        )
        return LeastwiseError("invalid_file", detail)


def _named_width(header: Sequence[str]) -> int:
    """Separators at the end of a row add nothing, and what lies under no name is no variable."""
    return max((position for position, name in enumerate(header, 1) if name), default=1)


def _line_ends(text: memoryview) -> NDArray[np.intp]:
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    return ends if text[-1] == ord("\n") else np.append(ends, len(text))
