"""What each column held when a model was fitted, so that later rows are read the same way."""

from collections.abc import Mapping
from typing import Literal

from leastwise.design.formula import Formula
from leastwise.design.terms import Factor
from leastwise.errors import LeastwiseError
from leastwise.tables.columns import Numbers, Table, Unit

# A "category" column is categorical by its type although its levels are numbers.
Kind = Literal[Unit, "text", "category"]
Kinds = Mapping[str, Kind]

CATEGORICAL = ("text", "category")


def unit_of(kind: Kind) -> Unit:
    """The unit in which a column of this kind is read as numbers."""
    return "number" if kind in ("text", "category") else kind


def find_kinds(formula: Formula, table: Table) -> dict[str, Kind]:
    factors = {term.source.text for term in formula.terms if isinstance(term, Factor)}
    return {name: _kind(table, name, name in factors) for name in (*formula.inputs, *formula.outputs)}


def _kind(table: Table, name: str, is_factor: bool) -> Kind:
    try:
        column = table.column(name)
    except LeastwiseError as error:
        # Numbers with a few words among them are a mistake, unless the formula says that they are categories.
        if is_factor and error.code == "invalid_value":
            return "text"
        raise
    if isinstance(column, Numbers):
        return column.unit
    return "category" if column.levels and not isinstance(column.levels[0], str) else "text"
