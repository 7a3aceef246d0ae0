"""The one rule for which work runs on the event loop. It is strict, since every other request waits for that work."""

import math

from leastwise import costs
from leastwise.model.model import Model
from leastwise.schemas.options import Options

# With these options alone, the work follows from the shapes. Any other, a new one too, sends it to a thread.
_ARRAYS = ("X", "y", "coefficients")
_PLAIN_OPTIONS = frozenset({*_ARRAYS, "feature_names", "target_names", "intercept", "model", "interval", "confidence"})


def is_tiny(request: Options) -> bool:
    """Whether the request itself shows that its work takes less time than is worth a thread."""
    given, fields = request.model_fields_set, vars(request)
    if "X" not in given or not given <= _PLAIN_OPTIONS:
        return False
    width = _model_width(fields["model"]) if "model" in given else 1
    for name in _ARRAYS:
        if name in given and fields[name].ndim == 2:
            width = max(width, fields[name].shape[1])
    return costs.is_tiny(len(fields["X"]), width)


def _model_width(model: object) -> float:
    """The most columns that a model can have, without reading its document."""
    if isinstance(model, Model):
        return len(model.design.columns) + len(model.design.target_labels)
    if not isinstance(model, dict):
        return math.inf
    characters = 0
    for part in model.values():
        if isinstance(part, str):
            characters += len(part)
        elif not isinstance(part, int):
            return math.inf
    return costs.widest_model(characters)
