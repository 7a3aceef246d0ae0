"""The routes that list, read, store and delete models."""

from leastwise.schemas.stored import GetRequest, ListRequest, ModelPage, PutRequest, Reference, StoredModel
from leastwise.web.endpoints import Call, Endpoint


def _list(call: Call) -> ModelPage:
    return call.models().page(call.request)


def _get(call: Call) -> StoredModel:
    return call.models().get(Reference.read(call.params["name"], call.request.version))


def _put(call: Call) -> StoredModel:
    return call.models().put(call.params["name"], call.request.model, call.header("idempotency-key"))


def _delete(call: Call) -> None:
    call.models().delete(Reference.read(call.params["name"]))


_ONE = "/models/{name}"

ENDPOINTS = [
    Endpoint("GET", "/models", _list, "list_models", "List the stored models", ListRequest, ModelPage, threaded=True),
    Endpoint("GET", _ONE, _get, "get_model", "Read a stored model", GetRequest, StoredModel, threaded=True),
    Endpoint("PUT", _ONE, _put, "put_model", "Store a name's next version", PutRequest, StoredModel, threaded=True),
    Endpoint("DELETE", _ONE, _delete, "delete_model", "Delete every version of a model", status=204, threaded=True),
]
