"""JSON arrays of numbers straight to NumPy.

An array is parsed in pieces that fit the processor's cache. So one small parser per thread serves every request, no
memory is touched but the result's, and other threads get their turn between pieces. Whatever is unusual is declined,
and left to the general decoder.
"""

import mmap
import re
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from leastwise import budget, costs
from leastwise.limits import enforce

try:
    import simdjson
except ImportError:  # It has no wheels for the newest Pythons.
    simdjson = None  # type: ignore[assignment]

Floats = NDArray[np.float64]
Body = bytes | bytearray | mmap.mmap

PIECE_BYTES = 250_000
_LONGEST_PIECE = 1 << 21
# From this length of a row, asking each for its size is cheaper than a pass over the bytes.
_LONG_ROW = 100
_NUMBER_BYTES = b"0123456789+-.eE \t\r\n"
_FIRST_ROW = re.compile(rb"\[[ \t\r\n]*\[")
# A number that stands in for a missing one, since simdjson fills a buffer with numbers only. The spaces around a
# replacement keep it from joining a neighbour, as in `1null`.
_GAP = 7e300
_GAP_WORDS = (b"null", b"NaN")
_TRUTH_WORDS = {b"true": b" 1 ", b"false": b" 0 "}

_local = threading.local()


def read_array(body: Body, start: int, stop: int) -> Floats | None:
    """The list of numbers, or of equal rows of them, in `body[start:stop]`, which holds no quotation mark."""
    width = None
    if _FIRST_ROW.match(body, start):
        width = body[start : body.find(b"]", start, stop)].count(b",") + 1
        enforce("max_columns", width, "A row has {} values", "Send one list for each row, not for each column")
    try:
        if stop - start <= PIECE_BYTES:
            values = _numbers(bytes(body[start:stop]), width)
        else:
            values = _gathered(_pieces(body, start, stop, width), width, stop - start)
    except _DeclinedError:
        return None
    return values if width is None else values.reshape(-1, width)


class _DeclinedError(Exception):
    pass


def _pieces(body: Body, start: int, stop: int, width: int | None) -> Iterator[bytes]:
    """The array as shorter arrays, cut at commas between its items."""
    view, start, stop = memoryview(body), start + 1, stop - 1
    while start <= stop:
        cut = start + PIECE_BYTES
        if width is not None:
            cut = body.find(b"]", cut, stop)
        if cut < 0 or (cut := body.find(b",", cut, stop)) < 0:
            cut = stop
        if cut - start > _LONGEST_PIECE:
            raise _DeclinedError
        yield b"".join((b"[", view[start:cut], b"]"))
        start = cut + 1


def _gathered(pieces: Iterator[bytes], width: int | None, length: int) -> Floats:
    values, count, done = np.empty(0), 0, 0
    for piece in pieces:
        budget.checkpoint()
        part = _numbers(piece, width)
        count, done = count + len(part), done + len(piece)
        enforce("max_cells", count, "An array has at least {} values", "Send it in batches")
        if count > len(values):
            # The rest is likely to be as dense as what has been read. A little more saves a second copy.
            expected = count + int(1.05 * count / done * max(length - done, 0))
            budget.reserve(costs.decoding_json_numbers(length, expected))
            kept, values = values[: count - len(part)], np.empty(expected)
            values[: len(kept)] = kept
        values[count - len(part) : count] = part
    return values[:count]


def _numbers(piece: bytes, width: int | None) -> Floats:
    gaps = 0
    if b"n" in piece or b"N" in piece:
        for word in _GAP_WORDS:
            if word[:1] in piece:
                parts = piece.split(word)
                piece, gaps = b" 7e300 ".join(parts), gaps + len(parts) - 1
    for word, number in _TRUTH_WORDS.items():
        if word[:1] in piece:
            piece = piece.replace(word, number)
    try:
        items, values = _parsed(piece)
        if not (len(values) and _has_shape(piece, items, len(values), width)):
            raise _DeclinedError
    except (ValueError, TypeError, RuntimeError):
        # The traceback may keep the parser's document alive, and such a parser can't be used again.
        _local.parser = None
        raise _DeclinedError from None
    if gaps:
        missing = values == _GAP
        if np.count_nonzero(missing) != gaps:
            raise _DeclinedError
        values[missing] = np.nan
    return values


def _parsed(piece: bytes) -> tuple[Any, Floats]:
    """The items of an array, and all the numbers in it, whatever its shape."""
    if simdjson is None:
        items = orjson.loads(piece)
        return items, np.array(items, dtype=np.float64).ravel()
    if getattr(_local, "parser", None) is None:
        _local.parser = simdjson.Parser()
    items = _local.parser.parse(piece)
    return items, np.frombuffer(items.as_buffer(of_type="d"))


def _has_shape(piece: bytes, items: Any, count: int, width: int | None) -> bool:
    if width is None:
        return piece.find(b"[", 1) < 0
    rows = len(items)
    if count != rows * width:
        return False
    if len(piece) > _LONG_ROW * rows:
        brackets = np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("["))
        return bool(brackets == rows + 1) and set(map(len, items)) == {width}
    row = b"[" + b"," * (width - 1) + b"]"
    return piece.translate(None, _NUMBER_BYTES) == b"[" + (row + b",") * (rows - 1) + row + b"]"
