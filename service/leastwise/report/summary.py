"""What a result says to a reader, in the order and wording of R's `summary.lm`."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from leastwise.notices import Notice
from leastwise.report.text import Grid, Passage
from leastwise.schemas.results import (
    Anova,
    CorrelationResult,
    Diagnostics,
    FailedGroup,
    FitResult,
    GroupsResult,
    Hypothesis,
    Influence,
)

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
_METHODS = {
    "pearson": "Pearson's correlation",
    "spearman": "Spearman's rho",
    "kendall": "Kendall's tau-b",
    "xi": "Chatterjee's xi (how far each column is a function of each row)",
}


def describe_fit(fit: FitResult) -> list[Passage]:
    passages: list[Passage] = [block for target in range(len(fit.targets)) for block in _describe_target(fit, target)]
    if fit.name is not None:
        passages.append([f"Stored as {fit.name}@{fit.version}"])
    return [*passages, describe_warnings(fit.warnings)]


def describe_groups(result: GroupsResult, most: int | None = None) -> list[Passage]:
    passages: list[Passage] = []
    for group in result.groups[:most]:
        key = ", ".join(f"{name} = {'NA' if value is None else value}" for name, value in (group.key or {}).items())
        passages.append([f"== {key} =="])
        passages += [[f"Error: {group.error.detail}"]] if isinstance(group, FailedGroup) else describe_fit(group)
    if most is not None and len(result.groups) > most:
        passages.append([f"... and {len(result.groups) - most:,} more in `groups`"])
    return [*passages, describe_warnings(result.warnings)]


def describe_correlation(result: CorrelationResult) -> list[Passage]:
    def square(title: str, cells: Iterable[list[str]]) -> Grid:
        return Grid(title, result.columns, list(zip(result.columns, cells, strict=True)))

    def off_diagonal(p_values: Any) -> Iterator[list[str]]:
        for place, column in enumerate(p_values.T):
            yield ["" if row == place else _p_value(value) for row, value in enumerate(column)]

    rounded = (["NA" if math.isnan(value) else f"{value:z.4f}" for value in column] for column in result.correlation.T)
    passages: list[Passage] = [
        square(_METHODS[result.method], rounded),
        square("p-values", off_diagonal(result.p_values)),
    ]
    if result.adjusted_p_values is not None:
        passages.append(square("Adjusted p-values", off_diagonal(result.adjusted_p_values)))
    if np.ptp(result.n_samples):
        passages.append(square("Observations", ([f"{count:,}" for count in column] for column in result.n_samples.T)))
    else:
        passages.append([f"Observations: {result.n_samples[0, 0]:,}"])
    return [*passages, describe_warnings(result.warnings)]


def describe_warnings(warnings: Iterable[Notice]) -> list[str]:
    return [f"Warning: {warning.message}" for warning in warnings]


def _describe_target(fit: FitResult, target: int) -> Iterator[Passage]:
    def of(field: Any) -> Any:
        """This target's share of a field."""
        if isinstance(field, list) and np.ndim(fit.coefficients) > 1:
            return field[target]
        return field if field is None or np.ndim(fit.coefficients) == 1 else np.asarray(field)[..., target][()]

    yield [f"Response: {fit.targets[target]}"]
    if fit.residuals is not None:
        quartiles = _numbers(np.nanquantile(of(fit.residuals), [0, 0.25, 0.5, 0.75, 1]))
        headings = "Min", "1Q", "Median", "3Q", "Max"
        yield Grid("Residuals", [""], [(heading, [cell]) for heading, cell in zip(headings, quartiles, strict=True)])

    tail = 50 * (1 - fit.confidence)
    columns = [
        ("Estimate", _numbers(of(fit.coefficients))),
        ("Std. Error", _numbers(of(fit.std_errors))),
        (f"{tail:.6g} %", _numbers(of(fit.conf_low))),
        (f"{100 - tail:.8g} %", _numbers(of(fit.conf_high))),
        ("t value", [_number(t) if not abs(t) < 1e5 else f"{t:z.3f}" for t in of(fit.t_values)]),
        *_tested("Pr(>|t|)", of(fit.p_values)),
    ]
    yield Grid("Coefficients", fit.terms, columns)
    yield [_LEGEND]

    lines = [f"Residual standard error: {_number(of(fit.residual_std_error))} on {fit.df_residual} degrees of freedom"]
    if fit.n_dropped:
        lines.append(f"  ({fit.n_dropped:,} observation{'s' * (fit.n_dropped != 1)} deleted due to missingness)")
    if fit.covariance_type != "classical":
        lines.append(f"Standard errors: {fit.covariance_type}, with tests on {fit.df_inference} degrees of freedom")
    if fit.df_model:
        uncentred = " (uncentered)" * (fit.r_squared_kind == "uncentered")
        lines += [
            f"Multiple R-squared{uncentred}: {_number(of(fit.r_squared))},  "
            f"Adjusted R-squared: {_number(of(fit.adj_r_squared))}",
            f"F-statistic: {_number(of(fit.f_statistic))} on {fit.df_model} and {fit.df_inference} DF,  "
            f"p-value: {_p_value(of(fit.f_p_value))}",
        ]
    yield lines

    if fit.covariance is not None:
        cells = map(_numbers, of(fit.covariance).T)
        yield Grid("Covariance of the coefficients", fit.terms, list(zip(fit.terms, cells, strict=True)))
    if fit.anova is not None:
        yield _anova(of(fit.anova))
    if fit.hypotheses:
        yield _hypotheses(of(fit.hypotheses))
    if fit.diagnostics is not None:
        yield from _diagnostics(of(fit.diagnostics), fit.terms)
    if fit.influence is not None:
        yield _influence(of(fit.influence))


def _anova(anova: Anova) -> Grid:
    columns = [
        ("Df", [str(df) for df in anova.df]),
        ("Sum Sq", _numbers(anova.sum_sq)),
        ("F value", _numbers(anova.f_statistics)),
    ]
    return Grid("Analysis of variance", anova.terms, columns + _tested("Pr(>F)", anova.p_values))


def _hypotheses(tests: list[Hypothesis]) -> Grid:
    columns = [("Df", [str(test.df) for test in tests]), ("F value", _numbers(test.f_statistic for test in tests))]
    labels = [test.hypothesis for test in tests]
    return Grid("Hypotheses", labels, columns + _tested("Pr(>F)", [test.p_value for test in tests]))


def _diagnostics(found: Diagnostics, terms: list[str]) -> Iterator[Passage]:
    checks = {
        "Linearity (RESET)": found.reset,
        "Constant variance (Breusch-Pagan)": found.breusch_pagan,
        "Uncorrelated errors (Breusch-Godfrey)": found.breusch_godfrey,
        "Normal residuals (Jarque-Bera)": found.jarque_bera,
    }
    statistics = ("Statistic", [_number(check.statistic) for check in checks.values()])
    p_values = _tested("p-value", [check.p_value for check in checks.values()])
    yield Grid("Checks of the assumptions", list(checks), [statistics, *p_values])
    yield [f"Durbin-Watson: {_number(found.durbin_watson)},  leave-one-out RMSE: {_number(found.loo_rmse)}"]
    yield Grid("Variance inflation", terms, [("VIF", _numbers(found.vif))])


def _influence(influence: Influence) -> Grid:
    rows = np.argsort(-influence.cooks_distance, kind="stable")[:5]
    columns = [
        ("Leverage", _numbers(influence.leverage[rows])),
        ("Studentized residual", _numbers(influence.studentized_residuals[rows])),
        ("Cook's distance", _numbers(influence.cooks_distance[rows])),
    ]
    return Grid("Most influential rows, counted from 0", [str(row) for row in rows], columns)


def _tested(heading: str, p_values: Iterable[float]) -> list[tuple[str, list[str]]]:
    stars = [next((mark for level, mark in _STARS if value < level), "") for value in p_values]
    return [(heading, [_p_value(value) for value in p_values]), ("", stars)]


def _p_value(value: float) -> str:
    return "<2e-16" if value < 2e-16 else _number(value, 3)


def _number(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return "NA"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:z.{digits}g}"


def _numbers(column: Iterable[float]) -> list[str]:
    """A column with its points in line, and at least four digits of every value."""
    values = list(column)
    powers = [math.floor(math.log10(abs(value))) for value in values if value and math.isfinite(value)] or [0]
    decimals = max(3 - min(powers), 0)
    form = f"z.{decimals}f" if max(*powers, 0) + decimals <= 10 else "z.3e"
    return [format(value, form) if math.isfinite(value) else "NA" for value in values]
