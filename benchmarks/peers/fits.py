"""Libraries that fit in process. Each is handed its input in the form that it likes best, outside the timing.

They are imported as they run, so that a missing one costs only its own rows.
"""

from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from benchmarks import data
from benchmarks.case import Side
from benchmarks.data import Rows


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def ols(y: np.ndarray, design: np.ndarray, weights: np.ndarray | None = None, missing: str = "none", **how: Any) -> Any:
    sm = import_module("statsmodels.api")
    model = sm.OLS(y, design, missing, hasconst=True) if weights is None else sm.WLS(y, design, weights, hasconst=True)
    return model.fit(use_t=True, **how)


def inference(result: Any) -> dict[str, Any]:
    """statsmodels computes a statistic only when it is asked for."""
    tests = {"p_values": result.pvalues, "intervals": result.conf_int(), "r_squared": result.rsquared}
    return {"coefficients": result.params, "std_errors": result.bse, **tests}


def statsmodels(made: Rows, **how: Any) -> Side:
    design = with_ones(made["X"])
    return Side("statsmodels", lambda: inference(ols(made["y"], design, **how)))


def statsmodels_formula(frame: pl.DataFrame, formula: str) -> Side:
    table = frame.to_pandas()
    return Side("statsmodels", lambda: inference(import_module("statsmodels.formula.api").ols(formula, table).fit()))


def statsmodels_loop(made: Rows, groups: np.ndarray) -> Side:
    design = with_ones(made["X"])

    def run() -> list[dict[str, Any]]:
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        return [inference(ols(made["y"][rows], design[rows])) for rows in members]

    return Side("statsmodels loop", run, stacked)


def stacked(fits: list[dict[str, Any]]) -> dict[str, Any]:
    return {field: [fit[field] for fit in fits] for field in ("coefficients", "std_errors")}


def polars_ds(made: Rows, weights: np.ndarray | None = None, **how: Any) -> Side:
    frame = data.frame(made).fill_nan(None)
    names = frame.columns[:-1]
    if weights is not None:
        frame, how = frame.with_columns(weight=weights), how | {"weights": "weight"}

    def run() -> pl.DataFrame:
        return frame.select(import_module("polars_ds").lin_reg_report(*names, target="y", add_bias=True, **how))

    def read(outcome: pl.DataFrame) -> dict[str, Any]:
        # The report's columns begin with the term, its weight and its error, and the intercept comes last.
        report = outcome.to_series().struct.unnest()
        return {"coefficients": np.roll(report[:, 1], 1), "std_errors": np.roll(report[:, 2], 1)}

    return Side("polars-ds", run, read)


def pyfixest(frame: pl.DataFrame, formula: str, vcov: str | dict[str, str] = "iid") -> Side:
    table = frame.to_pandas()

    def run() -> dict[str, Any]:
        result = import_module("pyfixest").feols(formula, table, vcov, copy_data=False, store_data=False, lean=True)
        return {"coefficients": result.coef(), "std_errors": result.se(), "p_values": result.pvalue()}

    return Side("pyfixest", run)


def scikit_learn(made: Rows) -> Side:
    def run() -> Any:
        return import_module("sklearn.linear_model").LinearRegression().fit(made["X"], made["y"])

    return Side(
        "scikit-learn", run, lambda model: {"coefficients": np.concatenate([[model.intercept_], model.coef_.T])}
    )
