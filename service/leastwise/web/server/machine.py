"""The memory and cores that the service may really use. In a container these are less than the machine shows."""

import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from leastwise.limits import MIB, settings
from leastwise.solver.threads import visible_cores

# An idle worker with every library loaded, and what small requests may overdraw.
_WORKER_BYTES = 300 * MIB
_LEAST_BYTES = 32 * MIB
# The rest is kept back for what the estimates miss.
_USABLE_SHARE = 0.9
# Past `memory.high` a process is not killed, but is slowed almost to a halt. The last name is that of version 1.
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")


def memory_for_each(workers: int) -> int:
    """The bytes that one worker may promise to requests."""
    total = settings().memory_bytes or min([psutil.virtual_memory().total, *memory_limits()])
    share = min([total / workers, *_address_space_left()])
    return max(int(_USABLE_SHARE * share) - _WORKER_BYTES, _LEAST_BYTES)


def memory_in_use() -> int:
    """The bytes that this worker really holds for requests."""
    return psutil.Process().memory_info().rss - _WORKER_BYTES


def _address_space_left() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave. They count pages that libraries reserve and never touch."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                yield limit - taken


def cores_for_each(workers: int) -> int:
    total = settings().cpus or int(min([visible_cores(), *cpu_quotas()]))
    return max(1, total // workers)


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    for group in _control_groups(root, "memory"):
        for name in _MEMORY_LIMITS:
            yield from _numbers(group / name)


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    for group in _control_groups(root, "cpu"):
        version_2 = _numbers(group / "cpu.max")
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match version_2 or version_1:
            case [quota, period]:
                yield quota / period


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's control group and those above it, in version 1 or 2. Each one's limit binds."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for level in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / level


def _numbers(file: Path) -> list[int]:
    # No limit is written "max" or "-1".
    return [int(word) for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
