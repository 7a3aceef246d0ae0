"""Work on several cores. The data alone decides how it is split, so the answer does not depend on the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from leastwise.budget import checkpoint

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# Multiplications in a task: enough to be worth handing to a thread, and few enough to stop soon when told.
_LEAST_IN_TASK = 5_000_000
_MOST_IN_TASK = 500_000_000
_TASKS_TO_SHARE = 16
_SECONDS_TO_START = 0.005

_local = threading.local()


def allowed() -> int:
    """How many threads one pass may use."""
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(setting))
    return visible_cores()


def visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "leastwise", lambda: setattr(_local, "in_pool", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_order(work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
    """`work` on each task, with a checkpoint before it. Only a few outcomes wait to be taken at a time."""
    # A thread of the pool that waited for the pool could wait for ever.
    if len(tasks) < 2 or hasattr(_local, "in_pool") or (threads := allowed()) == 1:
        for task in tasks:
            checkpoint()
            yield work(task)
        return
    begun: deque[tuple[Task, Future[Outcome]]] = deque()
    try:
        for task in tasks:
            checkpoint()
            # The context holds the supervisor, and NumPy's treatment of floating-point errors.
            begun.append((task, _pool(threads).submit(copy_context().run, work, task)))
            if len(begun) > 2 * threads:
                yield _outcome(work, *begun.popleft())
        while begun:
            checkpoint()
            yield _outcome(work, *begun.popleft())
    finally:
        for _, future in begun:
            future.cancel()


def _outcome(work: Callable[[Task], Outcome], task: Task, future: Future[Outcome]) -> Outcome:
    """If the pool is too busy to start a task, the caller does it, so short work never waits behind long work."""
    if not (future.running() or future.done()):
        wait([future], _SECONDS_TO_START)
    return work(task) if future.cancel() else future.result()


def in_slices(work: Callable[[slice], Outcome], count: int, cost_of_one: float) -> list[Outcome]:
    """`work` on slices that cover `count` independent items, each of which takes so many multiplications."""
    cost = count * cost_of_one
    if cost < 2 * _LEAST_IN_TASK:
        return [work(slice(0, count))]
    pieces = min(count, int(max(min(cost / _LEAST_IN_TASK, _TASKS_TO_SHARE), cost / _MOST_IN_TASK)))
    slices = [slice(count * piece // pieces, count * (piece + 1) // pieces) for piece in range(pieces)]
    return list(in_order(work, slices))
