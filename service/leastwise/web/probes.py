"""The routes that tell how a worker is, and the warming up that makes it ready."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from leastwise.errors import LeastwiseError
from leastwise.operations.warm import warm_up
from leastwise.tables.files import JSON
from leastwise.web import metrics
from leastwise.web.load.admission import overloaded


@cache
def warming() -> Future[None]:
    """Load the solver in a thread, once for the process. The first time ever, that means compiling it."""
    done: Future[None] = Future()
    # Running, so that a request which is cancelled while it waits can't cancel it for the others.
    done.set_running_or_notify_cancel()

    def warm() -> None:
        try:
            warm_up()
        except Exception:
            logging.getLogger(__name__).exception("The solver could not be loaded ahead of the requests")
        done.set_result(None)

    threading.Thread(target=warm, name="leastwise-warm-up").start()
    return done


async def wait_until_warm() -> None:
    if not warming().done():
        await asyncio.wrap_future(warming())


async def health() -> Response:
    return Response(b'{"status":"ok"}', media_type=JSON)


async def ready(request: Request) -> Response:
    if request.app.state.draining:
        raise LeastwiseError("overloaded", "The service is stopping. Send requests to another replica.")
    if not warming().done():
        raise LeastwiseError("overloaded", "The service is starting. Try again in a few seconds.")
    if request.app.state.admission.is_full:
        raise overloaded()
    return Response(b'{"status":"ready"}', media_type=JSON)


async def measures() -> Response:
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


def add_routes(router: APIRouter) -> None:
    status = dict[str, str]
    router.add_api_route(
        "/health", health, operation_id="health", summary="Whether the process answers", response_model=status
    )
    router.add_api_route(
        "/ready", ready, operation_id="ready", summary="Whether the service can take more work", response_model=status
    )
    router.add_api_route(
        "/metrics",
        measures,
        operation_id="metrics",
        summary="Prometheus metrics, over all workers",
        response_class=PlainTextResponse,
    )
