"""The memory and cores that the service may really use. In a container these are less than the machine shows."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from leastwise.limits import MIB, settings

# An idle worker with every library loaded, and the small work that runs unmetered.
_WORKER_BYTES = 200 * MIB
_LEAST_BYTES = 32 * MIB


def memory_for_each(workers: int) -> int:
    """The bytes that one worker may promise to requests. A tenth is kept back for what the estimates miss."""
    total = settings().memory_bytes or min([psutil.virtual_memory().total, *memory_limits()])
    share = min([total / workers, *_address_space_left()])
    return max(int(0.9 * share) - _WORKER_BYTES, _LEAST_BYTES)


def memory_in_use() -> int:
    """The bytes that this worker really holds for requests."""
    return psutil.Process().memory_info().rss - _WORKER_BYTES


def _address_space_left() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave. They count pages that libraries reserve and never touch."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def cores_for_each(workers: int) -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(settings().cpus or min([visible, *cpu_quotas()])) // workers)


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    for group in _control_groups(root, "memory"):
        yield from _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    for group in _control_groups(root, "cpu"):
        numbers = (_numbers(group / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
        match [number for found in numbers for number in found]:
            case [quota, period]:
                yield quota / period


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's control group and those above it, in version 1 or 2. Each one's limit binds."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / level for level in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    # No limit is written "max" or "-1".
    return [int(word) for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
