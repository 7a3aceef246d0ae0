"""Text as pyarrow wants it, with each row on one line and the same number of fields in all.

It takes only a stray separator or a line break in a field to make a file otherwise. The csv module then rewrites it,
and names the line of any fault.
"""

import csv
import io
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from leastwise import budget, costs
from leastwise.errors import LeastwiseError
from leastwise.tables.conventions import outline
from leastwise.tables.readers.text.charsets import BLOCK_BYTES
from leastwise.tables.readers.text.dialect import Dialect, field_reader

# These stand for the line breaks within a field of a rewritten row.
CRLF, LF = "\x1d", "\x1e"
_LINES_AT_A_TIME = 10_000

# From a line of some text to that line of the whole file, both from 0.
InFile = Callable[[int], int]


@dataclass(frozen=True)
class Lines:
    """`count` rows of `width` fields. If they were rewritten, `origins` has the line on which each had begun."""

    text: memoryview
    count: int
    width: int
    origins: Sequence[int] | None = None

    def line(self, row: int) -> int:
        return row if self.origins is None or row < 0 else self.origins[row]


def with_single_spaces(text: memoryview) -> memoryview | None:
    """The same lines with one space between their fields, unless quotes may hold some that count."""
    budget.reserve(costs.rewriting_delimited(len(text)))
    source, blocks = io.BytesIO(text), []
    while lines := source.readlines(BLOCK_BYTES):
        budget.checkpoint()
        blocks.append(b"\n".join(b" ".join(line.split()) for line in lines) + b"\n")
        if b'"' in blocks[-1]:
            return None
    return memoryview(b"".join(blocks))


def rewritten(text: memoryview, dialect: Dialect, in_file: InFile) -> Lines:
    budget.reserve(costs.rewriting_delimited(len(text)))
    width, named = len(dialect.outline.header), dialect.named_width
    written = io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(written, delimiter=dialect.separator, lineterminator="\n")
    origins = array("q")
    # A ragged row may belong to a second table, so the first rows after the latest gap are kept.
    last_filled = before_gap = -1
    after_gap: list[tuple[int, list[str]]] = []
    rows = _split(text, dialect.separator, in_file)
    for line, row in rows:
        origins.append(line)
        if not "".join(row).strip(" \t\x1a"):
            before_gap, after_gap = last_filled, []
            writer.writerow([])
        elif len(row) < named or "".join(row[width:]).strip():
            if before_gap < 0 or len(after_gap) == outline.ROWS_AFTER_GAP:
                before_gap, after_gap = last_filled, []
            around = [*after_gap, (line, row), *islice(rows, outline.ROWS_AFTER_GAP)]
            stripped = [[cell.strip() for cell in cells] for _, cells in around]
            refuse_second_table(dialect, stripped, before_gap, around[0][0], in_file)
            raise _ragged(dialect, in_file(line), len(row))
        else:
            last_filled = line
            if len(after_gap) < outline.ROWS_AFTER_GAP:
                after_gap.append((line, row))
            writer.writerow(row[:width] + [""] * (width - len(row)))
    written.flush()
    return Lines(memoryview(buffer.getvalue()), len(origins), width, origins)


def _split(text: memoryview, separator: str, in_file: InFile) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it begins."""
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="\n")):
            if not number % _LINES_AT_A_TIME:
                budget.checkpoint()
            ending = "\r\n" if line.endswith("\r\n") else "\n"
            consumed.append(line.replace("\r", "").removesuffix("\n") + ending)
            yield consumed[-1]

    reader, line = field_reader(lines(), separator), 0
    try:
        for row in reader:
            if len(consumed) > 1 or (row and row[-1].endswith("\n")):
                # A quote that is never closed would swallow the rows after it, unless it is refused.
                list(csv.reader(consumed, reader.dialect, strict=True))
                row = [cell.replace("\r\n", CRLF).replace("\n", LF) for cell in row]
            yield line, row
            line += len(consumed)
            consumed.clear()
    except csv.Error:
        fault, remedy = "opens a quote that is not closed", "Close it, or remove the mark"
        if sum(map(len, consumed)) > (limit := csv.field_size_limit()):
            fault += f", or has a field of over {limit:,} characters"
            remedy = "Close the quote, or shorten the field"
        raise LeastwiseError("invalid_file", f"Line {in_file(line) + 1:,} {fault}. {remedy}.") from None


def refuse_second_table(dialect: Dialect, rows: list[list[str]], line_before: int, line: int, in_file: InFile) -> None:
    """`rows` begin on `line`, and the data before them ends on `line_before`."""
    if (names := dialect.outline.second_header(rows)) is not None:
        raise outline.second_table_error(names, f"line {in_file(line) + 1:,}", in_file(line_before))


def _ragged(dialect: Dialect, line: int, found: int) -> LeastwiseError:
    wanted = dialect.named_width
    remedy = "Give it a field, if only an empty one, for each column, or remove it"
    if found > wanted:
        remedy = "Put quotes around a value that holds the separator"
    fields = "1 field" if found == 1 else f"{found:,} fields"
    has_header = dialect.header_line < dialect.first_line
    standard = f"the header on line {dialect.header_line + 1:,} has" if has_header else "most lines have"
    detail = (
        f"Line {line + 1:,} has {fields}, but {standard} {wanted:,}, parted by {dialect.separator!r}. "
        f"{remedy}, or set `separator` or `header_row`."
    )
    return LeastwiseError("invalid_file", detail)
