"""The page at `/`: its files, and the two routes that it needs beyond fitting, predicting and correlating."""

from os import PathLike, stat_result
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from leastwise.operations.columns import preview
from leastwise.operations.plot import plot
from leastwise.schemas.plots import PlotRequest, PlotResult
from leastwise.schemas.previews import ColumnsResult, TableRequest
from leastwise.web.endpoints import Endpoint

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Browsers ask each time whether a file has changed, so an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    def file_response(
        self, full_path: str | PathLike[str], stat_result: stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers.update(_HEADERS)
        return response


_files = _Files(directory=Path(__file__).with_name("static"))


async def _index(request: Request) -> Response:
    return await _files.get_response("index.html", request.scope)


ROUTES = [Route("/", _index), Mount("/page", _files)]

_TABLE = {"hours": [1, 2, 3, 4, 5, 6], "score": [52, 61, 58, 70, 71, 80]}

ENDPOINTS = [
    Endpoint(
        "POST",
        "/columns",
        lambda call: preview(call.request),
        "columns",
        "Describe a table's columns",
        TableRequest,
        ColumnsResult,
        example={"data": _TABLE},
    ),
    Endpoint(
        "POST",
        "/plot",
        lambda call: plot(call.request),
        "plot",
        "Fit a model, with the points to draw it",
        PlotRequest,
        PlotResult,
        example={"data": _TABLE, "formula": "score ~ hours", "include": ["diagnostics"]},
    ),
]
