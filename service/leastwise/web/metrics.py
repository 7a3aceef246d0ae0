"""Prometheus metrics. Each of several workers writes to a file in shared memory, and any of them adds these up."""

import os
from functools import cache
from pathlib import Path

import psutil
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}

_REQUESTS = Counter("leastwise_requests", "Requests answered", ["method", "route", "status"])
_SECONDS = Histogram("leastwise_request_seconds", "Time from headers to reply", ["route"], buckets=_BUCKETS)
ERRORS = Counter("leastwise_errors", "Errors, by the code in the reply", ["code"])
QUEUED = Gauge("leastwise_requests_queued", "Requests waiting for memory or a thread", multiprocess_mode="livesum")
RUNNING = Gauge("leastwise_requests_running", "Requests at work in a thread", multiprocess_mode="livesum")


def count(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _series(method if method in _METHODS else "other", route, status)
    requests.inc()
    durations.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(route)


def exposition() -> bytes:
    if not (folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR")):
        return generate_latest(REGISTRY)
    # A worker that was killed could not zero its gauges.
    for file in Path(folder).glob("gauge_live*.db"):
        if not psutil.pid_exists(pid := int(file.stem.rpartition("_")[2])):
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
