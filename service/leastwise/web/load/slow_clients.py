"""Middleware that limits the time which a client may take to send a body, and to read a reply."""

import asyncio
from contextlib import suppress
from time import monotonic

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, settings
from leastwise.web.bodies import declared_length

# How long a client may be silent, and how far it may fall behind the pace that would finish in time.
_GRACE_SECONDS = 15
_REPLY_PIECE_BYTES = MIB


class SlowClientsMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        transfer = _Transfer(declared_length(scope), receive, send)
        return await self.app(scope, transfer.receive, transfer.send)


class _Transfer:
    """One request's body and reply."""

    def __init__(self, length: int | None, receive: Receive, send: Send) -> None:
        self._length, self._receive, self._send = length, receive, send
        self._is_arriving = length != 0
        self._has_stalled = False
        self._received = 0
        # Only the time spent waiting for the client counts against it, not a wait for memory.
        self._waited = 0.0

    async def receive(self) -> Message:
        if not self._is_arriving:
            return await self._receive()
        try:
            return await self._receive_in_time()
        except TimeoutError:
            self._has_stalled = True
            detail = (
                f"The body stalled, or came too slowly to arrive within {settings().max_upload_seconds:g} seconds. "
                "Send it with gzip or in batches, or raise LEASTWISE_MAX_UPLOAD_SECONDS."
            )
            raise LeastwiseError("upload_timeout", detail) from None

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if self._is_arriving:
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            await self._send(message)
        elif message["type"] != "http.response.body" or message.get("more_body"):
            await self._send(message)
        elif self._is_arriving and not self._has_stalled:
            await self._send({**message, "more_body": True})
            await self._discard_the_rest()
            await self._send({"type": "http.response.body"})
        elif len(message.get("body", b"")) > _REPLY_PIECE_BYTES:
            await self._send_in_pieces(message["body"])
        else:
            await self._send(message)

    async def _receive_in_time(self) -> Message:
        start = monotonic()
        async with asyncio.timeout(self._patience()):
            message = await self._receive()
        self._waited += monotonic() - start
        self._received += len(message.get("body", b""))
        self._is_arriving = message.get("more_body", False)
        return message

    def _patience(self) -> float:
        """The seconds to wait for the body's next piece."""
        allowed = settings().max_upload_seconds
        behind = 0.0
        if self._length:
            earned = allowed * self._received / self._length
            behind = max(self._waited - earned, 0)
        return min(_GRACE_SECONDS - behind, allowed - self._waited)

    async def _discard_the_rest(self) -> None:
        """Read a refused body to its end. Closing under a client that is still sending would lose it the reply."""
        with suppress(TimeoutError):
            while self._is_arriving:
                await self._receive_in_time()

    async def _send_in_pieces(self, body: bytes) -> None:
        """Each piece waits for the one before, so a client that stops reading is noticed and dropped."""
        with suppress(TimeoutError):
            async with asyncio.timeout(settings().max_upload_seconds):
                for start in range(0, len(body), _REPLY_PIECE_BYTES):
                    stop = start + _REPLY_PIECE_BYTES
                    # A copy: the transport keeps what it could not write, and a view would keep the whole reply.
                    message = {"type": "http.response.body", "body": body[start:stop], "more_body": stop < len(body)}
                    async with asyncio.timeout(2 * _GRACE_SECONDS):
                        await self._send(message)
                    # To a client that keeps up, sending never waits, and other requests would get no turn.
                    await asyncio.sleep(0)
