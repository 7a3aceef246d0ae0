"""The Python API. Each call takes the options of its route as keywords."""

from typing import Any

from leastwise.operations import correlate, fitting, growing, predicting
from leastwise.schemas.requests import CorrelationRequest, FitRequest, MergeRequest, PredictRequest, UpdateRequest
from leastwise.schemas.results import CorrelationResult, FitResult, GroupsResult, PredictResult


def fit(X: Any = None, y: Any = None, **options: Any) -> FitResult | GroupsResult:
    """Least squares of `y` on `X`, or of a `formula` on the table `data`."""
    return fitting.fit(FitRequest.parse({"X": X, "y": y, **options}))


def predict(model: Any = None, X: Any = None, **options: Any) -> PredictResult:
    """Predictions for the rows of `X` or `data`, from a model or from bare `coefficients`."""
    return predicting.predict(PredictRequest.parse({"model": model, "X": X, **options}))


def correlation(X: Any = None, y: Any = None, **options: Any) -> CorrelationResult:
    """Covariances and correlations among the columns of `X` and `y`, or of the table `data`."""
    return correlate.correlate(CorrelationRequest.parse({"X": X, "y": y, **options}))


def update(model: Any, X: Any = None, y: Any = None, **options: Any) -> FitResult:
    """The fit on a model's rows and these new ones together."""
    return growing.update(UpdateRequest.parse({"model": model, "X": X, "y": y, **options}))


def merge(models: Any, **options: Any) -> FitResult:
    """The fit on all the rows of these models together."""
    return growing.merge(MergeRequest.parse({"models": models, **options}))
