"""Linear regression: exact, fast and never silently wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from leastwise.errors import LeastwiseError

if TYPE_CHECKING:
    from leastwise.api import correlation, delete_model, fit, get_model, list_models, merge, predict, put_model, update
    from leastwise.client import Client
    from leastwise.notices import Notice
    from leastwise.report.results import Correlations, Fit, Groups
    from leastwise.schemas.results import FailedGroup, PredictResult
    from leastwise.schemas.stored import ModelPage, StoredModel

__all__ = [
    "Client",
    "Correlations",
    "FailedGroup",
    "Fit",
    "Groups",
    "LeastwiseError",
    "ModelPage",
    "Notice",
    "PredictResult",
    "StoredModel",
    "correlation",
    "delete_model",
    "fit",
    "get_model",
    "list_models",
    "merge",
    "predict",
    "put_model",
    "update",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `leastwise --help` does not wait for NumPy and SciPy.
        if name not in __all__:
            raise AttributeError(f"module 'leastwise' has no attribute {name!r}")
        modules = map(import_module, ["leastwise.api", "leastwise.schemas.results", "leastwise.client"])
        globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
        return globals()[name]
