"""The answers to `budget.claim`, for one attempt at a request."""

import asyncio
import time

from leastwise.budget import Cost
from leastwise.limits import MIB
from leastwise.web.admission import Lane, Ticket, Vanished
from leastwise.web.endpoints import Move
from leastwise.web.server import machine

_SMALL_MEMORY = 32 * MIB
_SMALL_OPERATIONS = 5e7
_LOOP_SECONDS = 0.03


class SmallWork:
    """Runs unmetered, until its claims show that it is not small after all."""

    memory, operations = 0, 0.0

    def check(self) -> None:
        self.reserve(Cost(0))

    def reserve(self, cost: Cost) -> None:
        memory, operations = cost
        self.memory += memory
        self.operations += operations
        if self.memory > _SMALL_MEMORY or self.operations > _SMALL_OPERATIONS:
            raise Move(Lane.HEAVY)


class LoopWork(SmallWork):
    """Small work on the event loop. Claims are estimates and every request waits for this one, so it is timed too."""

    def __init__(self) -> None:
        # The thread's own time, so that a busy machine does not send small requests to queue behind large ones.
        self._deadline = time.thread_time() + _LOOP_SECONDS

    def reserve(self, cost: Cost) -> None:
        super().reserve(cost)
        if time.thread_time() > self._deadline:
            raise Move(Lane.HEAVY)


class MeteredWork:
    """Runs in a thread, which waits at each claim until the request holds the memory for it."""

    def __init__(self, ticket: Ticket, loop: asyncio.AbstractEventLoop) -> None:
        self._ticket, self._loop = ticket, loop
        self._body = ticket.memory
        self._claimed = self._measured_at = 0

    def check(self) -> None:
        if self._ticket.gone:
            raise Vanished

    def reserve(self, cost: Cost) -> None:
        memory = cost.memory
        self.check()
        self._claimed += memory
        needed = self._body + memory
        # Earlier steps may have kept what they claimed, or freed it. The size of the process tells which.
        if self._claimed - self._measured_at > _SMALL_MEMORY:
            self._measured_at = self._claimed
            kept = machine.memory_in_use() - self._ticket.memory_of_others
            needed = max(needed, min(kept + memory, self._body + self._claimed))
        if needed > self._ticket.memory:
            asyncio.run_coroutine_threadsafe(self._ticket.hold(int(needed)), self._loop).result()
