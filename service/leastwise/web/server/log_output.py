"""The server's log: one JSON object a line on standard output, written by a thread so that no request waits for it."""

import logging
import os
import select
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from leastwise.web import logs

MOST_WAITING_LINES = 10_000

_STDOUT = 1
# A pipe never mixes a write of up to this size with another worker's.
_ATOMIC_BYTES = getattr(select, "PIPE_BUF", 512)
# Lines gather for this long, since a thread that woke for each would slow every request.
_GATHER_SECONDS = 0.01
_EXIT_SECONDS = 2


class JsonLines(logging.Handler):
    """While the reader stalls, lines wait. Past `MOST_WAITING_LINES` they are dropped, and a later line counts them."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[bytes] = deque()
        self._dropped = 0
        self._has_lines = threading.Event()
        self._closed = False
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._lines) >= MOST_WAITING_LINES:
            self._dropped += 1
            return
        if self._dropped:
            self._lines.append(_line("warning", "The log's reader fell behind", {"dropped_lines": self._dropped}))
            self._dropped = 0
        self._lines.append(_format(record))
        self._has_lines.set()

    def close(self) -> None:
        """`logging` calls this at exit. A reader that has stalled delays the exit, but does not prevent it."""
        if not self._closed:
            self._closed = True
            self._has_lines.set()
            self._writer.join(_EXIT_SECONDS)
        super().close()

    def _keep_writing(self) -> None:
        is_last_round = False
        while not is_last_round:
            self._has_lines.wait()
            time.sleep(_GATHER_SECONDS)
            self._has_lines.clear()
            is_last_round = self._closed
            while self._lines:
                _write(self._next_lines())

    def _next_lines(self) -> bytes:
        text = self._lines.popleft()
        while self._lines and len(text) + len(self._lines[0]) <= _ATOMIC_BYTES:
            text += self._lines.popleft()
        return text


def _write(text: bytes) -> None:
    # A full disk or a closed pipe loses the lines, and no more.
    with suppress(OSError):
        while text:
            written = os.write(_STDOUT, text)
            text = text[written:]


def _format(record: logging.LogRecord) -> bytes:
    level = record.levelname.lower()
    if record.name == logs.REQUESTS.name:
        return _line(level, vars(record)["event"], vars(record)["fields"])
    # Only our records and uvicorn's keep their words: a parser's warning may quote a cell.
    is_trusted = record.name.startswith(("leastwise", "uvicorn"))
    message = record.getMessage().strip() if is_trusted else "A library reported a fault"
    fields = {"logger": record.name, "source": f"{record.module}:{record.lineno}"}
    if record.exc_info and (error := record.exc_info[1]):
        fields |= logs.describe(error)
    return _line(level, message, fields)


def _line(level: str, message: str, fields: dict[str, Any]) -> bytes:
    line = {"time": datetime.now(UTC), "level": level, "message": message, "pid": os.getpid(), **fields}
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)


# For `logging.config.dictConfig`, which uvicorn calls in every process.
CONFIGURATION = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"class": f"{__name__}.JsonLines"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
    "loggers": {"leastwise": {"level": "INFO"}, "uvicorn": {"level": "INFO"}},
}
