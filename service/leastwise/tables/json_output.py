"""Results as strict JSON: floats round-trip, and an undefined number is null."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
import orjson

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS
_NUMBERS_AT_A_TIME = 1 << 20


def encode_json(result: Any) -> bytes:
    """Dataclasses, without their `None` fields, and dicts, lists and arrays of any layout."""
    try:
        return orjson.dumps(result, default=_plain, option=_OPTIONS)
    except orjson.JSONEncodeError:
        return orjson.dumps(_mended(result), default=_plain, option=_OPTIONS)


@cache
def _field_names(kind: type) -> list[str] | None:
    return [field.name for field in fields(kind) if not field.name.startswith("_")] if is_dataclass(kind) else None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        strided = value.ndim and value.dtype.kind in "biuf" and not value.flags.c_contiguous
        return np.ascontiguousarray(value) if strided else value.tolist()
    kind: type = type(value)
    if (names := _field_names(kind)) is not None:
        return {name: _in_pieces(item) for name in names if (item := getattr(value, name)) is not None}
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{kind.__name__} has no JSON form")


def _in_pieces(value: Any) -> Any:
    """A long array already written, since one call of orjson holds up every other request until it ends."""
    if type(value) is not np.ndarray or value.size <= _NUMBERS_AT_A_TIME:
        return value
    pieces = np.array_split(value, min(len(value), 1 + value.size // _NUMBERS_AT_A_TIME))
    return orjson.Fragment(b"[%b]" % b",".join(encode_json(piece)[1:-1] for piece in pieces))


def _mended(value: Any) -> Any:
    """`value` without the two things that callers can send and orjson can't write: huge integers, half characters."""
    if is_dataclass(value):
        value = _plain(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mended(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return orjson.Fragment(str(value)) if type(value) is int and value.bit_length() > 63 else value
