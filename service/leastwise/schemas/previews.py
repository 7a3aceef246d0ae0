"""The request and the result of a look at a table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from leastwise.schemas.options import refusal
from leastwise.schemas.requests import DataRequest
from leastwise.schemas.results import Problem
from leastwise.tables.columns import Level

MOST_LEVELS_LISTED = 20


class TableRequest(DataRequest):
    """A request that brings a table or a file."""

    # A class variable takes an inherited option out of the request, and out of OpenAPI.
    X: ClassVar[None] = None  # type: ignore[misc]
    feature_names: ClassVar[None] = None  # type: ignore[misc]

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        if given.get("data") is None:
            raise refusal("data", "This route needs named columns. Send a table `data`, or a file.")
        return super().parse(given)


@dataclass(frozen=True, kw_only=True)
class Column:
    """`in_formula` is the name as a formula spells it. A column that can't be read has only an `error` besides."""

    name: str
    in_formula: str
    kind: Literal["number", "date", "timestamp", "category", "unusable"]
    n_missing: int | None = None
    n_distinct: int | None = None
    low: float | str | None = None
    high: float | str | None = None
    levels: list[Level] | None = None
    error: Problem | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnsResult:
    """A table's columns, as a fit would read them."""

    n_rows: int
    columns: list[Column]
    reading: dict[str, Any] | None = None
