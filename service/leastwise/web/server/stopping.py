"""How a worker stops: after a time of draining on SIGTERM, and without one on Ctrl+C or when its parent has died.

Each way ends in uvicorn's handler of SIGINT, which closes the port and finishes the requests in flight.
"""

import asyncio
import logging
import multiprocessing
import signal
import threading
from multiprocessing.process import BaseProcess
from types import FrameType

from fastapi import FastAPI
from starlette.types import Message, Receive, Scope, Send

from leastwise.limits import settings

_log = logging.getLogger("leastwise.server")


class Draining:
    """The application, which goes on answering after SIGTERM while it tells callers to go elsewhere.

    Make it in the running event loop, when uvicorn has set its signal handlers.
    """

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._loop = asyncio.get_running_loop()
        self._draining = False
        self._stopping = False
        self._uvicorn_handler = signal.signal(signal.SIGINT, self._on_sigint)
        signal.signal(signal.SIGTERM, self._on_sigterm)
        if parent := multiprocessing.parent_process():
            threading.Thread(target=self._stop_after, args=[parent], daemon=True).start()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_close_if_draining(message: Message) -> None:
            if self._draining and message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        await self._app(scope, receive, send_and_close_if_draining)

    def _on_sigterm(self, number: int, frame: FrameType | None) -> None:
        self._loop.call_soon_threadsafe(self._drain)

    def _on_sigint(self, number: int, frame: FrameType | None) -> None:
        self._stopping = True
        assert callable(self._uvicorn_handler)
        self._uvicorn_handler(number, frame)

    def _drain(self) -> None:
        if self._draining or self._stopping:
            return
        self._draining = True
        self._app.state.draining = True
        _log.info("Draining for %g seconds", settings().drain_seconds)
        self._loop.call_later(settings().drain_seconds, self._stop)

    def _stop(self) -> None:
        # uvicorn takes a second SIGINT for an order to drop the requests in flight.
        if not self._stopping:
            self._on_sigint(signal.SIGINT, None)

    def _stop_after(self, parent: BaseProcess) -> None:
        """A worker that outlived its parent would keep the port from the next one."""
        parent.join()
        _log.warning("The parent process has died")
        self._loop.call_soon_threadsafe(self._stop)
