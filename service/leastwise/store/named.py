"""The operations, with stored names for models and with `store_as`.

Each touches the database only if `uses_store(request)`. `models` is by default the local user's, and `idempotency` is
the request's Idempotency-Key.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from leastwise.limits import enforce
from leastwise.model.model import Model
from leastwise.operations import fit as fitting
from leastwise.operations import merge as merging
from leastwise.operations import predict as predicting
from leastwise.operations import update as updating
from leastwise.schemas.options import Options
from leastwise.schemas.requests import FitRequest, MergeRequest, PredictRequest, UpdateRequest
from leastwise.schemas.results import FitResult, GroupsResult, PredictResult
from leastwise.schemas.stored import Reference
from leastwise.store.idempotency import Ticket
from leastwise.store.models import Models

Request = TypeVar("Request", bound=Options)


def uses_store(request: Options) -> bool:
    return bool(vars(request).get("store_as") or _names(request))


def from_cache(request: Options, models: Models) -> PredictRequest | None:
    """A prediction with its stored model filled in, if that takes no waiting."""
    if isinstance(request, PredictRequest) and (model := models.cached(request.model)) is not None:
        return request.model_copy(update={"model": model})
    return None


def fit(request: FitRequest, models: Models | None = None, idempotency: str | None = None) -> FitResult | GroupsResult:
    if request.store_as is None:
        return fitting.fit(request)
    # A request can't have both `store_as` and `by`.
    single = cast(Callable[[FitRequest], FitResult], fitting.fit)
    return _save(single, request, request.store_as, models, idempotency)


def predict(request: PredictRequest, models: Models | None = None, idempotency: str | None = None) -> PredictResult:
    return predicting.predict(_resolved(request, models))


def update(request: UpdateRequest, models: Models | None = None, idempotency: str | None = None) -> FitResult:
    if request.store_as:
        return _save(updating.update, request, request.store_as, models, idempotency)
    if not isinstance(request.model, str):
        return updating.update(request)
    base = Reference.read(request.model)
    return _save(updating.update, request, base.name, models, idempotency, base if base.version else None)


def merge(request: MergeRequest, models: Models | None = None, idempotency: str | None = None) -> FitResult:
    if request.store_as:
        return _save(merging.merge, request, request.store_as, models, idempotency)
    return merging.merge(_resolved(request, models))


def _names(request: Options) -> list[str]:
    fields = vars(request)
    return [model for model in fields.get("models") or [fields.get("model")] if isinstance(model, str)]


def _references(request: Options) -> list[Reference]:
    names = _names(request)
    enforce("max_named_models", len(names), "The request names {} stored models", "Merge them in stages")
    return [Reference.read(text) for text in names]


def _filled(request: Request, stored: Sequence[Model]) -> Request:
    """The request with `stored` in the places of its names."""
    if not stored:
        return request
    if not isinstance(request, MergeRequest):
        return request.model_copy(update={"model": stored[0]})
    waiting = iter(stored)
    return request.model_copy(update={"models": [next(waiting) if isinstance(m, str) else m for m in request.models]})


def _resolved(request: Request, models: Models | None) -> Request:
    if not uses_store(request):
        return request
    models = models or Models()
    return cast(Request | None, from_cache(request, models)) or _filled(request, models.load(_references(request)))


def _save(
    operation: Callable[[Request], FitResult],
    request: Request,
    name: str,
    models: Models | None,
    idempotency: str | None,
    follows: Reference | None = None,
) -> FitResult:
    given: dict[str, Any] = {field: getattr(request, field) for field in sorted(request.model_fields_set)}
    ticket = Ticket.of(idempotency, type(request).__name__, given)
    return (models or Models()).save(
        name, _references(request), lambda stored: operation(_filled(request, stored)), ticket, follows
    )
