"""Text files on disk, cut between rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from leastwise.tables.delimited import TextTable
from leastwise.tables.dialect import SAMPLE_BYTES, Dialect, sniff
from leastwise.tables.hints import Hints
from leastwise.tables.json.lines import LinesTable
from leastwise.tables.pieces import Source
from leastwise.tables.text import after_lines, as_utf8

_WINDOW = 1 << 16
_SAMPLE_CELLS = 500


@dataclass(frozen=True, eq=False)
class DelimitedSource(Source):
    dialect: Dialect
    encoding: str | None

    def part(self, start: int, stop: int) -> TextTable:
        text, _ = as_utf8(_read(self.location, start, stop), self.encoding)
        table = TextTable(text, 0, self.dialect, self.hints, self.keep_blank_rows)
        table.first_line = partial(_line_at, self.location, start)
        table.continues = start > self.spans[0][0]
        return table


@dataclass(frozen=True, eq=False)
class LinesSource(Source):
    keys: list[str]
    first_lines: dict[int, int]

    def part(self, start: int, stop: int) -> LinesTable:
        text, _ = as_utf8(_read(self.location, start, stop), self.hints.encoding)
        return LinesTable(text, self.hints, self.keep_blank_rows, self.first_lines[start], self.keys)


def delimited_source(name: str, location: Path, hints: Hints, keep_blank_rows: bool, size: int) -> Source:
    with location.open("rb") as file:
        head = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
        head += b"".join(file.readline() for _ in range(min(hints.header_row or 0, location.stat().st_size)))
    text, encoding = as_utf8(head, hints.encoding)
    dialect = sniff(text, encoding, hints)
    dialect = replace(dialect, sample=dialect.sample[: _SAMPLE_CELLS // len(dialect.header) + 1])
    # While the file is ASCII its encoding is still open.
    source = DelimitedSource(
        name, location, hints, keep_blank_rows, dialect, hints.encoding if head.isascii() else encoding
    )
    source.spans.extend(_spans(location, after_lines(head, dialect.skip), size, f' \t\r\n"{dialect.separator}', True))
    return source


def lines_source(name: str, location: Path, hints: Hints, keep_blank_rows: bool, size: int) -> Source:
    source, line = LinesSource(name, location, hints, keep_blank_rows, [], {}), 1
    for start, stop in _spans(location, 0, size, " \t\r\n", False):
        source.spans.append((start, stop))
        source.first_lines[start] = line
        line += _read(location, start, stop).count(b"\n")
    source.keys.extend(source.part(*source.spans[0]).names)
    return source


def _read(location: Path, start: int, stop: int) -> bytes:
    with location.open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _line_at(location: Path, offset: int) -> int:
    step = 64 * _WINDOW
    return 1 + sum(_read(location, start, min(start + step, offset)).count(b"\n") for start in range(0, offset, step))


def _spans(location: Path, start: int, size: int, filler: str, quotes: bool) -> Iterator[tuple[int, int]]:
    end = location.stat().st_size
    with location.open("rb") as file:
        while start + size < end and (stop := _cut(file, start, start + size, filler.encode(), quotes)) < end:
            yield start, stop
            start = stop
    yield start, end


def _cut(file: BinaryIO, start: int, target: int, filler: bytes, quotes: bool) -> int:
    """The end of the first row after `target` that is not blank, so that a piece's last blank rows are the file's."""
    file.seek(max(target - _WINDOW, start))
    quoted = quotes and b'"' in file.read(2 * _WINDOW)
    file.seek(start if quoted else target)
    count = (file.read(target - file.tell()) + file.readline()).count(b'"') * quoted
    first = None
    for line in file:
        count += line.count(b'"') * quoted
        if line.strip(filler):
            first = first or file.tell()
            if not count % 2:
                return file.tell()
            # No field is this long, so the odd quote is an inch mark. Were that wrong, the piece would be refused.
            if file.tell() - first > 16 * _WINDOW:
                return first
    return file.tell()
