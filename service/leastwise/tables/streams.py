"""Files on disk, or standard input, as pieces of bounded size."""

import atexit
import gzip
import io
import mmap
import shutil
import sys
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import IO

import polars as pl

from leastwise.errors import LeastwiseError, listing
from leastwise.tables import files
from leastwise.tables.arrow import of_arrow
from leastwise.tables.arrow_messages import read_messages
from leastwise.tables.cells import Cells
from leastwise.tables.hints import Hints
from leastwise.tables.parquet import declared_factors, group_lengths
from leastwise.tables.pieces import Piece, Source, naming
from leastwise.tables.polars_frames import StoredTable, cells_of_frame, damage, header_of, select
from leastwise.tables.sources import as_table
from leastwise.tables.table import CellTable
from leastwise.tables.text import UTF16_MARKS, charset, has_bare_returns
from leastwise.tables.text_sources import delimited_source, lines_source

__all__ = ["Piece", "split"]

PIECE_BYTES = 32 << 20


def split(paths: Sequence[str], hints: Hints, keep_blank_rows: bool = False, size: int = PIECE_BYTES) -> list[Piece]:
    """The files in order, in pieces of about `size` bytes of text or of numbers. The path `-` is standard input."""
    pieces: list[Piece] = []
    first: tuple[str, Sequence[str]] | None = None
    for path in paths:
        name = "standard input" if path == "-" else path
        with naming(name):
            source = _open(name, path, hints, keep_blank_rows, size)
            if len(paths) > 1:
                names = source.part(source.spans[0][0], source.spans[0][0]).names
                first = first or (name, names)
                _check_columns(names, *first)
            share = (0 if path == "-" else Path(path).stat().st_size) or source.location.stat().st_size
        whole = max(sum(stop - start for start, stop in source.spans), 1)
        pieces += [Piece(source, start, stop, share * (stop - start) // whole) for start, stop in source.spans]
    if not pieces:
        raise LeastwiseError("invalid_request", "No file was given. Name one, or - for standard input.")
    return pieces


def _check_columns(names: Sequence[str], first: str, expected: Sequence[str]) -> None:
    lacking, extra = sorted(set(expected) - set(names)), sorted(set(names) - set(expected))
    if lacking or extra:
        faults = [f"{verb} {listing(found)}" for verb, found in (("lacks", lacking), ("adds", extra)) if found]
        detail = (
            f"Its columns differ from those of {first}: it {' and '.join(faults)}. Give all files the same columns."
        )
        raise LeastwiseError("invalid_file", detail, columns=lacking + extra)


def _open(name: str, path: str, hints: Hints, keep_blank_rows: bool, size: int) -> Source:
    location = _plain_file(path)
    head = _head(location)
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    opening = head.lstrip(b"\xef\xbb\xbf \r\n")
    guess = files.JSON_LINES if opening[:1] == b"{" else files.JSON if opening[:2] in (b"[{", b"[\n") else files.CSV
    media_type = files.signed_type(head) or files.SUFFIXES.get(suffix, guess)
    common = name, location, hints, keep_blank_rows
    if media_type in (files.PARQUET, files.ARROW_FILE):
        return _scanned_source(_ScannedSource(*common, media_type), size)
    if media_type == files.ARROW_STREAM:
        return _stream_source(_StreamSource(*common, []), size)
    if media_type in (files.XLSX, files.JSON):
        source = _WholeSource(*common, media_type)
        source.spans.append((0, 1))
        return source
    encoding = charset(hints.encoding) if hints.encoding else "utf-16" if head.startswith(UTF16_MARKS) else None
    # Pieces are cut at a newline byte, so other line ends and wide encodings are rewritten first.
    if encoding and "\n".encode(encoding)[-2:] not in (b"\n", b"\xbf\n"):
        location, hints = _rewritten(location, encoding, "utf-8"), replace(hints, encoding=None)
    elif has_bare_returns(head):
        location = _rewritten(location, "latin-1", "latin-1")
    if media_type == files.JSON_LINES:
        return lines_source(name, location, hints, keep_blank_rows, size // 2)
    return delimited_source(name, location, hints, keep_blank_rows, size)


def _head(location: Path) -> bytes:
    with location.open("rb") as file:
        return file.read(1 << 16)


def _plain_file(path: str) -> Path:
    """An uncompressed file that can be read more than once, which a pipe can't."""
    if path == "-":
        location = _spooled(sys.stdin.buffer)
    elif not (location := Path(path).resolve()).is_file():
        with open(path, "rb") as pipe:
            location = _spooled(pipe)
    if not _head(location).startswith(b"\x1f\x8b"):
        return location
    try:
        with gzip.open(location) as stream:
            return _spooled(stream)
    except zlib.error as error:
        raise OSError(error) from None


def _temporary() -> IO[bytes]:
    file = tempfile.NamedTemporaryFile(prefix="leastwise-", delete=False)  # noqa: SIM115
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file


def _spooled(stream: IO[bytes] | gzip.GzipFile) -> Path:
    with _temporary() as file:
        shutil.copyfileobj(stream, file)
    return Path(file.name)


def _rewritten(location: Path, encoding: str, target: str) -> Path:
    try:
        with location.open(encoding=encoding) as text, io.TextIOWrapper(_temporary(), target, newline="\n") as file:
            shutil.copyfileobj(text, file)
            return Path(file.name)
    except UnicodeError:
        raise LeastwiseError(
            "invalid_file", f"It is not {encoding} text. Set `encoding`, or save it as UTF-8."
        ) from None


@dataclass(frozen=True, eq=False)
class _WholeSource(Source):
    """A workbook or a JSON document, which can only be read at once."""

    media_type: str

    def part(self, start: int, stop: int) -> CellTable:
        content = self.location.read_bytes()
        return as_table(files.File(content, self.media_type), self.hints, keep_blank_rows=self.keep_blank_rows)


@dataclass(frozen=True, eq=False)
class _ScannedSource(Source):
    """Parquet, or Arrow's file format, cut by rows."""

    media_type: str
    factors: set[str] = field(default_factory=set)

    @property
    def kind(self) -> str:
        return "Parquet" if self.media_type == files.PARQUET else "Arrow"

    def scan(self) -> pl.LazyFrame:
        scan = pl.scan_parquet if self.media_type == files.PARQUET else pl.scan_ipc
        return scan(self.location, glob=False, hive_partitioning=False)

    def part(self, start: int, stop: int) -> CellTable:
        with damage(self.kind):
            frame = self.scan()
            header = header_of(frame)

        def read(names: list[str]) -> dict[str, Cells]:
            with damage(self.kind):
                return cells_of_frame(select(frame.slice(start, stop - start), names), self.factors)

        table = StoredTable(*header, stop - start, read, self.hints)
        table.rows_before = start
        return table


def _scanned_source(source: _ScannedSource, size: int) -> Source:
    source.hints.forbid_layout(f"{source.kind} files")
    with source.location.open("rb") as file, damage(source.kind):
        frame = source.scan()
        step = size // (8 * max(len(frame.collect_schema()), 1)) + 1
        is_parquet = source.media_type == files.PARQUET
        groups = group_lengths(file) if is_parquet else [frame.select(pl.len()).collect().item()]
        source.factors.update(declared_factors(file) if is_parquet else ())
    source.spans.extend(list(pairwise(_row_cuts(groups, step))) or [(0, 0)])
    return source


def _row_cuts(groups: list[int], step: int) -> list[int]:
    """Cuts between row groups where they are small enough, since a group that is cut is partly decoded twice."""
    cuts, end = [0], 0
    for rows in groups:
        if end > cuts[-1] and end + rows - cuts[-1] > step:
            cuts.append(end)
        if (parts := -(-rows // (2 * step))) > 1:
            cuts += [end + rows * part // parts for part in range(1, parts + 1)]
        end += rows
    return [*cuts, end] if end > cuts[-1] else cuts


@dataclass(frozen=True, eq=False)
class _StreamSource(Source):
    """An Arrow stream, cut between batches. Each part is read after the schema and the dictionaries before it."""

    preambles: list[slice]

    def part(self, start: int, stop: int) -> CellTable:
        with self.location.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            before = [mapped[span] for span in self.preambles if span.stop <= start]
            return of_arrow(b"".join([*before, mapped[start:stop], b"\xff\xff\xff\xff\0\0\0\0"]), self.hints)


def _stream_source(source: _StreamSource, size: int) -> Source:
    with source.location.open("rb") as file, damage("Arrow"):
        _, batches = read_messages(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    start = batches[0].span.start if batches else source.location.stat().st_size
    source.preambles.extend([slice(0, start), *(batch.span for batch in batches if batch.is_dictionary)])
    expanded = 0
    for batch in batches:
        expanded += batch.expanded()
        if (expanded >= size and not batch.is_dictionary) or batch is batches[-1]:
            source.spans.append((start, batch.span.stop))
            start, expanded = batch.span.stop, 0
    if not batches:
        source.spans.append((start, start))
    return source
