"""The Python API. Each call takes the options of its route as keywords.

A `model` is a fit, its document, or a stored "name" or "name@version". Models are stored at LEASTWISE_DATABASE_URL,
where a service without keys finds them too.
"""

from collections.abc import Sequence
from typing import Any, cast, overload

from leastwise.catalog import OPERATIONS
from leastwise.cluster import with_chunks
from leastwise.operations.correlation import correlate
from leastwise.report.results import Correlations, Fit, Groups
from leastwise.schemas.arguments import Document, plain, with_new_rows, with_rows
from leastwise.schemas.requests import CorrelationRequest, FitRequest, MergeRequest, PredictRequest, UpdateRequest
from leastwise.schemas.results import FitResult, GroupsResult, PredictResult
from leastwise.schemas.stored import ListRequest, ModelPage, Reference, StoredModel
from leastwise.store.models import Models


@overload
def fit(X: Any = None, y: Any = None, *, by: None = None, **options: Any) -> Fit: ...
@overload
def fit(X: Any = None, y: Any = None, *, by: str | Sequence[str], **options: Any) -> Groups: ...
def fit(X: Any = None, y: Any = None, **options: Any) -> FitResult | GroupsResult:
    """Least squares of `y` on `X`, or of a `formula` on the table `data`; with `by`, one fit for each group.

    >>> fit([1, 2, 3, 4], [3, 5, 7, 10]).coefficients
    array([0.5, 2.3])
    """
    return cast(Fit, OPERATIONS["fit"].run(FitRequest.parse(with_chunks(with_rows(X, y, options)))))


def predict(model: Document | str | None = None, X: Any = None, **options: Any) -> PredictResult:
    """Predictions for the rows of `X` or `data`, from a model or from bare `coefficients`."""
    request = PredictRequest.parse({"model": plain(model), **with_rows(X, None, options)})
    return cast(PredictResult, OPERATIONS["predict"].run(request))


def correlation(X: Any = None, y: Any = None, **options: Any) -> Correlations:
    """Covariances and correlations among the columns of `X` and `y`, or of the table `data`."""
    request = CorrelationRequest.parse(with_chunks(with_rows(X, y, options)))
    return correlate(request)


def update(model: Document | str, X: Any = None, y: Any = None, **options: Any) -> Fit:
    """The fit on a model's rows and these new ones together. Given a name, it stores the next version."""
    return cast(
        Fit, OPERATIONS["update"].run(UpdateRequest.parse({"model": plain(model), **with_new_rows(X, y, options)}))
    )


def merge(models: Sequence[Document | str], **options: Any) -> Fit:
    """The fit on all the rows of these models together."""
    return cast(Fit, OPERATIONS["merge"].run(MergeRequest.parse({"models": plain(models), **options})))


def list_models(*, limit: int | None = None, after: str | None = None) -> ModelPage:
    """A page of the stored models, in the order of their names."""
    return Models().page(ListRequest.parse({"limit": limit, "after": after}))


def get_model(name: str, version: int | None = None) -> StoredModel:
    """A stored model's document, by default the latest."""
    return Models().get(Reference.read(name, version))


def put_model(name: str, model: Document) -> StoredModel:
    """Store a model as the next version of `name`."""
    return Models().put(name, plain(model))


def delete_model(name: str) -> None:
    """Delete every version of a stored model."""
    Models().delete(Reference.read(name))
