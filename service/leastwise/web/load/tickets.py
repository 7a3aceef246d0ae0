"""Middleware that gives each request a ticket, holds memory for its body as that arrives, and takes it all back."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leastwise import costs
from leastwise.limits import settings
from leastwise.web.bodies import declared_length
from leastwise.web.bodies.compression import check_size
from leastwise.web.load.admission import Admission, Need, Ticket
from leastwise.web.server import heap

TICKET = "leastwise.ticket"
# The server buffers as much for any connection, so to count a body of this size would guard nothing.
_UNCOUNTED_BYTES = 1 << 16
_QUIET_SECONDS = 0.5


class AdmissionMiddleware:
    """`workers` is the number of the service's own processes, or None inside another program's."""

    def __init__(self, app: ASGIApp, admission: Admission, workers: int | None) -> None:
        self.app, self._admission = app, admission
        self._owns_process = workers is not None
        self._has_siblings = workers is not None and workers > 1
        self._cleaning: asyncio.TimerHandle | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        ticket = scope[TICKET] = Ticket(self._admission)
        length = declared_length(scope)
        if length is None or length > min(_UNCOUNTED_BYTES, settings().max_body_bytes):
            receive = _within_memory(receive, ticket, length or 0)

        async def release_and_send(message: Message) -> None:
            if ticket.has_asked:
                self._release_for(message, ticket)
            await send(message)

        try:
            await self.app(scope, receive, release_and_send)
        finally:
            if ticket.has_asked:
                scope["log"]["memory"] = ticket.most_memory
                self._admission.abandon(ticket)
                self._admission.release(ticket)
                if ticket.is_large and self._owns_process:
                    self._clean_when_quiet()

    def _release_for(self, message: Message, ticket: Ticket) -> None:
        """While a reply is sent, its request holds no place, and no more memory than the reply takes."""
        if message["type"] == "http.response.start":
            self._admission.release(ticket, keep=ticket.memory)
            if ticket.is_large and self._has_siblings and self._admission.is_working:
                # A connection stays with the worker that accepted it. A new one may find a worker that is idle.
                message["headers"] = [*message["headers"], (b"connection", b"close")]
        else:
            self._admission.release(ticket, keep=len(message.get("body", b"")))

    def _clean_when_quiet(self) -> None:
        if self._cleaning:
            self._cleaning.cancel()
        self._cleaning = asyncio.get_running_loop().call_later(_QUIET_SECONDS, heap.give_back)


def _within_memory(receive: Receive, ticket: Ticket, declared: int) -> Receive:
    arrived = 0

    async def make_room() -> None:
        length = max(arrived, declared)
        check_size(length)
        await ticket.acquire(Need(costs.body(arrived).memory, whole_upload=costs.body(length).memory))

    async def receive_piece() -> Message:
        nonlocal arrived
        if declared and not arrived:
            # A body that can't be taken is refused before the client is asked for it.
            await make_room()
        message = await receive()
        if piece := message.get("body"):
            arrived += len(piece)
            await make_room()
        return message

    return receive_piece
