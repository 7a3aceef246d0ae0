"""The update operation."""

from leastwise.operations.growing import update

__all__ = ["update"]
