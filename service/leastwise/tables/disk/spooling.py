"""Getting at a file's bytes, through a temporary copy where they can't be read in place."""

import atexit
import io
import mmap
import shutil
import tempfile
from pathlib import Path
from typing import IO

from leastwise.errors import LeastwiseError

_HEAD_BYTES = 1 << 16


def head_of(location: Path) -> bytes:
    with location.open("rb") as file:
        return file.read(_HEAD_BYTES)


def mapped(location: Path) -> mmap.mmap | bytes:
    """Only the pages that are looked at take memory, and only until the map is let go."""
    with location.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if location.stat().st_size else b""


def spooled(stream: IO[bytes] | io.BufferedIOBase) -> Path:
    with _temporary() as file:
        shutil.copyfileobj(stream, file)
    return Path(file.name)


def as_utf8_file(location: Path, encoding: str) -> Path:
    """A copy in UTF-8, with every line ended by a newline."""
    try:
        with location.open(encoding=encoding) as text, io.TextIOWrapper(_temporary(), "utf-8", newline="\n") as file:
            shutil.copyfileobj(text, file)
            return Path(file.name)
    except UnicodeError:
        detail = f"It is not {encoding} text. Set `encoding`, or save it as UTF-8."
        raise LeastwiseError("invalid_file", detail, loc=["encoding"]) from None


def _temporary() -> IO[bytes]:
    file = tempfile.NamedTemporaryFile(prefix="leastwise-", delete=False)  # noqa: SIM115
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file
