"""The merge operation."""

from leastwise.operations.growing import merge

__all__ = ["merge"]
