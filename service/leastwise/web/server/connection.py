"""uvicorn's HTTP connection, with the limits that it lacks on the size and the time of a request's headers."""

import asyncio
import json

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, settings

_MOST_HEADER_BYTES = MIB
_MOST_HEADER_SECONDS = 60


class Connection(HttpToolsProtocol):
    # `None` except while headers are arriving.
    _header_bytes: int | None = None
    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_expecting()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_expecting()
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:
            self._expect_headers()
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > _MOST_HEADER_BYTES:
                self.send_400_response("")

    def send_400_response(self, msg: str) -> None:
        detail = "The request is not valid HTTP, or its address or headers are too long. Send long options in the body."
        body = json.dumps(LeastwiseError("invalid_request", detail).problem() | {"status": 400})
        head = "HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\nconnection: close\r\n"
        self.transport.write(f"{head}content-length: {len(body)}\r\n\r\n{body}".encode())
        self.transport.close()

    def _expect_headers(self) -> None:
        if self._patience is None:
            seconds = min(_MOST_HEADER_SECONDS, settings().max_upload_seconds)
            self._patience = self.loop.call_later(seconds, self.transport.close)

    def _stop_expecting(self) -> None:
        if self._patience:
            self._patience.cancel()
            self._patience = None
