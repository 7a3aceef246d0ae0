"""Tables as the files that people send."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks import data
from benchmarks.case import Side
from benchmarks.processes import new_folder


@dataclass(frozen=True)
class Format:
    media_type: str
    write: Callable[[pl.DataFrame, BytesIO], Any]
    read: Callable[[bytes], pl.DataFrame]

    def encode(self, frame: pl.DataFrame) -> bytes:
        self.write(frame, file := BytesIO())
        return file.getvalue()

    def floor(self, content: bytes) -> Side:
        return Side("polars read", partial(self.read, content))


CSV = Format("text/csv", pl.DataFrame.write_csv, pl.read_csv)
TSV = Format("text/tab-separated-values", partial(CSV.write, separator="\t"), partial(CSV.read, separator="\t"))
GZIP_CSV = Format(
    "text/csv\r\nContent-Encoding: gzip", lambda frame, file: file.write(gzip.compress(CSV.encode(frame), 1)), CSV.read
)
JSON_LINES = Format("application/x-ndjson", pl.DataFrame.write_ndjson, pl.read_ndjson)
PARQUET = Format("application/vnd.apache.parquet", pl.DataFrame.write_parquet, pl.read_parquet)
ARROW = Format("application/vnd.apache.arrow.file", pl.DataFrame.write_ipc, pl.read_ipc)
XLSX = Format(
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", pl.DataFrame.write_excel, pl.read_excel
)


def as_upload(content: bytes, media_type: str) -> tuple[bytes, str]:
    """A multipart body with one file, and its own media type."""
    boundary = "5f0c1e9a7b3d4c62"
    head = f'Content-Disposition: form-data; name="file"; filename="table"\r\nContent-Type: {media_type}'
    body = f"--{boundary}\r\n{head}\r\n\r\n".encode() + content + f"\r\n--{boundary}--\r\n".encode()
    return body, f"multipart/form-data; boundary={boundary}"


@cache
def saved_csv(rows: int, columns: int) -> Path:
    path = new_folder() / "table.csv"
    data.frame(data.matrix(rows, columns)).write_csv(path)
    return path


@cache
def saved_parts(count: int, rows: int, columns: int) -> Path:
    """A folder of `count` Parquet files with `rows` in each."""
    folder = new_folder()
    for part in range(count):
        data.frame(data.matrix(rows, columns, seed=part)).write_parquet(folder / f"part-{part}.parquet")
    return folder
