"""Middleware that gives each request an id, a line in the log and a place in the metrics."""

import asyncio
import re
from random import getrandbits
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leastwise.web import logs, metrics

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
# nginx's status for a client that left before the reply.
_CLIENT_LEFT = 499


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, status = perf_counter(), _CLIENT_LEFT
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not (request_id and _USABLE_ID.fullmatch(request_id)):
            request_id = b"%016x" % getrandbits(64)
        # The layers inside add to this. The route is a pattern, never the path, which holds whatever was typed.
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
            # On the loop's next turn, when the reply is already on its way.
            asyncio.get_running_loop().call_soon(_record, scope, status, perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    metrics.count(scope["method"], scope["log"]["route"], status, seconds)
    if code := scope["log"].get("code"):
        metrics.ERRORS.labels(code).inc()
    fields = {"method": scope["method"], "status": status, "ms": round(seconds * 1000, 2)}
    logs.write("error" if status == 500 else "info", "request", scope["log"] | fields)
