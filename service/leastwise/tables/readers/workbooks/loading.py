"""Running the loader: in this process for a caller's own file, and apart where limits guard the service."""

import marshal
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import python_calamine

from leastwise import budget, costs
from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, applies, enforce, settings
from leastwise.tables.readers.archive import opened
from leastwise.tables.readers.reader import damaged
from leastwise.tables.readers.workbooks import loader

NAME = "a workbook"
_REMEDY = "Clear any cells that lie far from the table, or send it as CSV or Parquet"
_INTERPRETER_BYTES = 32 * MIB
# A first guess, which ordinary sheets stay within: cells take a few times their XML, and more times their XLS.
_BYTES_A_STORED_BYTE = 8
# What may come on top, in turn. To fill all of the limit would take a bomb several seconds.
_SHARES_OF_LIMIT = (0, 1 / 32, 1 / 4)
_SECONDS_BETWEEN_CHECKS = 0.1


def load(content: bytes, only: str | None) -> Iterator[Any]:
    """What `loader.messages` gives."""
    if not applies("max_expanded_bytes"):
        yield from _here(content, only)
        return
    size = len(content)
    if content.startswith(b"PK"):
        size = sum(member.file_size for member in opened(content).infolist())
    _limit(size)
    output = _within_limit(content, only, size)
    _limit(len(output))
    view = memoryview(output)
    while view:
        budget.checkpoint()
        end = 8 + int.from_bytes(view[:8])
        yield marshal.loads(view[8:end])
        view = view[end:]


def _within_limit(content: bytes, only: str | None, size: int) -> bytes:
    """Memory is reserved for what the loader is allowed, so it begins with little and is given more if it runs out."""
    limit = settings().max_expanded_bytes
    for share in _SHARES_OF_LIMIT:
        allowance = min(_BYTES_A_STORED_BYTE * size + int(share * limit), limit)
        output = _apart(content, only, allowance + _INTERPRETER_BYTES + 2 * len(content), size)
        if output is not None:
            return output
        if allowance == limit:
            break
    detail = (
        f"The workbook expands to over {allowance:,} bytes, which is the limit for one of its size. {_REMEDY}, or "
        "raise LEASTWISE_MAX_EXPANDED_BYTES."
    )
    raise LeastwiseError("too_large", detail)


def _limit(size: int) -> None:
    enforce("max_expanded_bytes", size, "The workbook expands to {} bytes", _REMEDY)


def _here(content: bytes, only: str | None) -> Iterator[Any]:
    try:
        yield from loader.messages(content, only)
    except BaseException as error:
        if loader.is_too_large(error):
            raise LeastwiseError("too_large", f"A sheet spans too many cells. {_REMEDY}.") from error
        # A panic in Rust arrives as a BaseException of a class that can't be imported.
        if type(error).__name__ == "PanicException":
            raise damaged(NAME) from error
        raise


def _apart(content: bytes, only: str | None, allowance: int, size: int) -> bytes | None:
    """The loader's output, or None if it needs more memory."""
    budget.reserve(costs.loading_workbook(allowance, size))
    sheet = [] if only is None else [only[:1000].encode(errors="replace").hex()]
    # Without the site packages and the script's own folder, Python starts in a few milliseconds.
    command = [sys.executable, "-S", "-P", loader.__file__, str(allowance), *sheet]
    inherited = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    environment = inherited | {"PYTHONPATH": str(Path(python_calamine.__file__).parent.parent)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as process:
        outputs: list[bytes] = []
        talker = threading.Thread(target=_exchange, args=(process, content, outputs))
        talker.start()
        try:
            while talker.is_alive():
                talker.join(_SECONDS_BETWEEN_CHECKS)
                budget.checkpoint()
            status = process.wait()
        finally:
            process.kill()
            talker.join()
    # Rust aborts when it is refused memory.
    if status in (loader.OUT_OF_MEMORY, -signal.SIGABRT):
        return None
    if status:
        raise damaged(NAME)
    return outputs[0]


def _exchange(process: "subprocess.Popen[bytes]", content: bytes, outputs: list[bytes]) -> None:
    assert process.stdin is not None
    assert process.stdout is not None
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(content)
    outputs.append(process.stdout.read())
