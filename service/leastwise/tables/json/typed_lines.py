"""Records whose keys and types are known, read by pyarrow without making an object of every value."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from leastwise.tables.cells import EXACT_INTEGERS
from leastwise.tables.readers.columnar.arrow_columns import words_of
from leastwise.tables.readers.columnar.buffers import as_numpy

# Small enough that every core gets several. A record that is longer is left to the general decoder.
_BLOCK_BYTES = 1 << 19
_FIRST_BYTES = 64
_TYPES = {float: pa.float64(), str: pa.string(), bool: pa.bool_()}


def read_typed(lines: bytes | memoryview, types: Mapping[str, type], n_rows: int) -> dict[str, Any] | None:
    """Floats as arrays, and for each other column a function that gives its words.

    None if the general decoder might read the lines otherwise.
    """
    if not types or not _TYPES.keys() >= set(types.values()):
        return None
    is_indented = bytes(lines[:_FIRST_BYTES]).lstrip().startswith((b"{\n", b"{\r"))
    try:
        schema = pa.schema([(key, _TYPES[kind]) for key, kind in types.items()])
        table = pyarrow.json.read_json(
            pa.py_buffer(lines),
            pyarrow.json.ReadOptions(block_size=_BLOCK_BYTES),
            pyarrow.json.ParseOptions(
                explicit_schema=schema, newlines_in_values=is_indented, unexpected_field_behavior="error"
            ),
        )
    except (pa.ArrowException, UnicodeError):
        return None
    if table.num_rows != n_rows:
        return None
    columns: dict[str, Any] = {}
    for (key, kind), column in zip(types.items(), table.columns, strict=True):
        if kind is not float:
            columns[key] = partial(words_of, column)
            continue
        columns[key] = values = as_numpy(column)
        # These may be identifiers, which floats would run together.
        if np.count_nonzero(np.abs(values) >= EXACT_INTEGERS):
            return None
    return columns
