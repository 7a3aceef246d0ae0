"""Logs: one JSON object a line on standard output, with nothing in it that a user sent."""

import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson


def write(level: str, message: str, fields: dict[str, Any]) -> None:
    line = {"time": datetime.now(UTC), "level": level, "message": message, "pid": os.getpid(), **fields}
    # One write, so that the lines of several workers never mix. A full disk must not fail a request.
    with suppress(OSError):
        os.write(1, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z))


def describe(error: BaseException) -> dict[str, Any]:
    """An exception's type and stack. Its message may quote a user's data, and is left out."""
    stack = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    return {"exception": type(error).__name__, "stack": stack[-20:]}


class Handler(logging.Handler):
    """Records from `logging`. Only ours and uvicorn's keep their words: a parser's warning may quote a cell."""

    def emit(self, record: logging.LogRecord) -> None:
        trusted = record.name.startswith(("leastwise", "uvicorn"))
        message = record.getMessage().strip() if trusted else "A library reported a fault"
        fields = {"logger": record.name, "source": f"{record.module}:{record.lineno}"}
        error = record.exc_info and record.exc_info[1]
        write(record.levelname.lower(), message, fields | (describe(error) if error else {}))


CONFIGURATION = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"class": f"{__name__}.Handler"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
    "loggers": {"uvicorn": {"level": "INFO"}},
}
