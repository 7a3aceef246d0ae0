"""Only `leastwise serve` changes the process. An application that mounts the service keeps its own."""

import subprocess
import sys

_HOST = """
import gc, logging, os, signal, sys, warnings

def state():
    loggers = [logging.getLogger(name) for name in ("", "leastwise", "uvicorn")]
    return (
        [(logger.level, list(logger.handlers)) for logger in loggers],
        warnings.showwarning,
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        {name: value for name, value in os.environ.items() if "THREADS" in name or "PROMETHEUS" in name},
        sys.getswitchinterval(),
        gc.get_freeze_count(),
    )

from fastapi import FastAPI
from fastapi.testclient import TestClient
from prometheus_client import Counter, generate_latest

before = state()
from leastwise.web import create_app

Counter("the_hosts", "A metric of the host")
host = FastAPI()
host.mount("/stats", create_app())
with TestClient(host) as client:
    assert client.post("/stats/fit", json={"X": [0, 0, 2, 2], "y": [0, 1, 3, 4]}).json()["coefficients"] == [0.5, 1.5]
    ours = client.get("/stats/metrics").text
assert "leastwise_requests_total" in ours and "the_hosts" not in ours
assert b"leastwise" not in generate_latest()
assert state() == before, (before, state())
"""


def test_a_mounted_service_leaves_the_process_and_its_output_alone():
    run = subprocess.run([sys.executable, "-c", _HOST], capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr
