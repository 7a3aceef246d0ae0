"""Who may use a worker's memory and threads now, who waits, and who is turned away. Used on the event loop only."""

import asyncio
from dataclasses import dataclass
from enum import Enum, auto

from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, settings
from leastwise.web import metrics
from leastwise.web.server import heap

LONGEST_QUEUE = 200
# A body of this size takes a few milliseconds, which is not worth a thread.
SMALL_BODY = MIB // 2
# A body and what it usually decodes to. Work that needs more says so with `budget.claim`.
BYTES_PER_BODY_BYTE = 2
# Large requests start only within this share of memory. The rest is for small ones, and for claims by running work.
_STARTING_SHARE = 0.7
_QUIET_SECONDS = 0.5


class Lane(Enum):
    """Where work runs. Each lane has its own threads, so neither large fits nor a hung database hold up the rest."""

    LOOP = auto()
    LIGHT = auto()
    STORAGE = auto()
    HEAVY = auto()


class Vanished(BaseException):
    """The client has gone, so there is nobody to work for."""


@dataclass
class Pool:
    size: int
    used: int = 0

    def has_room(self, amount: int, share: float) -> bool:
        # What is too large for the share still starts when the pool is all but idle.
        return self.used + amount <= self.size * (share if self.used > self.size / 10 else 1)


class Admission:
    def __init__(self, memory: int, cores: int) -> None:
        self.memory = Pool(memory)
        # At least two, so that one long fit does not shut out every other; few, because each one uses every core.
        self.threads = {Lane.LIGHT: Pool(4), Lane.STORAGE: Pool(8), Lane.HEAVY: Pool(min(max(2, cores), 4))}
        self.queue: dict[asyncio.Future[None], tuple[Pool, int, float]] = {}
        self._cleaning: asyncio.TimerHandle | None = None

    def give(self, pool: Pool, amount: int) -> None:
        pool.used -= amount
        for turn, (wanted, needed, share) in self.queue.items():
            if wanted is pool and not turn.done() and pool.has_room(needed, share):
                pool.used += needed
                turn.set_result(None)

    def clean_when_quiet(self) -> None:
        if self._cleaning:
            self._cleaning.cancel()
        self._cleaning = asyncio.get_running_loop().call_later(_QUIET_SECONDS, heap.give_back)


def overloaded() -> LeastwiseError:
    return LeastwiseError("overloaded", "The service has no room for this request now. Try again in a few seconds.")


class Ticket:
    """What one request holds."""

    __slots__ = ("_admission", "_turn", "gone", "memory")

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._turn: asyncio.Future[None] | None = None
        self.memory = 0
        self.gone = False

    @property
    def memory_of_others(self) -> int:
        return self._admission.memory.used - self.memory

    async def hold(self, memory: int, *, starting: bool = False) -> None:
        """Hold at least this much memory in all."""
        pool = self._admission.memory
        if memory > pool.size:
            raise LeastwiseError(
                "too_large",
                f"The request needs about {memory // MIB:,} MiB of memory, and a worker has {pool.size // MIB:,} MiB "
                "for requests. Send it in batches with /update, or give the service more (LEASTWISE_MEMORY_BYTES).",
            )
        if memory > self.memory:
            await self._take(pool, memory - self.memory, _STARTING_SHARE if starting else 1)
            self.memory = memory

    def keep(self, memory: int) -> None:
        """Give back all but this much."""
        if memory < self.memory:
            self._admission.give(self._admission.memory, self.memory - memory)
            self.memory = memory

    async def enter(self, lane: Lane) -> None:
        await self._take(self._admission.threads[lane], 1, 1)

    def leave(self, lane: Lane) -> None:
        self._admission.give(self._admission.threads[lane], 1)

    def abandon(self) -> None:
        self.gone = True
        if self._turn:
            self._turn.cancel()

    async def _take(self, pool: Pool, amount: int, share: float) -> None:
        queue = self._admission.queue
        if pool.has_room(amount, share):
            pool.used += amount
            return
        if len(queue) >= LONGEST_QUEUE:
            raise overloaded()
        turn = self._turn = asyncio.get_running_loop().create_future()
        queue[turn] = pool, amount, share
        try:
            with metrics.QUEUED.track_inprogress():
                await asyncio.wait([turn], timeout=settings().queue_seconds)
        finally:
            del queue[turn]
        if turn.cancelled():
            raise Vanished
        if not turn.done():
            raise overloaded()
