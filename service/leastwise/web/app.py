"""The application: every route, behind the middleware that all of them share."""

import logging
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from leastwise.errors import LeastwiseError, quote
from leastwise.limits import settings
from leastwise.web import metrics, openapi, page, replies, routes, stored
from leastwise.web.access import Access
from leastwise.web.admission import LONGEST_QUEUE, Admission, overloaded
from leastwise.web.observing import Observed
from leastwise.web.pipeline import Handler, Pipeline
from leastwise.web.server import machine

ENDPOINTS = [*routes.ENDPOINTS, *stored.ENDPOINTS, *page.ENDPOINTS]


def create_app(host: str = "", workers: int = 1) -> ASGIApp:
    """The application of one of `workers` processes that listen on `host`."""
    logging.captureWarnings(True)
    admission = Admission(machine.memory_for_each(workers), machine.cores_for_each(workers))
    pipeline = Pipeline(Access(settings().keys, host), admission, has_siblings=workers > 1)
    data_routes = [Route(each.path, Handler(each, pipeline), methods=[each.method]) for each in ENDPOINTS]
    api = FastAPIOffline(
        title="Leastwise",
        routes=[*data_routes, *page.ROUTES],
        redoc_url=None,
        redirect_slashes=False,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={404: _not_found, 405: _wrong_method, LeastwiseError: _problem, Exception: _problem},
    )
    _add_operating_routes(api, admission)
    app = _with_shortcuts(api, data_routes)
    if origins := settings().origins:
        exposed = [replies.WARNINGS_HEADER, "Retry-After", "X-Request-ID"]
        app = CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=exposed)
    return Observed(app)


def _with_shortcuts(api: FastAPI, data_routes: list[Route]) -> ASGIApp:
    """Send a POST straight to its handler. The framework's layers would cost as much as a small prediction."""
    posts = {route.path: route for route in data_routes if route.methods == {"POST"} and not route.param_convertors}

    patterns = [route for route in api.routes if isinstance(route, Route | Mount)]

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (route := posts.get(scope["path"])):
            scope["log"]["route"] = route.path
            await route.app(scope, receive, send)
            return
        if scope["type"] == "http":
            matching = (each.path for each in patterns if each.path_regex.match(scope["path"]))
            scope["log"]["route"] = next(matching, "other")
        await api(scope, receive, send)

    return app


def _add_operating_routes(api: FastAPI, admission: Admission) -> None:
    async def health(_: Request) -> Response:
        return Response(b'{"status":"ok"}', media_type=replies.JSON)

    async def ready(_: Request) -> Response:
        if len(admission.queue) >= LONGEST_QUEUE:
            raise overloaded()
        return Response(b'{"status":"ready"}', media_type=replies.JSON)

    async def measures(_: Request) -> Response:
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    api.add_route("/health", health)
    api.add_route("/ready", ready)
    api.add_route("/metrics", measures)
    api.openapi = cache(lambda: openapi.document(ENDPOINTS))  # type: ignore[method-assign]


async def _problem(request: Request, error: Exception) -> Response:
    reply = replies.problem(error, request.scope)
    response = Response(reply.body, reply.status, media_type=reply.media_type)
    response.raw_headers += reply.headers
    return response


async def _not_found(request: Request, _: Exception) -> Response:
    detail = f"There is nothing at {quote(request.scope['path'])}. The routes are listed at /docs."
    return await _problem(request, LeastwiseError("not_found", detail))


async def _wrong_method(request: Request, _: Exception) -> Response:
    path = request.scope["log"]["route"]
    allowed = ", ".join(each.method for each in ENDPOINTS if each.path == path) or "GET"
    detail = f"This route does not take {request.method}. Use {allowed}."
    response = await _problem(request, LeastwiseError("method_not_allowed", detail))
    response.headers["Allow"] = allowed
    return response
