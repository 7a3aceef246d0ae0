"""An HTTP client thin enough that the server is what gets timed: a request is bytes made beforehand."""

import socket
from typing import Any
from urllib.parse import urlencode

import httptools
import orjson

JSON = "application/json"


def encode(path: str, body: bytes | dict[str, Any] | None = None, media_type: str = JSON, **query: Any) -> bytes:
    """A POST, or with no body a GET. `media_type` may be followed by further header lines."""
    target = f"{path}?{urlencode(query, doseq=True)}" if query else path
    head = f"{target} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    if body is None:
        return f"GET {head}\r\n".encode()
    content = body if isinstance(body, bytes) else as_json(body)
    return f"POST {head}Content-Type: {media_type}\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content


def as_json(value: Any, *, indent: bool = False) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2 * indent)


class Connection:
    """Kept alive from one request to the next."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._buffer = memoryview(bytearray(1 << 18))

    def __del__(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.close()

    def send(self, request: bytes, statuses: tuple[int, ...] = (200,)) -> bytes:
        """The reply's body."""
        reply = _Reply()
        parser = httptools.HttpResponseParser(reply)
        self._socket.sendall(request)
        while not reply.is_complete:
            if not (size := self._socket.recv_into(self._buffer)):
                raise ConnectionError("the server closed the connection")
            parser.feed_data(self._buffer[:size])
        body = b"".join(reply.parts)
        if parser.get_status_code() not in statuses:
            raise RuntimeError(f"status {parser.get_status_code()}: {body[:300].decode(errors='replace')}")
        return body


class _Reply:
    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.on_body = self.parts.append
        self.is_complete = False

    def on_message_complete(self) -> None:
        self.is_complete = True
