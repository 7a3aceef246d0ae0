"""From a solved fit to the result that the caller sees."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from leastwise.design.layout import Design
from leastwise.errors import listing, quote
from leastwise.limits import enforce
from leastwise.model.document import Method, Model
from leastwise.notices import Notice
from leastwise.operations import wald
from leastwise.operations.solving import Solved
from leastwise.report.results import Fit
from leastwise.schemas.options import ReportOptions
from leastwise.solver.extended import Floats
from leastwise.solver.statistics import Errors, condition_number, deviations, lengths, spreads, statistics

MAY_OVERFLOW = ("conf_low", "conf_high", "covariance")


def reply_size(design: Design, options: ReportOptions, rows: int = 0) -> int:
    """About how many numbers one fit's reply holds, its model included."""
    w, t, include = len(design.columns), len(design.target_labels), options.include
    per_row = ("fitted" in include) + ("residuals" in include) + 3 * ("influence" in include)
    names = design.text_size * (4 + t * ("anova" in include))
    return names + 3 * w * (w + t) + t * (12 * w + 30 + w * w * ("covariance" in include) + rows * per_row)


def check_reply(size: int) -> None:
    enforce("max_reply_numbers", size, "The reply would hold {} numbers", "Ask for fewer extras, targets or groups")


def numbers(solved: Solved, errors: Errors, options: ReportOptions) -> dict[str, Floats]:
    """The result's arrays, by name, each with a last axis for the target."""
    solution, estimates, tally = solved.solution, solved.estimates, solved.tally
    fields = statistics(solution, estimates, errors, tally.n_samples, tally.log_weights, options.confidence)
    spread = spreads(solution, estimates)
    fields["condition_number"] = condition_number(solution, estimates, spread)[..., None]
    if solution.intercept:
        totals = np.hypot(lengths(solution.effects[..., 1:, :], -2), solution.residual_norms)
        spread[..., 0] = np.nan
    else:
        spread, totals = deviations(solved.moments, solved.backward)
    fields["standardized_coefficients"] = fields["coefficients"] * spread[..., None] / totals[..., None, :]
    if "covariance" in options.include:
        root = estimates.root / lengths(estimates.root, -1)[..., None]
        inner = root @ root.mT if errors.sandwich is None else root @ errors.sandwich.meat @ root.T
        inner = inner[..., None] if errors.sandwich is None else np.moveaxis((inner + inner.mT) / 2, 0, -1)
        # Built from the standard errors, so that it is null wherever they are.
        ratio = fields["std_errors"] / np.sqrt(inner.diagonal(0, -3, -2)).mT
        ratio[fields["std_errors"] == 0] = 0
        fields["covariance"] = inner * ratio[..., :, None, :] * ratio[..., None, :, :]
    return fields


def constants(solved: Solved, errors: Errors, method: Method, options: ReportOptions) -> dict[str, Any]:
    """The result's fields that fits of one design and size share."""
    n, intercept = solved.tally.n_samples, solved.solution.intercept
    return {
        "terms": list(solved.design.labels),
        "targets": list(solved.design.target_labels),
        "n_samples": n,
        "df_model": n - solved.df_residual - intercept,
        "df_residual": solved.df_residual,
        "df_inference": errors.df,
        "confidence": options.confidence,
        "r_squared_kind": "centered" if intercept else "uncentered",
        "covariance_type": method.covariance_type,
    }


def report(
    solved: Solved,
    errors: Errors,
    method: Method,
    options: ReportOptions,
    n_dropped: int,
    notices: list[Notice],
    extras: dict[str, Any],
) -> Fit:
    """`extras` are further fields, with a last axis or a list for the targets."""
    fields: dict[str, Any] = numbers(solved, errors, options) | extras
    if options.hypotheses is not None:
        fields["hypotheses"] = wald.hypotheses(solved, errors, options.hypotheses)
    if "anova" in options.include:
        fields["anova"] = wald.anova(solved, errors, options.anova_type)
    notices = [*notices, *_reasons(solved, errors, fields)]
    for column, levels in solved.design.lookalikes.items():
        message = f"{listing(levels)} count as different levels of {quote(column)}. If they are one, spell it one way."
        notices.append(Notice("similar_levels", message, [column]))
    condition = fields.pop("condition_number").item()
    if not solved.design.formula.stacked:
        fields = {name: _only_target(values) for name, values in fields.items()}
    (document,) = Model(method, solved.tally, n_dropped, solved.projection, errors).documents()
    fields |= constants(solved, errors, method, options)
    return Fit(**fields, condition_number=condition, n_dropped=n_dropped, warnings=notices, model=document)


def _only_target(values: Any) -> Any:
    if isinstance(values, list):
        return values[0]
    return values.item() if values.ndim == 1 else values[..., 0]


def _reasons(solved: Solved, errors: Errors, fields: dict[str, Any]) -> Iterator[Notice]:
    """Why some numbers are null."""
    design, solution, sound = solved.design, solved.solution, errors.sigma > 0
    if perfect := [design.target_labels[place] for place, fine in enumerate(sound.tolist()) if not fine]:
        message = "The fit leaves no residual beyond rounding, so t, p, F and the likelihood are undefined."
        yield Notice("perfect_fit", message, perfect)
    if perfect or not solution.intercept:
        flat = np.isnan(fields["r_squared"]) if solution.intercept else deviations(solved.moments, None)[1] == 0
        if constant := [design.target_labels[place] for place in np.flatnonzero(flat)]:
            message = f"There is no variation in {listing(constant)}, so what is measured against it is undefined."
            yield Notice("constant_target", message, constant)
    if (slopes := solved.tally.n_samples - solved.df_residual - solution.intercept) == 0:
        yield Notice("no_predictors", "The model is only an intercept, so it has no F test or condition number.")
    if errors.sandwich is not None:
        unknown = np.flatnonzero(np.isnan(fields["std_errors"]).any(1) & ~solution.dependent)
        tests = [fields["f_statistic"][sound]] * (slopes > 0)
        for target in np.flatnonzero(sound):
            tests += [test.f_statistic for test in fields.get("hypotheses", {target: []})[target]]
            tests += [fields["anova"][target].f_statistics] if "anova" in fields else []
        if len(unknown) or any(np.isnan(test).any() for test in tests):
            message = (
                "The robust covariance is singular or indefinite, so the errors and tests that rest on that part of it "
                "are null. Use fewer terms, more clusters or rows, or classical errors."
            )
            yield Notice("singular_covariance", message, [design.labels[place] for place in unknown] or None)
    tables = [fields[name] for name in MAY_OVERFLOW if name in fields] + [a.sum_sq for a in fields.get("anova", ())]
    tables += [test.f_statistic for tests in fields.get("hypotheses", ()) for test in tests]
    if np.count_nonzero(np.isinf(np.concatenate(tables, None))):
        yield Notice("overflow", "Some results are too large for a 64-bit float, and are null. Change the units.")
