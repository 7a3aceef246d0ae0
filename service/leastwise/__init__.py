"""Linear regression: exact, fast and never silently wrong.

Each call takes the options of its route as keywords. A `model` is a fit, its document, or a stored "name" or
"name@version". Models are stored at LEASTWISE_DATABASE_URL, where a service without keys finds them too.

>>> import leastwise
>>> leastwise.fit([1, 2, 3, 4], [3, 5, 7, 10]).coefficients
array([0.5, 2.3])
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

# Everything is loaded on first use, so that `leastwise --help` does not wait for NumPy. Editors read `__init__.pyi`.
_CLASSES = {
    "Client": "client",
    "Correlations": "report.results",
    "FailedGroup": "schemas.results",
    "Fit": "report.results",
    "Groups": "report.results",
    "LeastwiseError": "errors",
    "ModelPage": "schemas.stored",
    "Notice": "notices",
    "PredictResult": "schemas.results",
    "StoredModel": "schemas.stored",
}


def _calls() -> list[str]:
    return [operation.name for operation in import_module("leastwise.catalog").PUBLIC]


def _is_submodule(name: str) -> bool:
    """`from leastwise import budget` asks `__getattr__` first, and must not load the table of operations."""
    return name.isidentifier() and find_spec(f"leastwise.{name}") is not None


def __dir__() -> list[str]:
    return [*_CLASSES, *_calls()]


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name in _CLASSES:
        owner = import_module(f"leastwise.{_CLASSES[name]}")
    elif not _is_submodule(name) and name in _calls():
        owner = import_module("leastwise.api").InProcess()
    else:
        raise AttributeError(f"module 'leastwise' has no attribute {name!r}")
    globals()[name] = getattr(owner, name)
    return globals()[name]
