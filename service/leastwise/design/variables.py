"""A formula's variables: what each may say, and what it is before any data is seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastwise.design.syntax import Misreading, Node
from leastwise.errors import nearest, quote
from leastwise.solver.extended import Floats

FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "I": np.positive,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
}
_WHOLE_TERMS = ("poly", "factor", "C", "as.factor")
_TRUTH = {
    "TRUE": True,
    "True": True,
    "true": True,
    "T": True,
    "FALSE": False,
    "False": False,
    "false": False,
    "F": False,
}
HIGHEST_DEGREE = 30


@dataclass(frozen=True, slots=True)
class Variable:
    """One factor of a term: `source` is the column or arithmetic that it is made from."""

    node: Node
    source: Node
    degree: int = 0  # of a polynomial
    orthogonal: bool = False
    forced_factor: bool = False
    reference: Node | None = None

    @classmethod
    def of(cls, node: Node) -> "Variable":
        if node.kind != "call" or node.text not in _WHOLE_TERMS:
            return cls(node, arithmetic(node))
        if node.text != "poly":
            given = _arguments(node, ["x"], ["ref"], 'factor(x) or factor(x, ref="level")')
            reference = given.get("ref")
            signed = reference and reference.kind == "sign" and reference.args[0].kind == "number"
            if reference and reference.kind not in ("string", "number") and not signed:
                raise Misreading(reference.at, 'The reference level goes in quotes, as in ref="level".')
            return cls(node, arithmetic(given["x"]).bare, forced_factor=True, reference=reference)
        given = _arguments(node, ["x", "degree"], ["raw"], "poly(x, 2) or poly(x, 2, raw=TRUE)")
        degree, raw = given["degree"], given.get("raw", Node("name", "FALSE"))
        if degree.kind != "number" or not degree.text.isdigit() or not 1 <= int(degree.text) <= HIGHEST_DEGREE:
            raise Misreading(degree.at, f"The degree must be a whole number from 1 to {HIGHEST_DEGREE}.")
        if raw.kind != "name" or raw.text not in _TRUTH:
            raise Misreading(raw.at, "`raw` must be TRUE or FALSE.")
        return cls(node, arithmetic(given["x"]), int(degree.text), orthogonal=not _TRUTH[raw.text])


def _arguments(call: Node, needed: list[str], optional: list[str], usage: str) -> dict[str, Node]:
    positional = [arg for arg in call.args if arg.kind != "keyword"]
    given = dict(zip(needed, positional, strict=False)) | {a.text: a.args[0] for a in call.args if a.kind == "keyword"}
    # The first argument is the data, and `Node.columns` does not look for columns inside keywords.
    if not positional or len(given) < len(call.args) or not set(needed) <= set(given) <= {*needed, *optional}:
        raise Misreading(call.at, f"These arguments don't fit {call.text}. Write {usage}.")
    return given


def arithmetic(node: Node) -> Node:
    """Check that this is arithmetic on at least one column."""
    _check(node)
    if not node.columns():
        raise Misreading(node.at, f"{quote(node)} uses no column. Name a column here, in backticks if need be.")
    return node


def _check(node: Node) -> None:
    if node.kind == "call":
        if node.text in (*_WHOLE_TERMS, "cbind"):
            place = "as the whole of the left side" if node.text == "cbind" else "as a predictor by itself"
            raise Misreading(node.at, f"{node.text}() can only stand {place}.")
        if node.text not in (known := [*FUNCTIONS, "scale"]):
            known += _WHOLE_TERMS
            hint = f"The functions are {', '.join(known)}."
            if closest := nearest(node.text, known):
                hint = f"Did you mean {closest}? {hint}"
            raise Misreading(node.at, f"There is no function {quote(node.text)}. {hint}")
        source = _arguments(node, ["x"], [], f"{node.text}(x)")["x"]
        if node.text == "scale":
            arithmetic(source)
            return
    elif node.kind in ("string", "dot", "level") or (node.kind == "chain" and ":" in node.text):
        raise Misreading(node.at, f"{quote(node)} is not arithmetic. Use numbers, + - * / ^, and `names in backticks`.")
    for arg in node.args:
        _check(arg)


def learners(node: Node) -> list[Node]:
    """The calls in this that learn from the rows, inner ones first."""
    inner = [call for arg in node.args for call in learners(arg)]
    learns = node.kind == "call" and (node.text == "scale" or (node.text == "poly" and Variable.of(node).orthogonal))
    return [*inner, node] if learns else inner
