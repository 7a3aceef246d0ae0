"""For each failed check, the changes to the request that are worth trying. Each one suits the rows at hand."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leastwise.design.formula import Formula
from leastwise.design.syntax import Node
from leastwise.design.variables import Variable
from leastwise.operations.plot.fitted_rows import FittedRows
from leastwise.schemas.plots import PlotRequest, Remedy
from leastwise.solver.extended import Floats
from leastwise.solver.solution import solve_rows
from leastwise.solver.summarise import Rows

_MOST_OFFERED = 2
_HIGHEST_DEGREE = 5
# Rows are left out by a list of weights, which has to fit on a command line.
_MOST_WEIGHTS = 20_000


def for_curvature(rows: FittedRows) -> Iterator[Remedy]:
    formula = rows.design.formula
    spare = len(rows.places) - len(rows.design.coefficients) - len(formula.terms)
    gains = {place: gain for place in _bendable(rows) if spare > 0 and (gain := _gain(rows, place))}
    for rank, place in enumerate(sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_OFFERED]):
        variable = formula.variables[place]
        source, degree = variable.source, Node("number", str(_next_degree(variable)))
        label = f"Let {source.label} curve{' more' * (variable.degree > 1)}"
        yield _refit(label, _with_variables(formula, {place: Node("call", "poly", (source, degree))}))
        if rank == 0 and (flatter := _flattened(rows, variable.node)):
            yield _refit(f"Use {flatter}", _with_variables(formula, {place: flatter}))
    yield from _flattened_target(rows)


def _bendable(rows: FittedRows) -> Iterator[int]:
    """The numeric variables that share no column with another, so that a higher power is sure to be new."""
    variables = rows.design.formula.variables
    uses = Counter(name for variable in variables for name in set(variable.source.columns()))
    for place, variable in enumerate(variables):
        alone = all(uses[name] == 1 for name in variable.source.columns())
        if alone and place not in rows.design.levels and variable.degree < _HIGHEST_DEGREE:
            yield place


def _next_degree(variable: Variable) -> int:
    return max(variable.degree, 1) + 1


def _gain(rows: FittedRows, place: int) -> float:
    """How much of the residuals a variable's next power explains: nothing, if it has too few values to bend."""
    variable = rows.design.formula.variables[place]
    x = rows.frame.evaluate(variable.source, rows.design.recurrences)
    if not (span := np.ptp(x)):
        return 0
    powers = np.vander((x - x.min()) / span - 0.5, _next_degree(variable) + 1, increasing=True)[:, 1:]
    solution = solve_rows(Rows.of(powers, rows.residuals[:, None]))
    return 0 if solution.dependent.any() else abs(solution.effects[-1].item())


def for_unequal_spread(rows: FittedRows) -> Iterator[Remedy]:
    yield Remedy("Use robust standard errors", {"covariance_type": "HC3"})
    yield from _flattened_target(rows)


def for_serial_errors(rows: FittedRows, request: PlotRequest) -> Iterator[Remedy]:
    if request.weights_kind != "frequency":
        # Newey and West's (1994) rule of thumb.
        lags = int(4 * (len(rows.places) / 100) ** (2 / 9))
        yield Remedy("Allow for the order of the rows", {"covariance_type": "HAC", "lags": lags})


def for_skew(rows: FittedRows) -> Iterator[Remedy]:
    # A logarithm pulls in a long upper tail, and makes a long lower one worse.
    if np.nansum(rows.studentized**3) > 0:
        yield from _flattened_target(rows)


def for_overlap(rows: FittedRows, vif: Floats) -> Iterator[Remedy]:
    design, formula = rows.design, rows.design.formula
    multiplied = {place for term in formula.terms if len(term) > 1 for place in term}
    centred = {}
    for place, variable in enumerate(formula.variables):
        if variable.degree > 1 and not variable.orthogonal:
            centred[place] = Node("call", "poly", (variable.source, Node("number", str(variable.degree))))
        elif place in multiplied and variable.node.kind == "name" and place not in design.levels:
            centred[place] = Node("call", "scale", (variable.node,))
    if centred:
        yield _refit("Centre the predictors that are multiplied", _with_variables(formula, centred))
    worst = dict.fromkeys(design.term_of[np.argsort(-vif)[:_MOST_OFFERED]].tolist())
    for index in worst:
        others = formula.terms[:index] + formula.terms[index + 1 :]
        # A term stays for as long as an interaction builds on it.
        if index >= 0 and others and not any(set(formula.terms[index]) < set(term) for term in others):
            yield _refit(f"Remove {formula.term_labels[index]}", replace(formula, terms=others))


def for_influence(rows: FittedRows, request: PlotRequest) -> Iterator[Remedy]:
    count, given = np.count_nonzero(rows.influential), request.sample_weights
    if isinstance(given, str) or rows.n_given > _MOST_WEIGHTS:
        return
    if len(rows.places) - count > len(rows.design.coefficients):
        weights = np.ones(rows.n_given) if given is None else given.copy()
        weights[rows.places[rows.influential]] = 0
        yield Remedy("Fit without that row" if count == 1 else "Fit without those rows", {"sample_weights": weights})


def _flattened_target(rows: FittedRows) -> Iterator[Remedy]:
    formula = rows.design.formula
    if flatter := _flattened(rows, formula.targets[0]):
        yield _refit(f"Use {flatter}", replace(formula, targets=(flatter,)))


def _flattened(rows: FittedRows, node: Node) -> Node | None:
    """A bare column's logarithm, or its square root if it reaches zero."""
    if node.kind != "name" or rows.design.kinds[node.text] != "number":
        return None
    values = rows.frame.numbers[node.text]
    low, high = values.min(), values.max()
    # No transform changes the shape of two values.
    if low < 0 or not ((values > low) & (values < high)).any():
        return None
    return Node("call", "log" if low else "sqrt", (node,))


def _with_variables(formula: Formula, nodes: dict[int, Node]) -> Formula:
    variables = (Variable.of(nodes[place]) if place in nodes else own for place, own in enumerate(formula.variables))
    return replace(formula, variables=tuple(variables))


def _refit(label: str, formula: Formula) -> Remedy:
    return Remedy(label, {"formula": str(formula)})
