"""A Python caller's positional arguments, as the options of a request."""

from typing import Any

from leastwise.errors import LeastwiseError
from leastwise.schemas.results import FitResult
from leastwise.schemas.stored import StoredModel

Document = FitResult | StoredModel | dict[str, Any]


def plain(model: Any) -> Any:
    """A model, or a list of them, with each result replaced by its document."""
    if isinstance(model, list | tuple):
        return [plain(each) for each in model]
    return model.model if isinstance(model, FitResult | StoredModel) else model


def with_rows(X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
    """`options` with `X` and `y`. A frame keeps its columns' names, and so is never matched to a model by position.

    A string in the place of `X` is the formula, and a table that comes without `y` is `data`.
    """
    given = {name: value for name, value in options.items() if value is not None}
    rows = next((each for each in (given.get("data"), X, y) if hasattr(getattr(each, "index", None), "isin")), None)
    for name, values in (
        ("y", y),
        ("sample_weights", given.get("sample_weights")),
        ("cluster_ids", given.get("cluster_ids")),
    ):
        _check_order(rows, values, name)
    if isinstance(X, str) and "formula" not in given:
        return {"formula": X, **({"y": y} if "data" in given else {"data": y}), **given}
    if y is None and given.keys().isdisjoint(["data", "feature_names", "coefficients"]) and _is_table(X, given):
        return {"data": X, **given}
    named = {"feature_names": None if "coefficients" in given else _names(X), "target_names": _names(y)}
    found = {"X": _numbers(X), "y": _numbers(y), **named}
    return {name: value for name, value in found.items() if value is not None} | given


def with_new_rows(X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The same for an update, where a lone target is the model's whatever its series is called."""
    given = with_rows(X, y, options)
    if not hasattr(y, "columns") and options.get("target_names") is None:
        given.pop("target_names", None)
    return given


def _numbers(values: Any) -> Any:
    """pandas' numeric columns as floats. Left to NumPy, nullable or mixed ones become objects, with NA among them."""
    if not (hasattr(values, "iloc") and hasattr(values, "to_numpy")):
        return values
    dtypes = values.dtypes if values.ndim > 1 else [values.dtype]
    return values.to_numpy(float, na_value=float("nan")) if all(each.kind in "biuf" for each in dtypes) else values


def _is_table(rows: Any, given: dict[str, Any]) -> bool:
    if isinstance(rows, list):
        return bool(rows) and isinstance(rows[0], dict)
    if hasattr(rows, "column_names"):  # Arrow's table, whose `columns` are not names
        return True
    return isinstance(rows, dict) or (hasattr(rows, "columns") and ("formula" in given or _names(rows) is not None))


def _names(values: Any) -> list[str] | None:
    """The names of a frame's columns, or a series' own, unless they are only pandas' numbering."""
    names: list[Any] = list(values.columns) if hasattr(values, "columns") else [getattr(values, "name", None)]
    return names if names and all(isinstance(name, str) and name for name in names) else None


def _check_order(rows: Any, values: Any, name: str) -> None:
    left, right = getattr(rows, "index", None), getattr(values, "index", None)
    if (
        rows is values
        or hasattr(rows, "npartitions")
        or left is None
        or right is None
        or not (hasattr(left, "isin") and hasattr(right, "isin"))
    ):
        return
    if len(left) == len(right) and not left.equals(right) and left.isin(right).all():
        detail = (
            f"The rows and {name} have the same index in different orders, and they are paired by position. "
            f"Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() to pair them as they stand."
        )
        raise LeastwiseError("shape_mismatch", detail, loc=[name])
