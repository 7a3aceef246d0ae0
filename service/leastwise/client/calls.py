"""The Python API's calls, answered by a running service."""

import random
import uuid
from collections.abc import Mapping, Sequence
from functools import cache
from time import sleep
from typing import Any, Self, TypeVar, overload

import httpx
import orjson
from pydantic import TypeAdapter

from leastwise.client.packing import pack
from leastwise.errors import LeastwiseError
from leastwise.report.results import Correlations, Fit, Groups
from leastwise.schemas.arguments import Document, plain, with_new_rows, with_rows
from leastwise.schemas.options import Options
from leastwise.schemas.requests import CorrelationRequest, FitRequest, MergeRequest, PredictRequest, UpdateRequest
from leastwise.schemas.results import FitResult, GroupsResult, PredictResult
from leastwise.schemas.stored import ListRequest, ModelPage, PutRequest, Reference, StoredModel

Result = TypeVar("Result")

LONGEST_PAUSE = 60
_PASSING_FAULTS = (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError)


class Client:
    """A Leastwise service at `url`. Calls take the arguments, and give the results and errors, of the module's own.

    A 503 or a broken connection is tried again up to `retries` times. `timeout` is the seconds to wait for a reply, and
    other keywords, such as `verify`, go to `httpx.Client`.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, retries: int = 5, timeout: float | None = 600, **http: Any
    ) -> None:
        self._retries = max(retries, 0)
        self._http = httpx.Client(base_url=url, timeout=httpx.Timeout(timeout, connect=10), **http)
        if api_key:
            # httpx would quote a key that it can't send. A key read from a file often ends in a newline.
            if not (api_key.isascii() and api_key.strip().isprintable()):
                raise LeastwiseError("unauthorized", "`api_key` must be printable ASCII. Check how it was copied.")
            self._http.headers["Authorization"] = f"Bearer {api_key.strip()}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    @overload
    def fit(self, X: Any = None, y: Any = None, *, by: None = None, **options: Any) -> Fit: ...
    @overload
    def fit(self, X: Any = None, y: Any = None, *, by: str | Sequence[str], **options: Any) -> Groups: ...
    def fit(self, X: Any = None, y: Any = None, **options: Any) -> Fit | Groups:
        """Least squares of `y` on `X`, or of a `formula` on the table `data`; with `by`, one fit for each group."""
        reply = self._submit("POST", "/fit", FitRequest, with_rows(X, y, options))
        if "groups" not in reply:
            return _result(Fit, reply)
        result = _result(GroupsResult, reply)
        groups = [Fit(**vars(group)) if isinstance(group, FitResult) else group for group in result.groups]
        return Groups(groups=list(groups), reading=result.reading, warnings=result.warnings)

    def predict(self, model: Document | str | None = None, X: Any = None, **options: Any) -> PredictResult:
        """Predictions for the rows of `X` or `data`, from a model or from bare `coefficients`."""
        given = {"model": plain(model), **with_rows(X, None, options)}
        return _result(PredictResult, self._submit("POST", "/predict", PredictRequest, given))

    def correlation(self, X: Any = None, y: Any = None, **options: Any) -> Correlations:
        """Covariances and correlations among the columns of `X` and `y`, or of the table `data`."""
        return _result(Correlations, self._submit("POST", "/correlation", CorrelationRequest, with_rows(X, y, options)))

    def update(self, model: Document | str, X: Any = None, y: Any = None, **options: Any) -> Fit:
        """The fit on a model's rows and these new ones together. Given a name, it stores the next version."""
        given = {"model": plain(model), **with_new_rows(X, y, options)}
        return _result(Fit, self._submit("POST", "/update", UpdateRequest, given))

    def merge(self, models: Sequence[Document | str], **options: Any) -> Fit:
        """The fit on all the rows of these models together."""
        return _result(Fit, self._submit("POST", "/merge", MergeRequest, {"models": plain(models), **options}))

    def list_models(self, *, limit: int | None = None, after: str | None = None) -> ModelPage:
        """A page of the stored models, in the order of their names."""
        query = ListRequest.parse({"limit": limit, "after": after}).model_dump(exclude_unset=True)
        return _result(ModelPage, self._send("GET", "/models", params=query))

    def get_model(self, name: str, version: int | None = None) -> StoredModel:
        """A stored model's document, by default the latest."""
        return _result(StoredModel, self._send("GET", f"/models/{Reference.read(name, version)}"))

    def put_model(self, name: str, model: Document) -> StoredModel:
        """Store a model as the next version of `name`."""
        path = f"/models/{Reference.parse({'name': name})}"
        return _result(StoredModel, self._submit("PUT", path, PutRequest, {"model": plain(model)}))

    def delete_model(self, name: str) -> None:
        """Delete every version of a stored model."""
        self._send("DELETE", f"/models/{Reference.read(name)}")

    def _submit(self, method: str, path: str, kind: type[Options], given: Mapping[str, Any]) -> Any:
        options, files = pack(kind, given)
        headers = {}
        if given.get("store_as") or kind in (UpdateRequest, PutRequest):
            # Every attempt carries the same key, so the service stores the model once.
            headers["Idempotency-Key"] = str(uuid.uuid4())
        if files:
            return self._send(method, path, data={"options": options}, files=files, headers=headers)
        return self._send(method, path, content=options, headers=headers | {"Content-Type": "application/json"})

    def _send(self, method: str, path: str, **request: Any) -> Any:
        for attempt in range(self._retries + 1):
            pause, is_last = 0.25 * 2 ** min(attempt, 6), attempt == self._retries
            try:
                reply = self._http.request(method, path, **request)
            except httpx.RequestError as error:
                # A delete whose reply was lost may have happened, and another could take a newer model with it.
                unsure = method == "DELETE" and not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if is_last or unsure or not isinstance(error, _PASSING_FAULTS):
                    raise self._unreachable(f"{type(error).__name__}: {error}") from error
            else:
                if is_last or reply.status_code != 503:
                    break
                if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked))
            # Spread out, so that clients that were refused together do not come back together.
            sleep(min(pause, LONGEST_PAUSE) * random.uniform(1, 1.25))
        return self._read(reply)

    def _read(self, reply: httpx.Response) -> Any:
        match reply.headers.get("Content-Type", "").partition(";")[0]:
            case "application/json" if reply.is_success:
                return orjson.loads(reply.content)
            case "application/problem+json" if {"code", "detail"} <= (problem := reply.json()).keys():
                places = {name: problem.get(name, ()) for name in ("loc", "columns")}
                raise LeastwiseError(problem["code"], problem["detail"], **places)
            case _ if reply.status_code == 204:
                return None
        raise self._unreachable(f"something else answered {reply.status_code} {reply.reason_phrase}")

    def _unreachable(self, cause: str) -> LeastwiseError:
        url = self._http.base_url.copy_with(userinfo=b"")
        return LeastwiseError("unreachable", f"Leastwise did not answer at {url} ({cause}). Check the address.")


_adapter: Any = cache(TypeAdapter)


def _result(kind: type[Result], reply: Any) -> Result:
    result: Result = _adapter(kind).validate_python(reply)
    return result
