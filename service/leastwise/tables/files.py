"""An uploaded file, and which format it is in."""

import mmap
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from leastwise.errors import LeastwiseError, quote

Content = bytes | bytearray | memoryview | mmap.mmap
Format = Literal["delimited", "lines", "json", "parquet", "arrow", "workbook", "zip"]

CSV = "text/csv"
TSV = "text/tab-separated-values"
JSON = "application/json"
JSON_LINES = "application/x-ndjson"
PARQUET = "application/vnd.apache.parquet"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
XLS = "application/vnd.ms-excel"
ODS = "application/vnd.oasis.opendocument.spreadsheet"
ZIP = "application/zip"

# The types that a request's body may have. As a body, JSON is the whole request and no bare table.
MEDIA_TYPES = (CSV, TSV, JSON_LINES, PARQUET, ARROW_STREAM, ARROW_FILE, XLSX, XLS, ODS, ZIP)
HEAD_BYTES = 64

_BY_TYPE: dict[str, Format] = {
    **dict.fromkeys((CSV, TSV), "delimited"),
    **dict.fromkeys((ARROW_STREAM, ARROW_FILE), "arrow"),
    **dict.fromkeys((XLSX, ODS), "workbook"),
    JSON: "json",
    JSON_LINES: "lines",
    PARQUET: "parquet",
    ZIP: "zip",
}
_BY_SUFFIX: dict[str, Format] = {
    # Programs save text as .xls so that Excel opens it. A real workbook is known by its first bytes.
    **dict.fromkeys((".csv", ".txt", ".dat", ".tsv", ".tab", ".xls"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson"), "lines"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".ods"), "workbook"),
    ".json": "json",
    ".zip": "zip",
}
TABLE_SUFFIXES = _BY_SUFFIX.keys() - {".zip"}
_BY_SIGNATURE: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
}
# Formats that are known and not read, each with its first bytes and its extensions.
_OTHERS: dict[str, tuple[tuple[bytes, ...], tuple[str, ...]]] = {
    "a Stata file": ((b"<stata_dta>",), (".dta",)),
    "an SPSS file": ((b"$FL2", b"$FL3"), (".sav", ".zsav", ".por")),
    "a SAS file": ((b"HEADER RECORD*******", bytes(12) + b"\xc2\xea\x81\x60"), (".sas7bdat", ".xpt")),
    "an R data file": ((b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"), (".rds", ".rda", ".rdata")),
    "a PDF document": ((b"%PDF-",), (".pdf",)),
    "a web page": ((b"<!DOCTYPE html", b"<!doctype html", b"<html", b"<HTML", b"<table"), (".html", ".htm")),
    "an XML document": ((b"<?xml",), (".xml",)),
    "an SQLite database": ((b"SQLite format 3\0",), (".sqlite", ".db")),
    "an HDF5 file": ((b"\x89HDF",), (".h5", ".hdf5")),
    "a MATLAB file": ((b"MATLAB 5.0", b"MATLAB 7.3"), (".mat",)),
    "a NumPy file": ((b"\x93NUMPY",), (".npy", ".npz")),
    "an Avro file": ((b"Obj\x01",), (".avro",)),
    "a Python pickle": ((b"\x80\x04\x95", b"\x80\x05\x95"), (".pkl", ".pickle")),
    "an image": ((b"\x89PNG", b"\xff\xd8\xff"), ()),
    "an archive other than zip or gzip": ((b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"), (".bz2",)),
}
_FORMATS = "CSV, TSV, JSON Lines, Parquet, Arrow, XLSX, XLS or ODS"


@dataclass(frozen=True)
class File:
    """An unread upload. Where `media_type` is none of ours, as browsers and curl often send, the name decides."""

    content: Content
    media_type: str
    filename: str | None = None

    @property
    def format(self) -> Format:
        declared = self.media_type.partition(";")[0].strip().lower()
        head = bytes(self.content[:HEAD_BYTES])
        found = format_of(head, self.filename or "", _BY_TYPE.get(declared))
        # Windows gives this type to any file that Excel opens, CSV above all.
        if found is None and declared == XLS:
            return "delimited"
        if found is None:
            named = f" named {quote(self.filename)}" if self.filename else ""
            detail = (
                f"A file of type {quote(declared)}{named} can't be read. Send {_FORMATS}, with its type or its usual "
                "extension."
            )
            raise LeastwiseError("unsupported_media_type", detail)
        return found


def format_of(head: bytes, name: str, declared: Format | None = None) -> Format | None:
    """By the first bytes, which tell a workbook that was renamed to .csv; else as `declared`; else by the name."""
    for signature, signed in _BY_SIGNATURE.items():
        if head.startswith(signature):
            return signed
    suffix = PurePath(name).suffix.lower()
    found = declared or _BY_SUFFIX.get(suffix)
    for other, (signatures, suffixes) in _OTHERS.items():
        if head.startswith(signatures) or (found is None and suffix in suffixes):
            raise LeastwiseError("unsupported_media_type", f"The file is {other}. Export its table as {_FORMATS}.")
    return "json" if found == "lines" and opening(head).startswith(b"[") else found


def opening(head: bytes) -> bytes:
    """The first bytes of a text, after any byte-order mark and blank lines."""
    return head.lstrip(b"\xef\xbb\xbf \r\n")


def naming(path: str | None) -> AbstractContextManager[None]:
    """Errors say which file on disk they are about."""
    return nullcontext() if path is None else _named(path)


@contextmanager
def _named(path: str) -> Iterator[None]:
    try:
        yield
    except LeastwiseError as error:
        error.detail = f"{path}: {error.detail}"
        error.args = (error.detail,)
        raise
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LeastwiseError("invalid_file", f"{path} can't be read: {reason}. Check the path and the file.") from None
