"""Arithmetic in a formula: what it may say, and its value."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from leastwise.budget import checkpoint
from leastwise.design.recurrence import Recurrence
from leastwise.design.syntax import Misreading, Node
from leastwise.errors import nearest, quote
from leastwise.solver.arrays import Floats

# What each call of scale() has learned.
Scales = Mapping[Node, Recurrence]

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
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
# What R, patsy, Stata or a spreadsheet calls ours. Python's users also write a module's name before any of them.
_OTHER_NAMES = {"ln": "log", "standardize": "scale", "zscore": "scale", "as_factor": "factor", "fabs": "abs"}
_MODULES = ("np", "numpy", "math")


def arguments(call: Node, needed: list[str], optional: list[str], usage: str) -> dict[str, Node]:
    """A call's arguments by name. The `needed` ones may come by position."""
    positional = [arg for arg in call.args if arg.kind != "keyword"]
    given = dict(zip(needed, positional, strict=False))
    given |= {arg.text: arg.args[0] for arg in call.args if arg.kind == "keyword"}
    # The first argument is the data, and `Node.columns` does not look for columns inside keywords.
    if not positional or len(given) < len(call.args) or not set(needed) <= set(given) <= {*needed, *optional}:
        raise Misreading(call.at, f"These arguments don't fit {call.text}. Write {usage}.")
    return given


def check_arithmetic(node: Node, term_calls: Collection[str]) -> None:
    """Refuse all but arithmetic on at least one column. `term_calls` are the functions that make a whole term."""
    _check(node, term_calls)
    if not node.columns():
        raise Misreading(node.at, f"{quote(node)} uses no column. Name a column here, in backticks if need be.")


def _check(node: Node, term_calls: Collection[str]) -> None:
    if node.kind == "call":
        if node.text in term_calls or node.text == "cbind":
            place = "as the whole of the left side" if node.text == "cbind" else "as a predictor by itself"
            raise Misreading(node.at, f"{node.text}() can only stand {place}.")
        if node.text != "scale" and node.text not in _FUNCTIONS:
            raise _unknown_function(node, [*_FUNCTIONS, "scale", *term_calls])
        source = arguments(node, ["x"], [], f"{node.text}(x)")["x"]
        if node.text == "scale":
            check_arithmetic(source, term_calls)
            return
    elif node.kind in ("string", "dot", "level") or (node.kind == "chain" and ":" in node.text):
        raise Misreading(node.at, f"{quote(node)} is not arithmetic. Use numbers, + - * / ^, and `names in backticks`.")
    for arg in node.args:
        _check(arg, term_calls)


def _unknown_function(call: Node, known: list[str]) -> Misreading:
    module, _, name = call.text.rpartition(".")
    name = name if module in _MODULES else call.text
    # A short name that is nearly one of ours is more often another function, as lag is beside log.
    same = (ours for ours in known if ours.casefold() == name.casefold() and len(ours) > 1)
    meant = _OTHER_NAMES.get(name.casefold()) or next(same, None) or (nearest(name, known) if len(name) > 4 else None)
    hint = f" Did you mean {meant}?" if meant else ""
    return Misreading(call.at, f"There is no function {quote(call.text)}.{hint} The functions are {', '.join(known)}.")


def scale_calls(node: Node) -> list[Node]:
    """The calls of scale() in this, inner ones first."""
    inner = [call for arg in node.args for call in scale_calls(arg)]
    return [*inner, node] if node.kind == "call" and node.text == "scale" else inner


def compute(node: Node, columns: Mapping[str, Floats], scales: Scales) -> Floats:
    """The value in each row, finite or not."""
    if node.kind == "name":
        return columns[node.text]
    if node.kind == "number":
        return np.array(node.value)
    checkpoint()
    value = compute(node.args[0], columns, scales)
    if node.kind == "call":
        return scales[node].scale(value) if node.text == "scale" else _FUNCTIONS[node.text](value)
    if node.kind == "sign":
        return -value if node.text == "-" else value
    for sign, arg in zip(node.text, node.args[1:], strict=True):
        checkpoint()
        value = _OPERATORS[sign](value, compute(arg, columns, scales))
    return value
