"""How work answers to whoever runs it: it reserves its cost before it starts, and asks whether it may go on.

The service supervises each request. A Python caller has no supervisor, so nothing waits, stops or is refused.
"""

from contextvars import ContextVar
from typing import NamedTuple, Protocol


class Cost(NamedTuple):
    """What one stage of the work needs. `costs.py` makes every estimate."""

    memory: int  # bytes, beyond what the request holds already
    operations: float = 0  # the time, as multiplications and additions in a matrix product
    reply: int = 0  # bytes of the whole reply, which is made last, on top of whatever the stages keep


class Supervisor(Protocol):
    def reserve(self, cost: Cost) -> None:
        """Wait until there is room for this stage, or raise."""

    def check(self) -> None:
        """Raise if the work should stop. Any thread may call this, and often."""


supervisor: ContextVar[Supervisor | None] = ContextVar("supervisor", default=None)


def reserve(cost: Cost) -> None:
    if (current := supervisor.get()) is not None:
        current.reserve(cost)


def checkpoint() -> None:
    """A place where long work may be stopped. Call it between blocks."""
    if (current := supervisor.get()) is not None:
        current.check()
