"""Text files on disk, cut between rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from leastwise.tables.disk.pieces import DiskFile, Span
from leastwise.tables.disk.spooling import as_utf8_file, head_of, mapped
from leastwise.tables.hints import Hints
from leastwise.tables.json.lines import LinesReader
from leastwise.tables.readers.reader import Reader
from leastwise.tables.readers.text import charsets
from leastwise.tables.readers.text.dialect import Dialect, sniff

# Quotes are counted from a piece's start only if there is one this near to where it is to be cut.
_WINDOW = 1 << 16
_LONGEST_FIELD = 1 << 20


@dataclass(frozen=True, eq=False)
class _TextFile(DiskFile):
    """`encoding` is that of the bytes at `location`, in which a newline is one byte."""

    encoding: str

    def text(self, span: Span) -> memoryview:
        raw = memoryview(mapped(self.location))[span.start : span.stop]
        if self.encoding == "utf-8" and charsets.is_ascii(raw):
            return raw
        try:
            return memoryview(str(raw, self.encoding).encode())
        except UnicodeDecodeError as error:
            raise charsets.undecodable(self.encoding, self.lines_before(span.start + error.start) + 1) from None

    def lines_before(self, offset: int) -> int:
        return charsets.count_lines(mapped(self.location), 0, offset)


@dataclass(frozen=True, eq=False)
class _DelimitedFile(_TextFile):
    dialect: Dialect

    def read(self, span: Span) -> Reader:
        from leastwise.tables.readers.text.delimited import TextReader

        lines_before = partial(self.lines_before, span.start) if span.start > self.spans[0].start else None
        return TextReader(self.text(span), self.dialect, self.hints, self.keep_blank_rows, lines_before)


@dataclass(frozen=True, eq=False)
class _LinesFile(_TextFile):
    """`keys` are those of the first piece, which every piece has even where none of its records does."""

    keys: list[str]

    def read(self, span: Span) -> Reader:
        lines_before = partial(self.lines_before, span.start) if span.start else None
        return LinesReader(bytes(self.text(span)), self.hints, self.keep_blank_rows, lines_before, self.keys)


def delimited_file(name: str, location: Path, hints: Hints, keep_blank_rows: bool, size: int) -> DiskFile:
    location, stored, encoding = _in_lines(location, hints)
    dialect = replace(sniff(mapped(location), stored, hints, keep_blank_rows), encoding=encoding)
    spans = list(_spans(location, Span(dialect.start, dialect.stop), size, dialect.filler))
    return _DelimitedFile(name, location, hints, keep_blank_rows, spans, stored, dialect)


def lines_file(name: str, location: Path, hints: Hints, keep_blank_rows: bool, size: int) -> DiskFile:
    location, stored, _ = _in_lines(location, hints)
    spans = list(_spans(location, Span(0, location.stat().st_size), size, b" \t\r\n"))
    file = _LinesFile(name, location, hints, keep_blank_rows, spans, stored, [])
    return replace(file, keys=list(file.read(spans[0]).header))


def _in_lines(location: Path, hints: Hints) -> tuple[Path, str, str]:
    """A file that can be cut at newline bytes, its encoding, and the encoding of the original."""
    if hints.encoding is not None:
        encoding = charsets.charset(hints.encoding)
    else:
        with location.open("rb") as file:
            blocks = iter(partial(file.read, charsets.BLOCK_BYTES), b"")
            encoding = charsets.detect(charsets.not_ascii(np.frombuffer(block, np.uint8) for block in blocks))
    # In some encodings a byte of another character may look like a separator, a quote or a newline.
    is_simple = encoding == "utf-8" or len(bytes(range(256)).decode(encoding, "replace")) == 256
    if is_simple and "\n".encode(encoding) == b"\n" and not charsets.has_bare_returns(head_of(location)):
        return location, encoding, encoding
    return as_utf8_file(location, encoding), "utf-8", encoding


def _spans(location: Path, whole: Span, size: int, filler: bytes) -> Iterator[Span]:
    start = whole.start
    with location.open("rb") as file:
        while start + size < whole.stop and (stop := _cut(file, start, start + size, filler)) < whole.stop:
            yield Span(start, stop)
            start = stop
    yield Span(start, whole.stop)


def _cut(file: BinaryIO, start: int, target: int, filler: bytes) -> int:
    """The end of the first row after `target` that is not blank, so that a piece's last blank rows are the file's."""
    file.seek(max(target - _WINDOW, start))
    # Quotes matter where they can hold a line break, which is where an empty pair of them is blank.
    counts_quotes = b'"' in filler and b'"' in file.read(2 * _WINDOW)
    file.seek(start if counts_quotes else target)
    before = file.read(target - file.tell()) + file.readline()
    quotes = before.count(b'"') if counts_quotes else 0
    first_end = None
    for line in file:
        if counts_quotes:
            quotes += line.count(b'"')
        if line.strip(filler):
            first_end = first_end or file.tell()
            if not quotes % 2:
                return file.tell()
            # No field is this long, so the odd quote is an inch mark. Were that wrong, the piece would be refused.
            if file.tell() - first_end > _LONGEST_FIELD:
                return first_end
    return file.tell()
