"""CSV and its kin. pyarrow splits the rows, and only the columns that are asked for are kept."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from leastwise import budget, costs
from leastwise.limits import enforce
from leastwise.solver.threads import in_order
from leastwise.tables.cells import Cells, Words, each, words_from
from leastwise.tables.conventions import outline
from leastwise.tables.files import Content
from leastwise.tables.hints import Hints
from leastwise.tables.readers.columnar.arrow_columns import words_of
from leastwise.tables.readers.columnar.buffers import arrow_numbers, as_numpy
from leastwise.tables.readers.reader import BATCHES, Reader
from leastwise.tables.readers.text.charsets import as_utf8, count_lines, with_newlines
from leastwise.tables.readers.text.dialect import Dialect, Excerpt, sniff
from leastwise.tables.readers.text.plain_numbers import plain_numbers
from leastwise.tables.readers.text.rewriting import CRLF, LF, Lines, refuse_second_table, rewritten, with_single_spaces

_BLOCK_BYTES = 1 << 21
_LARGEST_BLOCK_BYTES = 2**31 - 1
_BLOCK_BYTES_A_COLUMN = 2_000
_LAST_LINE_BYTES = 1 << 16
_WHOLE_LINE = re.compile(rb"\n[^\n]*+\n")


def read_text(content: Content, hints: Hints, keep_blank_rows: bool) -> "TextReader":
    text, encoding = as_utf8(content, hints.encoding)
    text = with_newlines(text)
    dialect = replace(sniff(text, "utf-8", hints, keep_blank_rows), encoding=encoding)
    return TextReader(memoryview(text)[dialect.start : dialect.stop], dialect, hints, keep_blank_rows)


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
        self._rows = Lines(text, count_lines(text, 0, len(text)) + (0 if is_ended else 1), dialect.width)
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
        if not (self._dialect.padded or ' "' in joined or CRLF in joined or LF in joined):
            return cells
        return words_from(cells.codes, each(self._mended, cells.words))

    def _mended(self, word: Any) -> str:
        text: str = word.replace(CRLF, "\r\n").replace(LF, "\n")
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
            is_spaced = self._dialect.separator == " "
            if is_spaced and (squeezed := with_single_spaces(self._rows.text)) is not None:
                self._rows, is_spaced = replace(self._rows, text=squeezed), False
            columns = [] if is_spaced else self._parse_if_regular(positions)
            if not columns:
                self._rows = rewritten(self._rows.text, self._dialect, self._line)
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
        parsing = pyarrow.csv.ParseOptions(delimiter=self._dialect.separator, ignore_empty_lines=False)
        converting = pyarrow.csv.ConvertOptions(
            include_columns=names,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        every_name = list(map(str, range(rows.width)))

        def parse(block: memoryview) -> Any:
            size = min(len(block) + 1, _LARGEST_BLOCK_BYTES)
            reading = pyarrow.csv.ReadOptions(column_names=every_name, block_size=size, use_threads=False)
            return pyarrow.csv.read_csv(pa.py_buffer(block), reading, parsing, converting)

        # On our threads and not pyarrow's own, which can't be stopped.
        blocks = list(_blocks(rows.text, max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * rows.width)))
        return list(pa.concat_tables(in_order(parse, blocks)).columns)

    def _parse_if_regular(self, positions: Sequence[int]) -> list[Any]:
        """The columns, or none unless each line is a whole row with nothing beyond the header."""
        rows = self._rows
        last_line = bytes(rows.text[-_LAST_LINE_BYTES:]).rstrip().rpartition(b"\n")[2]
        if rows.width < self._dialect.named_width or last_line.count(b'"') % 2:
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
            sample = Excerpt.of(str(following, "utf-8"), self._dialect.separator)
            refuse_second_table(self._dialect, sample.rows, rows.line(before), rows.line(after), self._line)
        return outline.rows_to_keep(blank, self._keep_blank_rows, continues)


def _blocks(text: memoryview, size: int) -> Iterator[memoryview]:
    """Runs of whole lines. None ends in a line with an open quote, which pyarrow would close without a word."""
    start, cut = 0, size
    while found := _WHOLE_LINE.search(text, cut):
        if found.end() < len(text) and not found[0].count(b'"') % 2:
            yield text[start : found.end()]
            start = found.end()
        cut = found.end() + size
    yield text[start:]


def _line_ends(text: memoryview) -> NDArray[np.intp]:
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    return ends if text[-1] == ord("\n") else np.append(ends, len(text))
