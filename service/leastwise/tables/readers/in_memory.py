"""Tables that are Python objects: the four shapes that JSON brings, dicts of arrays, and data frames."""

import sys
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from leastwise import budget, costs
from leastwise.errors import LeastwiseError, quote
from leastwise.limits import enforce
from leastwise.tables.cells import WORDS_AT_A_TIME, Cells, Words
from leastwise.tables.conventions import marks
from leastwise.tables.hints import Hints
from leastwise.tables.json.record_lists import Records
from leastwise.tables.readers import frames
from leastwise.tables.readers.objects import from_array, from_list
from leastwise.tables.readers.reader import TypedReader

_SPLIT_KEYS = frozenset({"index", "columns", "data"})


def read_object(data: Any, hints: Hints) -> TypedReader:
    if isinstance(data, Mapping):
        return _of_mapping(data, hints)
    if isinstance(data, list | tuple | Records):
        records = data if isinstance(data, Records) else Records.of(data)
        return columns_reader(records.keys, records.n_rows, records.column_or_words, hints)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return columns_reader(data.dtype.names, len(data), data.__getitem__, hints)
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        return _by_position(list(data.columns), len(data), frames.pandas_columns(data), hints)
    if polars is not None and isinstance(data, polars.DataFrame):
        return _by_position(data.columns, data.height, data.to_series, hints)
    if polars is not None and isinstance(data, polars.LazyFrame):
        return frames.lazy_frame_reader(data)
    if hasattr(data, "__arrow_c_stream__"):
        return frames.arrow_stream_reader(data)
    detail = '`data` must be a table, such as {"x": [1, 2], "y": [3, 4]} or a list of records. Send a matrix as `X`.'
    raise LeastwiseError("invalid_request", detail, loc=["data"])


def columns_reader(keys: Sequence[Any], n_rows: int, fetch: Callable[[Any], Any], hints: Hints) -> TypedReader:
    """`fetch` gives the list, array or series that a key stands for."""
    return _by_position(keys, n_rows, lambda position: fetch(keys[position]), hints)


def _by_position(keys: Sequence[Any], n_rows: int, fetch: Callable[[int], Any], hints: Hints) -> TypedReader:
    enforce("max_cells", n_rows * len(keys), "The table has {} cells", "Send it in batches")
    missing = marks.missing_marks(hints.na_values, marks.AMONG_NUMBERS)

    def read(positions: Sequence[int]) -> list[Cells]:
        if n_rows > WORDS_AT_A_TIME:
            budget.reserve(costs.converting_columns(n_rows, len(positions)))
        return [_cells_of(fetch(position), missing) for position in positions]

    return TypedReader([str(key) for key in keys], n_rows, read)


def _cells_of(column: Any, missing: frozenset[str]) -> Cells:
    if isinstance(column, np.ndarray):
        return from_array(column)
    if isinstance(column, Words):
        return column
    budget.checkpoint()
    if isinstance(column, Sequence):
        return from_list(column, missing)
    return frames.series_cells(column)


def is_column(value: Any) -> bool:
    kind = type(value)
    if kind is list:
        return True
    return hasattr(kind, "__len__") and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0


def _of_mapping(data: Mapping[Any, Any], hints: Hints) -> TypedReader:
    if _is_split(data):
        return _of_split(data["columns"], data["data"], hints)
    if data and all(isinstance(column, Mapping) for column in data.values()):
        return _of_indexed(data, hints)
    # R's jsonlite sends a list of one item as the item.
    columns = frames.aligned({key: column if is_column(column) else [column] for key, column in data.items()})
    first = next(iter(columns), None)
    n_rows = len(columns[first]) if columns else 0
    for key, column in columns.items():
        if len(column) != n_rows:
            detail = (
                f"Column {quote(key)} has {len(column):,} values but {quote(first)} has {n_rows:,}. "
                "Send one value for each row, with null for a missing one."
            )
            raise LeastwiseError("shape_mismatch", detail, loc=["data", str(key)], columns=[str(key)])
    return columns_reader(list(columns), n_rows, columns.__getitem__, hints)


def _is_split(data: Mapping[Any, Any]) -> bool:
    if not ("columns" in data and "data" in data and data.keys() <= _SPLIT_KEYS):
        return False
    names, rows = data["columns"], data["data"]
    return is_column(names) and isinstance(rows, list | tuple | np.ndarray) and (not len(rows) or is_column(rows[0]))


def _of_split(names: Sequence[Any], rows: Any, hints: Hints) -> TypedReader:
    is_matrix = isinstance(rows, np.ndarray) and rows.ndim == 2
    for index, row in enumerate(rows[:1] if is_matrix else rows):
        if not is_column(row) or len(row) != len(names):
            found = f"has {len(row):,} values" if is_column(row) else "is not a list"
            detail = f"Row {index:,} {found}, but `columns` has {len(names):,} names. Send one value for each column."
            raise LeastwiseError("shape_mismatch", detail, loc=["data", "data", index])

    def fetch(position: int) -> Any:
        return rows[:, position] if is_matrix else list(map(itemgetter(position), rows))

    return _by_position(names, len(rows), fetch, hints)


def _of_indexed(data: Mapping[Any, Mapping[Any, Any]], hints: Hints) -> TypedReader:
    """pandas' default shape. Cells meet by their index, in the order in which it first appears."""
    index: dict[Any, Any] = {}
    for column in data.values():
        index.update(column)
    return columns_reader(list(data), len(index), lambda key: list(map(data[key].get, index)), hints)
