"""Moving a body in and a reply out, within the limits on size, memory and time."""

import asyncio
from contextlib import suppress

from starlette.types import Message, Receive, Send

from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, enforce, settings
from leastwise.web.admission import BYTES_PER_BODY_BYTE, SMALL_BODY, Ticket, Vanished
from leastwise.web.replies import Reply
from leastwise.web.server import heap

# How long a client may be silent, and how far it may fall behind the pace that would finish in time.
_GRACE_SECONDS = 15


def check_size(size: int) -> None:
    enforce("max_body_bytes", size, "The body has at least {} bytes", "Send it in batches with /update")


class Transfer:
    """One request's connection."""

    __slots__ = ("_receive", "_send", "_ticket", "_unread")

    def __init__(self, receive: Receive, send: Send, ticket: Ticket) -> None:
        self._receive, self._send, self._ticket = receive, send, ticket
        self._unread = True

    async def read(self, length: int | None) -> bytes:
        """The whole body. Memory is held before it arrives, or as it arrives when its `length` is not known."""
        size = length or 0
        await self._make_room(size)
        clock = asyncio.get_running_loop().time
        start, allowed = clock(), settings().max_upload_seconds
        try:
            async with asyncio.timeout(min(allowed, _GRACE_SECONDS)) as timeout:
                message = await self._next()
                if not self._unread and length is not None:
                    return bytes(message["body"])
                buffer = heap.blank(size)
                while True:
                    received = buffer.tell() + len(message["body"])
                    if received > size:
                        timeout.reschedule(None)
                        await self._make_room(size := received)
                    buffer.write(message["body"])
                    if not self._unread:
                        return buffer.getvalue()
                    on_pace = start + allowed * received / max(size, 1)
                    timeout.reschedule(min(start + allowed, min(clock(), on_pace) + _GRACE_SECONDS))
                    message = await self._next()
        except TimeoutError:
            self._unread = False
            detail = (
                f"The body stalled, or came too slowly to arrive within {allowed:g} seconds. "
                "Send it with gzip or in batches, or raise LEASTWISE_MAX_UPLOAD_SECONDS."
            )
            raise LeastwiseError("upload_timeout", detail) from None

    async def _make_room(self, size: int) -> None:
        check_size(size)
        await self._ticket.hold(size * BYTES_PER_BODY_BYTE, starting=size > SMALL_BODY)

    async def _next(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise Vanished
        self._unread = message.get("more_body", False)
        return message

    async def watch(self) -> None:
        """Give up the request's place as soon as its client leaves."""
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._ticket.abandon()

    async def write(self, reply: Reply, *, close: bool) -> None:
        body, send = reply.body, self._send
        self._ticket.keep(len(body))
        headers = [*reply.headers, (b"x-content-type-options", b"nosniff")]
        if body:
            headers += (b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % len(body))
        if close or self._unread:
            headers.append((b"connection", b"close"))
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        if self._unread:
            await send({"type": "http.response.body", "body": body, "more_body": True})
            await self._linger()
            await send({"type": "http.response.body"})
        elif len(body) <= MIB:
            await send({"type": "http.response.body", "body": body})
        else:
            await self._write_in_pieces(body)

    async def _linger(self) -> None:
        """Discard the rest of a refused body. Closing under a client that is still sending would lose it the reply."""
        with suppress(TimeoutError, Vanished):
            async with asyncio.timeout(settings().max_upload_seconds):
                while self._unread:
                    async with asyncio.timeout(_GRACE_SECONDS):
                        await self._next()

    async def _write_in_pieces(self, body: bytes) -> None:
        """Each piece waits for the one before, so a client that stops reading is noticed and dropped."""
        with suppress(TimeoutError):
            async with asyncio.timeout(settings().max_upload_seconds):
                for start in range(0, len(body), MIB):
                    # A copy: the transport keeps what it could not write, and a view would keep the whole reply.
                    piece, more = body[start : start + MIB], start + MIB < len(body)
                    async with asyncio.timeout(2 * _GRACE_SECONDS):
                        await self._send({"type": "http.response.body", "body": piece, "more_body": more})
