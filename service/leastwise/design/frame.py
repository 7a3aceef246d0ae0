"""The columns that a formula uses, taken from a table, and arithmetic on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from leastwise.budget import claim
from leastwise.design.formula import Formula
from leastwise.design.recurrence import Recurrence
from leastwise.design.syntax import Node
from leastwise.design.variables import FUNCTIONS, Variable
from leastwise.errors import LeastwiseError, quote
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import LARGEST
from leastwise.tables.columns import Categories, Numbers, Table, Unit

# What a column held when the model was fitted, so that later rows are read the same way.
# A "category" column is categorical by its type although its levels are numbers.
Kind = Unit | Literal["text", "category"]
Kinds = Mapping[str, Kind]
Recurrences = Mapping[Node, Recurrence]
Indices = NDArray[np.intp]

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def unit_of(kind: Kind) -> Unit:
    """The unit in which a column of this kind is read as numbers."""
    return "number" if kind in ("text", "category") else kind


def is_factor(variable: Variable, kinds: Kinds) -> bool:
    named = variable.node.kind == "name"
    return variable.forced_factor or (named and kinds[variable.node.text] in ("text", "category"))


def numeric_inputs(formula: Formula, kinds: Kinds) -> list[str]:
    """The columns that the predictors read as numbers."""
    sources = (v.source for v in formula.variables if not (is_factor(v, kinds) and v.source.kind == "name"))
    return list(dict.fromkeys(name.text for source in sources for name in source.columns()))


def find_kinds(formula: Formula, table: Table) -> dict[str, Kind]:
    forced = {variable.source.text for variable in formula.variables if variable.forced_factor}
    return {name: _kind(table, name, name in forced) for name in (*formula.inputs, *formula.outputs)}


def _kind(table: Table, name: str, forced: bool) -> Kind:
    try:
        column = table.column(name)
    except LeastwiseError as error:
        # Numbers with a few words among them are a mistake, unless the formula says that they are categories.
        if forced and error.code == "invalid_value":
            return "text"
        raise
    if isinstance(column, Numbers):
        return column.unit
    return "category" if column.levels and not isinstance(column.levels[0], str) else "text"


@dataclass(frozen=True, slots=True)
class Frame:
    count: int
    numbers: dict[str, Floats]
    categories: dict[str, Categories]
    place: Callable[[int], str]

    @classmethod
    def read(cls, table: Table, formula: Formula, kinds: Kinds, numeric: list[str]) -> "Frame":
        """The `numeric` columns, and those of the formula's factors."""
        numbers = {name: table.numbers(name, unit_of(kinds[name])).values for name in numeric}
        factors = (v.source.text for v in formula.variables if is_factor(v, kinds) and v.source.kind == "name")
        categories = {name: table.categories(name, text=kinds[name] == "text") for name in factors}
        return cls(table.n_rows, numbers, categories, table.place)

    def gaps(self) -> dict[str, NDArray[np.bool_]]:
        """For each column that has gaps, where they are."""
        found = {name: gap for name, values in self.numbers.items() if np.count_nonzero(gap := np.isnan(values))}
        return found | {name: gap for name, c in self.categories.items() if np.count_nonzero(gap := c.codes < 0)}

    def take(self, rows: Indices) -> "Frame":
        numbers = {name: values[rows] for name, values in self.numbers.items()}
        categories = {name: replace(column, codes=column.codes[rows]) for name, column in self.categories.items()}
        return Frame(len(rows), numbers, categories, lambda row: self.place(int(rows[row])))

    def evaluate(self, node: Node, recurrences: Recurrences) -> Floats:
        """Arithmetic on complete rows."""
        if node.kind == "name":
            return self.numbers[node.text]
        claim(8 * self.count * (1 + node.depth))
        with np.errstate(all="ignore"):
            values = self.compute(node, recurrences)
        if not (fine := np.abs(values) <= LARGEST).all():
            row, names = int(fine.argmin()), list(dict.fromkeys(name.text for name in node.columns()))
            inputs = " and ".join(f"{quote(name)} is {self.numbers[name][row]:.15g}" for name in names[:3])
            detail = (
                f"{quote(node)} is not a finite number at {self.place(row)}, where {inputs}. "
                "Change the transform, or leave out such rows."
            )
            raise LeastwiseError("invalid_value", detail, columns=names)
        return values

    def compute(self, node: Node, recurrences: Recurrences) -> Floats:
        """The same, whether or not the result is finite."""
        if node.kind == "name":
            return self.numbers[node.text]
        if node.kind == "number":
            return np.array(node.value)
        claim(0, 20 * self.count)
        value = self.compute(node.args[0], recurrences)
        if node.kind == "call":
            return recurrences[node].scale(value) if node.text == "scale" else FUNCTIONS[node.text](value)
        if node.kind == "sign":
            return -value if node.text == "-" else value
        for sign, arg in zip(node.text, node.args[1:], strict=True):
            value = _OPERATORS[sign](value, self.compute(arg, recurrences))
        return value

    def factor(self, source: Node, recurrences: Recurrences) -> Categories:
        if source.kind == "name":
            return self.categories[source.text]
        values, codes = np.unique(self.evaluate(source, recurrences), return_inverse=True)
        return Categories(codes, [int(value) if value.is_integer() else value for value in values.tolist()])
