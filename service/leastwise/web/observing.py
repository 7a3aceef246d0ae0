"""Middleware that gives each request an id, a line in the log and a place in the metrics."""

import asyncio
import re
from random import getrandbits
from time import perf_counter

from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leastwise.web import logs, metrics
from leastwise.web.replies import CLIENT_LEFT

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")


class ObservingMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, status = perf_counter(), CLIENT_LEFT
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not (request_id and _USABLE_ID.fullmatch(request_id)):
            request_id = b"%016x" % getrandbits(64)
        # The layers inside add to this.
        scope["log"] = {"request_id": request_id.decode(), "route": "other"}

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        finally:
            scope["log"]["route"] = route_pattern(scope) or "other"
            # On the loop's next turn, when the reply is already on its way.
            asyncio.get_running_loop().call_soon(_record, scope, status, perf_counter() - start)


def route_pattern(scope: Scope) -> str:
    """The pattern of the route that took the request, if one did. Unlike the path, it holds nothing a user typed."""
    for route in scope["app"].routes:
        endpoint = route.app if isinstance(route, Mount) else getattr(route, "endpoint", route)
        if endpoint is scope.get("endpoint"):
            return str(route.path)
    return ""


def _record(scope: Scope, status: int, seconds: float) -> None:
    metrics.count(scope["method"], scope["log"]["route"], status, seconds)
    if code := scope["log"].get("code"):
        metrics.ERRORS.labels(code).inc()
    fields = {"method": scope["method"], "status": status, "ms": round(seconds * 1000, 2)}
    logs.write("error" if status == 500 else "info", "request", scope["log"] | fields)
