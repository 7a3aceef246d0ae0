"""Prometheus metrics. Each of several workers writes to a file in shared memory, and any of them adds these up."""

import os
from functools import cache
from pathlib import Path
from typing import get_args

import psutil
from prometheus_client import (
    GC_COLLECTOR,
    PLATFORM_COLLECTOR,
    PROCESS_COLLECTOR,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

from leastwise.errors import Code

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}

# Not the global registry, which belongs to any application that this one is mounted in.
_REGISTRY = CollectorRegistry()
for _collector in (GC_COLLECTOR, PLATFORM_COLLECTOR, PROCESS_COLLECTOR):
    _REGISTRY.register(_collector)

_REQUESTS = Counter("leastwise_requests", "Requests answered", ["method", "route", "status"], registry=_REGISTRY)
_SECONDS = Histogram(
    "leastwise_request_seconds", "Time from headers to reply", ["route"], buckets=_BUCKETS, registry=_REGISTRY
)
QUEUED = Gauge(
    "leastwise_requests_queued",
    "Requests waiting for memory or a thread",
    multiprocess_mode="livesum",
    registry=_REGISTRY,
)
RUNNING = Gauge(
    "leastwise_requests_running", "Requests at work in a thread", multiprocess_mode="livesum", registry=_REGISTRY
)
ERRORS = Counter("leastwise_errors", "Errors, by the code in the reply", ["code"], registry=_REGISTRY)
# Prometheus sees no increase in a series that begins at 1, so an alert would miss the first error.
for _code in get_args(Code):
    if _code != "unreachable":  # only the client raises it
        ERRORS.labels(_code)


def count(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _series(method if method in _METHODS else "other", route, status)
    requests.inc()
    durations.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(route)


def exposition() -> bytes:
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    if not folder:
        return generate_latest(_REGISTRY)
    # A worker that was killed could not zero its gauges.
    for file in Path(folder).glob("gauge_livesum_*.db"):
        pid = int(file.stem.removeprefix("gauge_livesum_"))
        if not psutil.pid_exists(pid):
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
