"""Results with what a Python caller does next: read them, put them in a data frame, predict from them."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

import numpy as np

from leastwise.report import summary
from leastwise.report.text import Block, as_html, as_text
from leastwise.schemas.arguments import with_rows
from leastwise.schemas.requests import PredictRequest
from leastwise.schemas.results import CorrelationResult, FitResult, GroupsResult, PredictResult

PER_ROW = ("predictions", "lower", "upper", "mean_std_errors")
_PER_TERM = {
    "coefficient": "coefficients",
    "std_error": "std_errors",
    "t_value": "t_values",
    "p_value": "p_values",
    "conf_low": "conf_low",
    "conf_high": "conf_high",
}
_PER_PAIR = {
    "correlation": "correlation",
    "covariance": "covariance",
    "n_samples": "n_samples",
    "p_value": "p_values",
    "adjusted_p_value": "adjusted_p_values",
    "conf_low": "conf_low",
    "conf_high": "conf_high",
}
_MOST_GROUPS_SHOWN = 20


class Readable(ABC):
    @abstractmethod
    def _describe(self) -> list[Block]: ...

    @abstractmethod
    def table(self) -> dict[str, Any]:
        """The main figures as named columns of one length."""

    def summary(self) -> str:
        return as_text(self._describe())

    def to_pandas(self) -> Any:
        """`table()` as a pandas data frame."""
        return import_module("pandas").DataFrame(self.table())

    def to_polars(self) -> Any:
        """`table()` as a polars data frame."""
        return import_module("polars").DataFrame(self.table(), nan_to_null=True, strict=False)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(self._describe())


class Fit(Readable, FitResult):
    """A fitted model."""

    def predict(self, X: Any = None, **options: Any) -> PredictResult:
        """Predictions for the rows of a matrix or a table, with the options of `leastwise.predict`."""
        # Imported late, because the operations import this module for their result types.
        from leastwise.operations.predict import predict

        return predict(PredictRequest.parse({"model": self.model, **with_rows(X, None, options)}))

    def table(self) -> dict[str, Any]:
        """A row for each term, or for each term of each target."""
        return _terms(self)

    def _describe(self) -> list[Block]:
        return summary.describe_fit(self)


class Groups(Readable, GroupsResult):
    """One fit for each group."""

    def table(self) -> dict[str, Any]:
        """A row for each term of each group that could be fitted, after the group's key."""
        fits = [(group.key or {}, _terms(group)) for group in self.groups if isinstance(group, FitResult)]
        if not fits:
            return {}
        columns = {name: np.concatenate([table[name] for _, table in fits]) for name in fits[0][1]}
        keys = {
            f"{name}_key" if name in columns else name: [key[name] for key, table in fits for _ in table["term"]]
            for name in fits[0][0]
        }
        return keys | columns

    def _describe(self) -> list[Block]:
        return summary.describe_groups(self, _MOST_GROUPS_SHOWN)


class Correlations(Readable, CorrelationResult):
    """Covariances and correlations."""

    def table(self) -> dict[str, Any]:
        """A row for each distinct pair of columns; xi has one for each direction."""
        size = len(self.columns)
        first, second = np.nonzero(~(np.eye if self.method == "xi" else np.tri)(size, dtype=np.bool_))
        names = {"first": [self.columns[place] for place in first], "second": [self.columns[place] for place in second]}
        matrices = {name: getattr(self, field) for name, field in _PER_PAIR.items()}
        return names | {name: matrix[first, second] for name, matrix in matrices.items() if matrix is not None}

    def _describe(self) -> list[Block]:
        return summary.describe_correlation(self)


def _terms(fit: FitResult) -> dict[str, Any]:
    labels = {"term": fit.terms * len(fit.targets)}
    if np.ndim(fit.coefficients) > 1:
        labels = {"target": [target for target in fit.targets for _ in fit.terms], **labels}
    return labels | {name: np.ravel(getattr(fit, field), order="F") for name, field in _PER_TERM.items()}


def prediction_table(result: PredictResult) -> dict[str, Any]:
    """A column for each of the result's lists, or for each list and target."""
    columns = {}
    for name in PER_ROW:
        if (values := getattr(result, name)) is not None and values.ndim == 1:
            columns[name] = values
        elif values is not None:
            # A target's name never comes first in a cell, where a spreadsheet could take it for a formula.
            targets = result.targets or [f"y{number + 1}" for number in range(values.shape[1])]
            columns |= {f"{name}[{target}]": column for target, column in zip(targets, values.T, strict=True)}
    return columns
