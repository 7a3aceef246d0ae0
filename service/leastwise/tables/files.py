"""An uploaded file, and the reader for its type."""

import mmap
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from leastwise.errors import LeastwiseError, quote

Kind = Literal["delimited", "lines", "json", "parquet", "arrow", "workbook"]

CSV = "text/csv"
TSV = "text/tab-separated-values"
JSON_LINES = "application/x-ndjson"
PARQUET = "application/vnd.apache.parquet"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_KINDS: dict[str, Kind] = {
    CSV: "delimited",
    TSV: "delimited",
    JSON_LINES: "lines",
    PARQUET: "parquet",
    ARROW_STREAM: "arrow",
    ARROW_FILE: "arrow",
    XLSX: "workbook",
}
MEDIA_TYPES = tuple(_KINDS)
# As a body, JSON is the whole request. Only an upload or a file on disk is a bare table.
JSON = "application/json"
_KINDS[JSON] = "json"

SUFFIXES = {
    **dict.fromkeys((".csv", ".txt", ".dat"), CSV),
    **dict.fromkeys((".tsv", ".tab"), TSV),
    **dict.fromkeys((".jsonl", ".ndjson"), JSON_LINES),
    **dict.fromkeys((".parquet", ".pq"), PARQUET),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), ARROW_FILE),
    **dict.fromkeys((".xlsx", ".xlsm"), XLSX),
    ".arrows": ARROW_STREAM,
    ".json": JSON,
}
_SIGNATURES = {b"PAR1": PARQUET, b"ARROW1": ARROW_FILE, b"\xff\xff\xff\xff": ARROW_STREAM, b"PK\x03\x04": XLSX}


@dataclass(frozen=True)
class File:
    """An unread upload. Where `media_type` is none of ours, as browsers and curl often send, the name decides."""

    content: bytes | bytearray | memoryview | mmap.mmap
    media_type: str
    filename: str | None = None

    @property
    def kind(self) -> Kind:
        declared = self.media_type.partition(";")[0].strip().lower()
        media_type = declared if declared in _KINDS else SUFFIXES.get(PurePath(self.filename or "").suffix.lower())
        # A binary format says what it is, which matters when a workbook was renamed to .csv.
        media_type = signed_type(bytes(self.content[:8])) or media_type
        if media_type is None:
            detail = (
                f"A file of type {quote(declared)}{f' named {quote(self.filename)}' if self.filename else ''} can't be "
                "read. Send CSV, TSV, JSON Lines, Parquet, Arrow or XLSX, with its type or its usual extension."
            )
            raise LeastwiseError("unsupported_media_type", detail)
        if media_type == JSON_LINES and bytes(self.content[:8]).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"["):
            return "json"
        return _KINDS[media_type]


def signed_type(head: bytes) -> str | None:
    """The binary format that begins with these bytes. Parquet's mark is followed by a byte that no name holds."""
    found = next((media_type for mark, media_type in _SIGNATURES.items() if head.startswith(mark)), None)
    return None if found == PARQUET and head[4:5] >= b" " else found
