"""The statistical routes."""

from collections.abc import Callable
from typing import Any

from leastwise.catalog import OPERATIONS
from leastwise.operations.correlation import correlate
from leastwise.schemas.requests import CorrelationRequest, FitRequest, MergeRequest, PredictRequest, UpdateRequest
from leastwise.schemas.results import CorrelationResult, FitResult, GroupsResult, PredictResult
from leastwise.web import replies
from leastwise.web.endpoints import Call, Endpoint


def _with_store(name: str) -> Callable[[Call], Any]:
    operation = OPERATIONS[name]

    def handle(call: Call) -> Any:
        if not operation.uses_store(call.request):
            return operation.run(call.request, None)
        models = call.models()
        if cached := operation.from_cache(call.request, models):
            return operation.run(cached, None)
        call.leave_loop()
        return operation.run(call.request, models, call.header("idempotency-key"))

    return handle


_predictions = _with_store("predict")


def _predict(call: Call) -> replies.Reply:
    return replies.predictions(_predictions(call), call.header("accept"))


def _correlate(call: Call) -> CorrelationResult:
    return correlate(call.request)


ENDPOINTS = [
    Endpoint("POST", "/fit", _with_store("fit"), "fit", "Fit a linear model", FitRequest, FitResult | GroupsResult),
    Endpoint("POST", "/predict", _predict, "predict", "Predict from a model", PredictRequest, PredictResult),
    Endpoint("POST", "/correlation", _correlate, "correlation", "Correlate", CorrelationRequest, CorrelationResult),
    Endpoint("POST", "/update", _with_store("update"), "update", "Add rows to a model", UpdateRequest, FitResult),
    Endpoint("POST", "/merge", _with_store("merge"), "merge", "Join models into one", MergeRequest, FitResult),
]
