"""Where the rows of a delimited text lie, and whether each has the right number of fields.

polars pads a short row and cuts a long one without a word, so the check is ours. It works on one bit per byte.
"""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leastwise.budget import claim
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.tables.dialect import Dialect

Bits = NDArray[np.uint64]
Positions = NDArray[np.int64]

# Sized so that the bytes being compared, and the bits of a block, stay in the processor's cache.
_WINDOW = 1 << 18
_BLOCK = 1 << 21


class IrregularQuotesError(Exception):
    """A quotation mark neither opens nor closes a field, as in `5" nail`."""


@dataclass(frozen=True)
class Layout:
    """Which rows are blank, and which are `tall` by how many `extra_lines`, for a quoted field holds line breaks."""

    blank: NDArray[np.bool_]
    tall: Positions
    extra_lines: Positions

    def line(self, row: int) -> int:
        """The line on which a row begins, counted from 0 at the start of the data."""
        return row + int(self.extra_lines[self.tall < row].sum())


@dataclass(frozen=True)
class _Rows:
    """The whole rows of a block: where each ends, how many fields it has, and how many lines end with or before it."""

    ends: Positions
    fields: Positions
    lines: Positions


def lay_out(text: bytes, start: int, dialect: Dialect, first_line: Callable[[], int]) -> Layout:
    """The rows from `start` on, which is line `first_line()` of the file."""
    blanks, tall = [np.zeros(0, dtype=bool)], [np.zeros((2, 0), dtype=np.int64)]
    n_rows, n_lines, size = 0, 0, _BLOCK
    while start < len(text):
        data = np.frombuffer(text, np.uint8)[start : start + size]
        is_last = start + size >= len(text)
        rows = _rows(data, dialect.separator, text.find(b'"', start, start + size) >= 0, is_last)
        if not len(rows.ends):
            size *= 4
            continue
        starts = np.append(0, rows.ends[:-1] + 1)
        blanks.append(_blank(data, starts, rows.ends, rows.fields, dialect.separator))
        if (row := _first_ragged(data, starts, rows, blanks[-1], dialect)) is not None:
            line = first_line() + n_lines + (int(rows.lines[row - 1]) if row else 0)
            raise _ragged(line, int(rows.fields[row]), dialect)
        if rows.lines[-1] > len(starts):
            extra = np.diff(rows.lines, prepend=0) - 1
            tall.append(np.stack([n_rows + np.flatnonzero(extra), extra[extra > 0]]))
        n_rows, n_lines = n_rows + len(starts), n_lines + int(rows.lines[-1])
        enforce("max_cells", n_lines, "The file has at least {} lines", "Send it in batches")
        start, size = start + int(rows.ends[-1]) + 1, _BLOCK
    return Layout(np.concatenate(blanks), *np.concatenate(tall, axis=1))


def _rows(data: NDArray[np.uint8], separator: str, quoted: bool, is_last: bool) -> _Rows:
    separators, newlines, *quoting = _masks(data, (separator + "\n" + '"\r' * quoted).encode())
    if is_last and data[-1] != ord("\n"):
        newlines[len(data) >> 6] |= np.uint64(1 << (len(data) & 63))
    breaks = newlines
    if quoted:
        outside = ~_inside_quotes(quoting[0], quoting[1], separators, newlines, len(data))
        if is_last and not outside[-1] >> 63:
            raise IrregularQuotesError
        separators, breaks = separators & outside, newlines & outside
    ends = _positions(breaks)
    tall = quoted and (breaks != newlines).any()
    lines = _count_before(newlines, ends) + 1 if tall else np.arange(1, len(ends) + 1)
    return _Rows(ends, np.diff(_count_before(separators, ends), prepend=0) + 1, lines)


def _named(dialect: Dialect) -> int:
    return max(position for position, name in enumerate(dialect.header, 1) if name or position == 1)


def _first_ragged(
    data: NDArray[np.uint8], starts: Positions, rows: _Rows, blank: NDArray[np.bool_], dialect: Dialect
) -> int | None:
    """Separators at the end of a row add nothing, and what lies under no name is no variable."""
    width, named = len(dialect.header), _named(dialect)
    odd = np.flatnonzero(((rows.fields < named) | (rows.fields > width)) & ~blank)
    last = rows.ends[odd] - 1
    last -= data[last] == ord("\r")
    for row in odd[(rows.fields[odd] != width + 1) | (data[last] != ord(dialect.separator))].tolist():
        line = data[starts[row] : rows.ends[row]].tobytes().decode().replace("\r", "")
        fields = next(csv.reader([line], delimiter=dialect.separator))
        if len(fields) < named or "".join(fields[width:]).strip():
            return int(row)
    return None


def _ragged(line: int, found: int, dialect: Dialect) -> LeastwiseError:
    wanted = _named(dialect)
    remedy = "Give it a field, if only an empty one, for each column, or remove it"
    if found > wanted:
        remedy = "Put quotes around a value that holds the separator"
    detail = (
        f"Line {line:,} has {found:,} field{'s' * (found != 1)}, but the header on line {dialect.header_row + 1:,} has "
        f"{wanted:,}, parted by {dialect.separator!r}. {remedy}, or set `separator` or `header_row`."
    )
    return LeastwiseError("invalid_file", detail)


def requoted(text: bytes, start: int, separator: str, first_line: Callable[[], int]) -> bytes:
    """The rows with regular quotes and no spaces before a field, each on the line where it was."""
    claim(8 * len(text), 100.0 * len(text))
    lines = io.StringIO(text[start:].decode().replace("\r", ""), newline="\n").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    target, done = io.StringIO(), 0
    writer = csv.writer(target, delimiter=separator, lineterminator="\n")
    for row in reader:
        # A quote that opens a field and is never closed would swallow the rows after it, unless it is refused.
        if reader.line_num > done + 1 or (row and row[-1].endswith("\n")):
            try:
                list(csv.reader(lines[done : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                detail = f"Line {first_line() + done:,} opens a quote that is not closed. Close it, or remove the mark."
                raise LeastwiseError("invalid_file", detail) from None
        writer.writerow(row)
        done = reader.line_num
    return target.getvalue().encode()


def _masks(data: NDArray[np.uint8], characters: bytes) -> list[Bits]:
    """Where each character is, with room for one bit more."""
    masks = [np.zeros(len(data) // 64 + 1, "<u8") for _ in characters]
    for start in range(0, len(data), _WINDOW):
        window = data[start : start + _WINDOW]
        for mask, character in zip(masks, characters, strict=True):
            packed = np.packbits(window == character, bitorder="little")
            mask.view(np.uint8)[start // 8 : start // 8 + len(packed)] = packed
    return masks


def _positions(bits: Bits) -> Positions:
    octets = bits.view(np.uint8)
    used = np.flatnonzero(octets != 0)
    found = octets[used]
    offsets: Positions = np.bitwise_count(found - 1)
    if (found & (found - 1)).any():
        within = np.flatnonzero(np.unpackbits(found, bitorder="little").view(bool))
        used, offsets = used[within >> 3], within & 7
    return 8 * used + offsets


def _count_before(bits: Bits, positions: Positions) -> Positions:
    words = positions >> 6
    through = np.bitwise_count(bits).cumsum(dtype=np.int64)
    counts: Positions = through[words] - np.bitwise_count(bits[words] >> (positions & 63).view(np.uint64))
    return counts


def _inside_quotes(quotes: Bits, returns: Bits, separators: Bits, newlines: Bits, length: int) -> Bits:
    """The bytes from each opening quote up to its closing one: a running exclusive or, as in simdjson."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    carried = np.bitwise_xor.accumulate(inside >> 63)
    inside[1:] ^= -carried[:-1]
    # What follows the block is not known, so it may be the end of a line.
    ends = newlines.copy()
    ends[length >> 6] |= np.uint64(1 << (length & 63))
    edges, closed = separators | ends | quotes, _next(quotes & ~inside, first=0)
    misplaced = quotes & inside & ~_next(edges, first=1)
    misplaced |= (closed & ~(edges | returns)) | (_next(closed & returns, first=0) & ~ends)
    if misplaced.any():
        raise IrregularQuotesError
    return inside


def _next(bits: Bits, first: int) -> Bits:
    """Each bit moved on to the next byte."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    moved[0] |= np.uint64(first)
    return moved


def _blank(
    data: NDArray[np.uint8], starts: Positions, ends: Positions, fields: Positions, separator: str
) -> NDArray[np.bool_]:
    """The rows that hold nothing but separators, spaces and empty quotes."""
    blank = np.zeros(len(starts), dtype=bool)
    filler = np.zeros(256, dtype=bool)
    filler[list(f' \t\r"\x1a{separator}'.encode())] = True
    rows = np.flatnonzero(ends - starts <= 4 * fields + 80)
    cursor, stop = starts[rows], ends[rows]
    # All these rows advance a byte at a time, and nearly all drop out at the first.
    while len(rows):
        done = cursor >= stop
        blank[rows[done]] = True
        going = np.flatnonzero(filler[data[np.minimum(cursor, len(data) - 1)]] & ~done)
        rows, cursor, stop = rows[going], cursor[going] + 1, stop[going]
        if len(rows) < 64:
            blank[rows] = [filler[data[first:last]].all() for first, last in zip(cursor, stop, strict=True)]
            break
    return blank
