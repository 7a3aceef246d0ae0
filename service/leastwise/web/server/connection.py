"""uvicorn's HTTP connection, with limits on the size and the time of headers, and deaf to offers of an upgrade.

uvicorn has no public way to do either, so this builds on its inner class, and pyproject.toml bounds its version.
"""

import asyncio
import json

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, settings

_MOST_HEADER_BYTES = MIB
_MOST_HEADER_SECONDS = 60


class HttpConnection(HttpToolsProtocol):
    # `None` except while headers are arriving.
    _header_bytes: int | None = None
    _header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_header_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_header_timer()

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self._parse(memoryview(data))
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._refuse()
            return
        if self.cycle is None or self.cycle.response_complete:
            self._start_header_timer()
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > _MOST_HEADER_BYTES:
                self._refuse()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_header_timer()
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _parse(self, data: memoryview) -> None:
        """The parser takes what follows an `Upgrade` header for another protocol, though it is the request's body.

        Java's client and `curl --http2` send one, so such a request is read again as if it had none.
        """
        while True:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                (end_of_head,) = upgrade.args
            data = data[end_of_head:]
            head = self._head_without_upgrade()
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets its own
            # Only CONNECT still counts as an upgrade here, and is refused.
            self.parser.feed_data(head)

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % (name, value) for name, value in self.headers if name != b"upgrade"]
        return b"\r\n".join(lines) + b"\r\n\r\n"

    def _refuse(self) -> None:
        self.logger.warning("Invalid HTTP request received.")
        detail = "The request is not valid HTTP, or its address or headers are too long. Send long options in the body."
        body = json.dumps(LeastwiseError("invalid_request", detail).problem() | {"status": 400})
        head = "HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\nconnection: close\r\n"
        self.transport.write(f"{head}content-length: {len(body)}\r\n\r\n{body}".encode())
        self.transport.close()

    def _start_header_timer(self) -> None:
        if self._header_timer is None:
            seconds = min(_MOST_HEADER_SECONDS, settings().max_upload_seconds)
            self._header_timer = self.loop.call_later(seconds, self.transport.close)

    def _stop_header_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
            self._header_timer = None
