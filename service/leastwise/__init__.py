"""Linear regression: exact, fast and never silently wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from leastwise.errors import LeastwiseError

if TYPE_CHECKING:
    from leastwise.api import correlation, fit, merge, predict, update

__all__ = ["LeastwiseError", "correlation", "fit", "merge", "predict", "update"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `leastwise --help` does not wait for NumPy and SciPy.
    if name not in __all__:
        raise AttributeError(f"module 'leastwise' has no attribute {name!r}")
    globals()[name] = getattr(import_module("leastwise.api"), name)
    return globals()[name]
