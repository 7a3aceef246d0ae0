"""Where rows come from: one table in memory, or many that are visited a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from leastwise.tables.columns import Table

Outcome = TypeVar("Outcome")


class Chunks(ABC):
    """Rows beyond memory, which may be given as a request's `data`. Every pass visits the same chunks in order."""

    @abstractmethod
    def first(self) -> Table:
        """The first chunk, which settles the columns and what each holds."""

    @abstractmethod
    def map(self, step: Callable[[Table], Outcome]) -> Iterator[Outcome]:
        """One pass: `step` of each chunk, in order. `step` can be pickled, and its outcome is small."""

    @property
    def reading(self) -> dict[str, Any] | None:
        """How text files were read."""
        return None
