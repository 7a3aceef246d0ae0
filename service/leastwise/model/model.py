"""The fitted model."""

from leastwise.model.document import Model

__all__ = ["Model"]
