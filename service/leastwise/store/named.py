"""Stored names in requests: any operation may name its `model` or `models`, and store its result with `store_as`.

The operations on the store itself come last.
"""

from collections.abc import Callable, Sequence
from typing import Any

from leastwise.limits import enforce
from leastwise.model.model import Model
from leastwise.schemas.options import Options
from leastwise.schemas.stored import (
    DeleteRequest,
    GetRequest,
    ListRequest,
    ModelPage,
    PutRequest,
    Reference,
    StoredModel,
)
from leastwise.store.idempotency import IdempotencyKey
from leastwise.store.models import Models


def uses_store(request: Options) -> bool:
    return bool(_store_as(request) or _names(request))


def from_cache(request: Options, models: Models) -> Options | None:
    """The request with its one stored model filled in, if that takes no waiting and nothing is to be stored."""
    name = vars(request).get("model")
    if _store_as(request) or not isinstance(name, str):
        return None
    model = models.cached(name)
    return None if model is None else _filled(request, [model])


def run(
    function: Callable[[Any], Any],
    request: Options,
    models: Models | None,
    idempotency: str | None,
    *,
    grows_model: bool,
) -> Any:
    """Call `function` with stored models in the places of their names, and store its result if the request says so."""
    if not uses_store(request):
        return function(request)
    models = models or Models()
    if not grows_model and (cached := from_cache(request, models)):
        return function(cached)

    def build(stored: Sequence[Model]) -> Any:
        return function(_filled(request, stored))

    references = _references(request)
    if name := _store_as(request):
        return models.save(name, references, build, _key(request, idempotency))
    if grows_model:
        (base,) = references
        follows = base if base.version else None
        return models.save(base.name, references, build, _key(request, idempotency), follows)
    return build(models.load(references))


def _store_as(request: Options) -> str | None:
    return vars(request).get("store_as")


def _names(request: Options) -> list[str]:
    fields = vars(request)
    given = fields["models"] if "models" in fields else [fields.get("model")]
    return [model for model in given if isinstance(model, str)]


def _references(request: Options) -> list[Reference]:
    names = _names(request)
    enforce("max_named_models", len(names), "The request names {} stored models", "Merge them in stages")
    return [Reference.read(text) for text in names]


def _filled(request: Options, stored: Sequence[Model]) -> Options:
    """The request with `stored` in the places of its names."""
    if not stored:
        return request
    fields = vars(request)
    if "models" not in fields:
        return request.model_copy(update={"model": stored[0]})
    waiting = iter(stored)
    filled = [next(waiting) if isinstance(model, str) else model for model in fields["models"]]
    return request.model_copy(update={"models": filled})


def _key(request: Options, idempotency: str | None) -> IdempotencyKey | None:
    given = {field: getattr(request, field) for field in sorted(request.model_fields_set)}
    return IdempotencyKey.of(idempotency, type(request).__name__, given)


def list_models(request: ListRequest, models: Models, idempotency: str | None) -> ModelPage:
    return models.page(request)


def get_model(request: GetRequest, models: Models, idempotency: str | None, name: str) -> StoredModel:
    return models.get(Reference.read(name, request.version))


def put_model(request: PutRequest, models: Models, idempotency: str | None, name: str) -> StoredModel:
    return models.put(name, request.model, idempotency)


def delete_model(request: DeleteRequest, models: Models, idempotency: str | None, name: str) -> None:
    models.delete(Reference.read(name))
