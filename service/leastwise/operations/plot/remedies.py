"""For each failed check, the changes to the request that are worth trying. Each one suits the rows at hand."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leastwise.design.formula import Formula
from leastwise.design.syntax import Node
from leastwise.design.terms import Polynomial, RawPolynomial, Term, read_term
from leastwise.operations.plot.fitted_rows import FittedRows
from leastwise.schemas.plots import PlotRequest, Remedy
from leastwise.solver.arrays import Floats
from leastwise.solver.moments import Moments
from leastwise.solver.rows import Rows
from leastwise.solver.solution import solve

_MOST_OFFERED = 2
_HIGHEST_DEGREE = 5
# Rows are left out by a list of weights, which has to fit on a command line.
_MOST_WEIGHTS = 20_000


def for_curvature(rows: FittedRows) -> Iterator[Remedy]:
    formula = rows.design.formula
    spare = len(rows.places) - len(rows.design.coefficients) - len(formula.products)
    gains = {place: gain for place in _bendable(rows) if spare > 0 and (gain := _gain(rows, place))}
    for rank, place in enumerate(sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_OFFERED]):
        term = formula.terms[place]
        source, degree = term.source, Node("number", str(_degree(term) + 1))
        label = f"Let {source.label} curve more" if _degree(term) > 1 else f"Let {source.label} curve"
        yield _refit(label, _with_terms(formula, {place: Node("call", "poly", (source, degree))}))
        if rank == 0 and (flatter := _flattened(rows, term.node)):
            yield _refit(f"Use {flatter}", _with_terms(formula, {place: flatter}))
    yield from _flattened_target(rows)


def _bendable(rows: FittedRows) -> Iterator[int]:
    """The numeric terms that share no column with another, so that a higher power is sure to be new."""
    terms = rows.design.formula.terms
    uses = Counter(name for term in terms for name in set(term.source.columns()))
    for place, term in enumerate(terms):
        alone = all(uses[name] == 1 for name in term.source.columns())
        if alone and place not in rows.design.factors and _degree(term) < _HIGHEST_DEGREE:
            yield place


def _degree(term: Term) -> int:
    return term.degree if isinstance(term, Polynomial) else 1


def _gain(rows: FittedRows, place: int) -> float:
    """How much of the residuals a term's next power explains: nothing, if it has too few values to bend."""
    term = rows.design.formula.terms[place]
    x = rows.frame.evaluate(term.source, rows.design.scales)
    if not (span := np.ptp(x)):
        return 0
    powers = np.vander((x - x.min()) / span - 0.5, _degree(term) + 2, increasing=True)[:, 1:]
    solution = solve(Moments.of(Rows.of(powers, rows.residuals[:, None])), np.arange(1 + powers.shape[1]))
    return 0 if solution.dependent.any() else abs(solution.effects[0, -1].item())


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
    multiplied = {place for product in formula.products if len(product) > 1 for place in product}
    centred = {}
    for place, term in enumerate(formula.terms):
        if isinstance(term, RawPolynomial) and term.degree > 1:
            centred[place] = Node("call", "poly", (term.source, Node("number", str(term.degree))))
        elif place in multiplied and term.node.kind == "name" and place not in design.factors:
            centred[place] = Node("call", "scale", (term.node,))
    if centred:
        yield _refit("Centre the predictors that are multiplied", _with_terms(formula, centred))
    worst = dict.fromkeys(design.product_of[np.argsort(-vif)[:_MOST_OFFERED]].tolist())
    for index in worst:
        others = formula.products[:index] + formula.products[index + 1 :]
        # A term stays for as long as an interaction builds on it.
        if index >= 0 and others and not any(set(formula.products[index]) < set(product) for product in others):
            yield _refit(f"Remove {formula.product_labels[index]}", replace(formula, products=others))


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


def _with_terms(formula: Formula, nodes: dict[int, Node]) -> Formula:
    terms = (read_term(nodes[place]) if place in nodes else own for place, own in enumerate(formula.terms))
    return replace(formula, terms=tuple(terms))


def _refit(label: str, formula: Formula) -> Remedy:
    return Remedy(label, {"formula": str(formula)})
