"""A Python caller's options as the parts of an HTTP request: JSON, with arrays and frames beside it as Arrow."""

import io
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.schemas.arrays import Floats, refuse_infinity
from leastwise.schemas.options import Options
from leastwise.schemas.requests import check_length
from leastwise.tables.cells import Cells, Factor, Values, Words
from leastwise.tables.files import ARROW_STREAM
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table, labels

if TYPE_CHECKING:
    import polars as pl

Part = tuple[str, bytes, str]  # file name, content, media type


def pack(kind: type[Options], given: Mapping[str, Any]) -> tuple[str, dict[str, Part]]:
    """The JSON object and the files that stand for a request. What is wrong with it is raised here, unsent."""
    request = kind.parse(given)
    members: dict[str, str] = {}
    arrays: dict[str, Floats] = {}
    files: dict[str, Part] = {}
    for name in sorted(request.model_fields_set):
        value = getattr(request, name)
        if name in ("X", "y", "sample_weights") and _is_filled_array(value) and not isinstance(given.get(name), list):
            refuse_infinity(value, name)
            arrays[name] = value
        elif name == "data" and (text := _as_json(value)) is not None:
            members[name] = text
        elif name == "data":
            files["file"] = _arrow(_columns(value, Hints.of(request)))
        elif name == "cluster_ids":
            # Only which rows share a label matters, and numbers can say that whatever the labels are.
            codes = labels(value, name).codes
            members[name] = json.dumps(np.where(codes < 0, np.nan, codes).tolist())
        else:
            members[name] = json.dumps(value, default=_listed)
    if arrays:
        files["arrays"] = _arrow(_flattened(arrays))
    return "{" + ",".join(f'"{name}":{text}' for name, text in members.items()) + "}", files


def _is_filled_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size > 0


def _listed(value: Any) -> Any:
    # What is no array has no place in a valid request, and the service will say where it stands.
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _as_json(table: Any) -> str | None:
    # The standard library's encoder, because it keeps infinity apart from null.
    try:
        return json.dumps(table)
    except TypeError:
        return None


def _flattened(arrays: dict[str, Floats]) -> dict[str, Any]:
    rows = len(next(iter(arrays.values())))
    columns: dict[str, Any] = {}
    for name, array in arrays.items():
        check_length(name, len(array), rows)
        columns |= {name: array} if array.ndim == 1 else {f"{name}.{at}": each for at, each in enumerate(array.T)}
    return columns


def _columns(data: Any, hints: Hints) -> dict[str, Any]:
    table = as_table(data, hints)
    table.load(table.names)
    return {name: _series(table.cells(name), table.n_rows) for name in table.names}


def _series(cells: Cells, rows: int) -> "pl.Series":
    """The column from which the service reads the same cells."""
    import polars as pl

    match cells:
        case Values(values, "number"):
            return pl.Series(values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values)
        case Values(values, "date"):
            return pl.Series(values, nan_to_null=True).cast(pl.Int32).cast(pl.Date)
        case Values(values):
            microseconds = np.round(values * 1e6)
            # Nanoseconds reach only 292 years from 1970.
            if np.array_equal(microseconds / 1e6, values, equal_nan=True) or np.nanmax(np.abs(values)) > 9e9:
                return pl.Series(microseconds, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))
            return pl.Series(values * 1e9, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("ns"))
        case Words(codes, words, origin):
            texts = pl.Series([*words, None], dtype=pl.String)
            # Whole numbers that came as text would be read as codes, which these are not.
            integers = texts.cast(pl.Int64, strict=False)
            return (integers if origin == "numbers" and integers.null_count() == 1 else texts).gather(codes)
        case Factor(codes, levels):
            texts = _series(levels, int(codes.max(initial=-1)) + 1).cast(pl.String, strict=False)
            return texts.extend_constant(None, 1).gather(codes).cast(pl.Categorical)
    # Lists, like whatever it holds, fail only the request that uses them.
    return pl.repeat([0], rows, dtype=pl.List(pl.Int8), eager=True)


def _arrow(columns: dict[str, Any]) -> Part:
    import polars as pl

    stream = io.BytesIO()
    pl.DataFrame(columns).write_ipc_stream(stream)
    return "table.arrows", stream.getvalue(), ARROW_STREAM
