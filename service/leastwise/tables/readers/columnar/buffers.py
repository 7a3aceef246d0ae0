"""Arrays between Arrow and NumPy, by their buffers.

pyarrow's own conversions first import pandas if it is installed, which takes longer than most fits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leastwise.tables.cells import concatenated


def as_numpy(column: Any) -> NDArray[Any]:
    """A chunked array of numbers or truth values, with NaN for its gaps. A single chunk without any is not copied."""
    parts = [
        np.where(validity(chunk), stored_values(chunk), np.float64("nan")) if chunk.null_count else stored_values(chunk)
        for chunk in column.chunks
        if len(chunk)
    ]
    if not parts:
        return np.empty(0, dtype=np.uint8)
    return np.require(concatenated(parts), requirements="A")


def stored_values(array: Any) -> NDArray[Any]:
    kind = array.type
    if pa.types.is_boolean(kind):
        return _bits(array, 1)
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    return buffer_values(array, f"{letter}{kind.bit_width // 8}")


def buffer_values(array: Any, dtype: Any, per_row: int = 1) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    offset = array.offset * per_row * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array) * per_row, offset)


def validity(array: Any) -> NDArray[np.bool_]:
    return _bits(array, 0).view(bool)


def _bits(array: Any, buffer: int) -> NDArray[np.uint8]:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=first)
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:]


def arrow_numbers(values: NDArray[Any], missing: NDArray[np.bool_] | None = None, kind: Any = None) -> Any:
    """A NumPy array as one of Arrow's, of its own type or of a `kind` that is stored alike."""
    bitmap = None
    if missing is not None and missing.any():
        bitmap = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind or pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(data)])


def arrow_strings(texts: Sequence[str]) -> Any:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )
