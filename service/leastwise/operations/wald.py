"""Tests of several coefficients at once: hypotheses and ANOVA. Each function gives a result for each target."""

import numpy as np

from leastwise.budget import claim
from leastwise.design.centring import roughness
from leastwise.design.hypotheses import read_hypothesis
from leastwise.errors import LeastwiseError, listing
from leastwise.limits import enforce
from leastwise.operations.solving import Solved
from leastwise.schemas.options import refusal
from leastwise.schemas.results import Anova, Hypothesis
from leastwise.solver.distributions import f_p_values
from leastwise.solver.extended import Floats, matmul, power_above
from leastwise.solver.factorisation import invert_upper
from leastwise.solver.solution import solve
from leastwise.solver.statistics import Errors, lengths


def _orthonormal(combinations: Floats, values: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis (q, r) for r combinations, taken in order, and the effects (r, t) of their `values`."""
    length = lengths(combinations, 1)[:, None]
    basis, triangle = np.linalg.qr((combinations / length).T)
    if not triangle.diagonal().all():
        raise refusal("hypotheses", "The restrictions can't be told apart at this precision. Test them one by one.")
    return basis, invert_upper(triangle).T @ (values / length)


def hypotheses(solved: Solved, errors: Errors, texts: list[str]) -> list[list[Hypothesis]]:
    length = sum(len(text) + 10 for text in texts)
    enforce("max_formula_length", length, "The hypotheses count as {} characters", "Send fewer at a time")
    enforce(
        "max_reply_numbers",
        (30 * len(texts) + length // 16) * len(errors.sigma),
        "The tests count as {} numbers",
        "Ask for fewer",
    )
    claim(4 * length * len(errors.sigma) + 200 * len(texts) * len(errors.sigma), 500 * len(texts) * len(errors.sigma))
    tests = []
    for index, text in enumerate(texts):
        restrictions = _restrictions(solved, text, index)
        q, df = restrictions.shape[1] - 1, len(restrictions)
        claim(0, 100 * q * (q + len(errors.sigma)) * (df + 10))
        # A product keeps its digits relative to the largest entry, so every entry is first brought near one.
        rows = power_above(lengths(solved.estimates.root, 1))
        columns = np.concatenate([np.ones(q), solved.solution.units[q:]])
        balanced = solved.estimates.solved.scaled(1 / rows[:, None]).scaled(1 / columns)
        image = matmul(restrictions[:, :q] * rows, balanced).scaled(columns)
        f = errors.wald(*_orthonormal(image.hi[:, :q], (image[:, q:] - restrictions[:, q:]).hi)).sum(0) / df
        pairs = zip(f.tolist(), f_p_values(f, df, errors.df).tolist(), strict=True)
        tests.append([Hypothesis(text, statistic, df, p_value) for statistic, p_value in pairs])
    return [[test[target] for test in tests] for target in range(len(errors.sigma))]


def _restrictions(solved: Solved, text: str, index: int) -> Floats:
    labels = solved.design.labels
    restrictions = read_hypothesis(text, labels, index)
    weights, loc = restrictions[:, :-1], ("hypotheses", index)
    if dropped := [labels[place] for place in np.flatnonzero(weights.any(0) & solved.solution.dependent)]:
        detail = f"hypotheses[{index}] is about {listing(dropped)}, which was dropped. Test the terms that remain."
        raise LeastwiseError("invalid_request", detail, loc=loc, columns=dropped)
    restrictions /= power_above(np.abs(weights).max(1, keepdims=True))
    if np.linalg.matrix_rank(weights / power_above(np.abs(weights).max(0))) < len(weights):
        detail = f"In hypotheses[{index}], one restriction repeats or contradicts the others. Remove it."
        raise LeastwiseError("invalid_request", detail, loc=loc)
    return restrictions


def anova(solved: Solved, errors: Errors, kind: int) -> list[Anova]:
    design, solution = solved.design, solved.solution
    terms, q = [set(term) for term in design.formula.terms], len(design.labels)
    if kind == 2 and solution.slack.size and errors.sandwich is not None:
        detail = "ANOVA with robust errors is undefined when terms were dropped. Remove those terms from the model."
        raise refusal("include", detail)
    claim(0, len(terms) * (50_000 + (300 * q**3 if kind == 2 and solution.slack.size else 4 * q * q)))
    df, squares, statistics = [], [], []
    for index, term in enumerate(terms):
        own = design.term_of == index
        containing = np.isin(design.term_of, [other for other in range(index, len(terms)) if term < terms[other]])
        if kind == 2 and not solution.slack.size:
            # The term is tested beside those that contain it, and what they alone account for is left out.
            order, skip = np.concatenate([np.flatnonzero(containing), np.flatnonzero(own)]), containing.sum()
            basis, effects = _orthonormal(solution.shifted[order, :q], solution.shifted[order, q:])
            effects, parts = effects[skip:], errors.wald(basis, effects)[skip:]
        else:
            effects = solution.effects[own & ~solution.dependent] if kind == 1 else _last(solved, own, containing)
            parts = errors.wald(np.empty(0), effects)
        df.append(len(effects))
        squares.append(np.sum(effects**2, 0))
        statistics.append(parts.sum(0) / len(effects))
    sum_sq, f = np.reshape([squares, statistics], (2, len(terms), len(errors.sigma))).mT
    p_values = f_p_values(f, np.array(df, dtype=np.float64), errors.df)
    return [Anova(list(design.formula.term_labels), df, *row) for row in zip(sum_sq, f, p_values, strict=True)]


def _last(solved: Solved, own: np.ndarray, containing: np.ndarray) -> Floats:
    """A term's effects when it is fitted last, which is where a dropped column may come back into use."""
    design = solved.design
    offset, ones = int(not design.formula.intercept), [0] * (not design.formula.intercept)
    order = np.concatenate([np.flatnonzero(~own & ~containing), np.flatnonzero(own)])
    columns = np.array([*ones, *(order + offset)], dtype=np.intp)
    rough = roughness(design)
    rough = np.concatenate([rough[columns], rough[solved.moments.width :]])
    refit = solve(solved.moments.take(columns), design.formula.intercept, rough)
    return refit.effects.compress(own[order] & ~refit.dependent, axis=0)
