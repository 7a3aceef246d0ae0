"""A design as plain data, for the model document. Reading it back checks it as a new formula would be checked."""

from typing import Any, get_args

from leastwise.design.formula import Formula
from leastwise.design.frame import is_factor
from leastwise.design.layout import Centre, Design
from leastwise.design.recurrence import Recurrence
from leastwise.design.syntax import Kind, Node, branch
from leastwise.design.variables import Variable, arithmetic
from leastwise.limits import enforce

_ARGUMENTS = {"number": 0, "string": 0, "brackets": 1, "keyword": 1, "sign": 1}


def design_to_data(design: Design) -> dict[str, Any]:
    formula, recurrences = design.formula, [design.recurrences[call] for call in design.formula.learners]
    data = {
        "targets": [_node_to_data(target) for target in formula.targets],
        "variables": [_node_to_data(variable.node) for variable in formula.variables],
        "terms": formula.terms,
        "intercept": formula.intercept,
        "stacked": formula.stacked,
        "ones": formula.ones,
        "kinds": {name: kind for name, kind in design.kinds.items() if kind != "number"},
        "levels": list(design.levels.items()),
        "centres": [[place, centre.value, centre.reach] for place, centre in design.centres.items()],
        "recurrences": [[r.count, r.origin, r.unit, r.alphas, r.betas] for r in recurrences],
    }
    return {key: value for key, value in data.items() if value}


def _node_to_data(node: Node) -> Any:
    return node.text if node.kind == "name" else [node.kind, node.text, *map(_node_to_data, node.args)]


def design_from_data(data: dict[str, Any]) -> Design:
    """Raises ValueError, TypeError, LookupError or Misreading if the data is no design."""
    enforce("max_formula_terms", len(data.get("terms", ())), "The model has {} terms", "Use a smaller model")
    variables = tuple(Variable.of(_node_from_data(item)) for item in data.get("variables", ()))
    terms = tuple(tuple(sorted({int(place) for place in term})) for term in data.get("terms", ()))
    targets = tuple(arithmetic(_node_from_data(item)) for item in data["targets"])
    ones = None if data.get("ones") is None else str(data["ones"])
    formula = Formula(targets, variables, terms, bool(data.get("intercept")), bool(data.get("stacked")), ones)
    kinds = {name: dict(data.get("kinds", {})).get(name, "number") for name in (*formula.inputs, *formula.outputs)}
    levels = {int(place): tuple(values) for place, values in data.get("levels", ())}
    centres = {int(place): Centre(float(value), float(reach)) for place, value, reach in data.get("centres", ())}
    learned = [
        Recurrence(float(count), float(origin), float(unit), tuple(map(float, alphas)), tuple(map(float, betas)))
        for count, origin, unit, alphas, betas in data.get("recurrences", ())
    ]
    require(all(levels.values()))
    design = Design(formula, kinds, dict(zip(formula.learners, learned, strict=True)), levels, centres)
    require(len(targets) == 1 or (targets and formula.stacked))
    require(all(terms) and len(set(terms)) == len(terms) and set().union(*terms) == set(range(len(variables))))
    require(set(kinds.values()) <= {"number", "date", "timestamp", "text", "category"})
    require(set(levels) == {place for place, variable in enumerate(variables) if is_factor(variable, kinds)})
    require(all(list(values) == sorted(set(values)) and None not in values for values in levels.values()))
    require(set(centres) == {place for term in design.centred_terms for place in design.shiftable(term)})
    for call, recurrence in design.recurrences.items():
        degree = Variable.of(call).degree or 1
        require(len(recurrence.alphas) == len(recurrence.betas) == degree + 1)
        require(min(recurrence.count - 1, recurrence.unit, *recurrence.betas) > 0)
    require(design.coefficients)
    return design


def _node_from_data(data: Any) -> Node:
    if isinstance(data, str):
        return Node("name", data)
    kind, text, *args = data
    require(kind in get_args(Kind) and kind != "name" and isinstance(text, str))
    require(len(args) == (len(text) + 1 if kind == "chain" else _ARGUMENTS.get(kind, len(args))))
    require(kind != "chain" or set(text) <= set("+-*/^"))
    require(kind != "number" or Node("number", text).value >= 0)
    require(kind != "brackets" or not text)
    return branch(kind, text, [_node_from_data(arg) for arg in args])


def require(condition: object) -> None:
    if not condition:
        raise ValueError("inconsistent model")
