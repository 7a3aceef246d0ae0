"""Work announces its cost before it starts, so that a service can move it to a thread, queue it or refuse it."""

from collections.abc import Callable
from contextvars import ContextVar

# Set by the service for each request. A Python caller has no overseer, and every claim succeeds.
overseer: ContextVar[Callable[[int, float], None] | None] = ContextVar("overseer", default=None)


def claim(memory: int, operations: float = 0) -> None:
    """Announce a step that is about to allocate `memory` bytes and do that many floating-point `operations`."""
    if (oversee := overseer.get()) is not None:
        oversee(memory, operations)
