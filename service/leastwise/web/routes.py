"""The statistical routes."""

from collections.abc import Callable
from typing import Any

from leastwise.operations.correlation import correlate
from leastwise.schemas.requests import CorrelationRequest, FitRequest, MergeRequest, PredictRequest, UpdateRequest
from leastwise.schemas.results import CorrelationResult, FitResult, GroupsResult, PredictResult
from leastwise.store import named
from leastwise.web import replies
from leastwise.web.endpoints import Call, Endpoint


def _with_store(operation: Callable[..., Any]) -> Callable[[Call], Any]:
    def handle(call: Call) -> Any:
        if not named.uses_store(call.request):
            return operation(call.request, None)
        models = call.models()
        if cached := named.from_cache(call.request, models):
            return operation(cached, None)
        call.leave_loop()
        return operation(call.request, models, call.header("idempotency-key"))

    return handle


_predictions = _with_store(named.predict)


def _predict(call: Call) -> replies.Reply:
    return replies.predictions(_predictions(call), call.header("accept"))


def _correlate(call: Call) -> CorrelationResult:
    return correlate(call.request)


ENDPOINTS = [
    Endpoint("POST", "/fit", _with_store(named.fit), "fit", "Fit a linear model", FitRequest, FitResult | GroupsResult),
    Endpoint("POST", "/predict", _predict, "predict", "Predict from a model", PredictRequest, PredictResult),
    Endpoint("POST", "/correlation", _correlate, "correlation", "Correlate", CorrelationRequest, CorrelationResult),
    Endpoint("POST", "/update", _with_store(named.update), "update", "Add rows to a model", UpdateRequest, FitResult),
    Endpoint("POST", "/merge", _with_store(named.merge), "merge", "Join models into one", MergeRequest, FitResult),
]
