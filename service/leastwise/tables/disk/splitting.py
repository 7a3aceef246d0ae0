"""The files that a command names, or standard input, as pieces of bounded size."""

import gzip
import sys
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leastwise.errors import LeastwiseError, listing
from leastwise.tables import files
from leastwise.tables.conventions.names import Names
from leastwise.tables.disk.pieces import DiskFile, Piece, Span
from leastwise.tables.disk.spooling import head_of, spooled
from leastwise.tables.disk.text_files import delimited_file, lines_file
from leastwise.tables.files import File, naming
from leastwise.tables.hints import Hints
from leastwise.tables.readers.archive import table_in
from leastwise.tables.readers.reader import Reader
from leastwise.tables.sources import read_file

PIECE_BYTES = 32 << 20


def split(paths: Sequence[str], hints: Hints, keep_blank_rows: bool = False, size: int = PIECE_BYTES) -> list[Piece]:
    """The files in order, in pieces of about `size` bytes of text or of numbers. The path `-` is standard input."""
    if not paths:
        raise LeastwiseError("invalid_request", "No file was given. Name one, or - for standard input.")
    pieces: list[Piece] = []
    first_names: Sequence[str] = ()
    for path in paths:
        name = "standard input" if path == "-" else path
        with naming(name):
            file = _open(name, path, hints, keep_blank_rows, size)
            if len(paths) > 1:
                start = file.spans[0].start
                names = Names(file.read(Span(start, start)).header, {}).single
                first_names = first_names if pieces else names
                _check_columns(names, first_names, paths[0])
            share = file.location.stat().st_size // len(file.spans)
        pieces += [Piece(file, span, share) for span in file.spans]
    return pieces


def _check_columns(names: Sequence[str], expected: Sequence[str], first_path: str) -> None:
    lacking, extra = sorted(set(expected) - set(names)), sorted(set(names) - set(expected))
    if lacking or extra:
        faults = " and ".join(
            f"{verb} {listing(found)}" for verb, found in (("lacks", lacking), ("adds", extra)) if found
        )
        detail = f"Its columns differ from those of {first_path}: it {faults}. Give all files the same columns."
        raise LeastwiseError("invalid_file", detail, columns=lacking + extra)


def _open(name: str, path: str, hints: Hints, keep_blank_rows: bool, size: int) -> DiskFile:
    location, inner_name = _plain_file(path)
    head = head_of(location)
    match files.format_of(head, inner_name) or _guess(head):
        case "delimited":
            return delimited_file(name, location, hints, keep_blank_rows, size)
        case "lines":
            # A record takes more memory for each of its bytes than a row of CSV.
            return lines_file(name, location, hints, keep_blank_rows, size // 2)
        case "parquet":
            from leastwise.tables.disk.columnar_files import parquet_file

            return parquet_file(name, location, hints, size)
        case "arrow":
            from leastwise.tables.disk.columnar_files import arrow_file

            return arrow_file(name, location, hints, size)
        case whole:
            media_type = files.JSON if whole == "json" else files.XLSX
            return _WholeFile(name, location, hints, keep_blank_rows, [Span(0, 1)], media_type)


def _guess(head: bytes) -> files.Format:
    """For text without an extension."""
    opening = files.opening(head)
    if opening.startswith(b"{"):
        return "lines"
    return "json" if opening.startswith((b"[{", b"[\n", b"[\r")) else "delimited"


def _plain_file(path: str) -> tuple[Path, str]:
    """An uncompressed file that can be read more than once, which a pipe can't, and the name that tells its format."""
    if path == "-":
        if sys.stdin is None:
            raise OSError("it is closed")
        location = spooled(sys.stdin.buffer)
    elif not (location := Path(path).resolve()).is_file():
        with open(path, "rb") as pipe:
            location = spooled(pipe)
    head = head_of(location)
    try:
        if head.startswith(b"\x1f\x8b"):
            with gzip.open(location) as stream:
                return spooled(stream), path.lower().removesuffix(".gz")
        if head.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(location) as archive:
                if (member := table_in(archive)) is not None:
                    return spooled(archive.open(member)), member.filename
    # zipfile raises RuntimeError for want of a password.
    except (zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise OSError(error) from None
    return location, path


@dataclass(frozen=True, eq=False)
class _WholeFile(DiskFile):
    """A workbook or a JSON document, which can only be read at once."""

    media_type: str

    def read(self, span: Span) -> Reader:
        return read_file(File(self.location.read_bytes(), self.media_type), self.hints, self.keep_blank_rows)
