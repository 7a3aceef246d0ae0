"""Array fields: validated as a whole by NumPy, never number by number."""

import sys
from collections.abc import Iterator
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator, ValidationInfo, WithJsonSchema

from leastwise.errors import LeastwiseError, quote
from leastwise.schemas.options import place
from leastwise.solver.arrays import Floats


def to_array(value: Any, name: str) -> Floats:
    """A list, a list of rows or anything array-like as float64, with NaN for missing.

    Infinities pass: they are found during the pass over the rows that the operation makes anyway.
    """
    if type(value) is np.ndarray and value.dtype == np.float64 and value.ndim in (1, 2):
        return value
    if isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(np.float64), np.nan)
    listed = isinstance(value, list | tuple)
    if listed:
        _check_rectangle(value, name)
    try:
        # Through objects, because NumPy would otherwise pad every cell to the length of the longest word.
        array = np.array(value, dtype=object if listed else None, copy=None, ndmin=1)
        if array.dtype == object and all(map(_is_number, set(map(type, array.flat)))):
            array = array.astype(np.float64)
    except (ValueError, OverflowError):
        array = None
    if array is None or array.dtype.kind not in "biuf" or array.ndim > 2:
        raise _first_fault(value if listed or array is None else array.tolist(), name)
    return array.astype(np.float64, copy=False)


def _is_number(kind: type) -> bool:
    return issubclass(kind, Real | np.bool_ | None)


def _is_row(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _check_rectangle(rows: Any, name: str) -> None:
    if not (rows and _is_row(rows[0])):
        return
    width = len(rows[0])
    for index, row in enumerate(rows):
        if not _is_row(row) or len(row) != width:
            found = f"has {len(row)} values" if _is_row(row) else "is not a list"
            detail = f"{name}[{index}] {found}, but {name}[0] has {width}. Give every row one value per column."
            raise LeastwiseError("shape_mismatch", detail, loc=[name, index])


def _cells(rows: Any) -> Iterator[tuple[list[int], Any]]:
    for index, row in enumerate(rows if _is_row(rows) else ()):
        if _is_row(rows[0]):
            yield from (([index, column], cell) for column, cell in enumerate(row))
        else:
            yield [index], row


def _describe_fault(cell: Any) -> str | None:
    if isinstance(cell, str):
        return f"the text {quote(cell)}"
    if isinstance(cell, int) and abs(cell) > sys.float_info.max:
        return "too large"
    return None if _is_number(type(cell)) else f"a {type(cell).__name__}"


def _first_fault(rows: Any, name: str) -> LeastwiseError:
    for indices, cell in _cells(rows):
        if found := _describe_fault(cell):
            where = place(name, indices)
            detail = f"{where} is {found}, where a number belongs. Send a number, or null for a missing value."
            return LeastwiseError("invalid_value", detail, loc=[name, *indices])
    return LeastwiseError("invalid_value", f"{name} must be a list of numbers, or a list of such rows.", loc=[name])


def refuse_infinity(array: Floats, name: str) -> None:
    if (infinite := np.isinf(array)).any():
        indices = [int(step) for step in np.unravel_index(infinite.argmax(), array.shape)]
        detail = f"{place(name, indices)} is infinite. Send a finite number, or null for a missing value."
        raise LeastwiseError("invalid_value", detail, loc=[name, *indices])


def _validate(value: Any, info: ValidationInfo) -> Floats:
    return to_array(value, info.field_name or "")


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


_NUMBER = {"type": ["number", "null"]}
_VECTOR = _list_of(_NUMBER)
_MATRIX = _list_of(_VECTOR)
_Array = Annotated[Floats, PlainValidator(_validate)]
_Result = Annotated[Floats, PlainValidator(lambda value: np.array(value, dtype=np.float64))]

InputArray = Annotated[_Array, WithJsonSchema({"anyOf": [_MATRIX, _VECTOR]})]

# In results NaN stands for null. The "ByTarget" kinds gain a last axis when a fit has several targets.
Vector = Annotated[_Result, WithJsonSchema(_VECTOR)]
Matrix = Annotated[_Result, WithJsonSchema(_MATRIX)]
Counts = Annotated[NDArray[np.int64], PlainValidator(np.array), WithJsonSchema(_list_of(_list_of({"type": "integer"})))]
Scalar = Annotated[float, PlainValidator(lambda value: np.nan if value is None else value), WithJsonSchema(_NUMBER)]
ScalarByTarget = Annotated[
    float | Floats,
    PlainValidator(lambda value: np.array(value, dtype=np.float64)[()]),
    WithJsonSchema({"anyOf": [_NUMBER, _VECTOR]}),
]
VectorByTarget = Annotated[_Result, WithJsonSchema({"anyOf": [_VECTOR, _MATRIX]})]
MatrixByTarget = Annotated[_Result, WithJsonSchema({"anyOf": [_MATRIX, _list_of(_MATRIX)]})]
