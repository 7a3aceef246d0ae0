"""Real servers for tests, and the rule for a part that is not installed."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-c", "from leastwise.cli import main; main()"]


def need(found, what):
    """Return `found`. If it is missing, skip the test on a user's machine and fail it in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=20):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition did not come true in time."
        time.sleep(0.05)
    return value


def program(name):
    """The path of an installed program. Debian keeps servers in /usr/sbin, which is not on every user's path."""
    return need(shutil.which(name) or shutil.which(name, path="/usr/sbin"), name)


@contextmanager
def running(command, port, **options):
    """Run another program's server, from when it listens on `port`."""

    def is_listening():
        assert process.poll() is None, f"{command[0]} stopped."
        sockets = psutil.Process(process.pid).net_connections()
        return any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets)

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(is_listening)
            yield process
        finally:
            process.terminate()


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    url: str
    http: httpx.Client
    log_file: Path

    def log(self):
        return self.log_file.read_text()

    def lines(self):
        return [json.loads(line) for line in self.log().splitlines()]

    def workers(self, count):
        """The process ids of the workers, once `count` of them have started."""
        wait_until(lambda: self.log().count("Application startup complete") == count, seconds=60)
        return [line["pid"] for line in self.lines() if line["message"] == "Application startup complete."]

    def is_up(self):
        assert self.process.poll() is None, f"The server stopped:\n{self.log()}"
        try:
            return self.http.get("/health").is_success
        except httpx.TransportError:
            return False

    def kill(self):
        """`kill -9` the server and its workers."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@contextmanager
def serving(*, workers=1, host="127.0.0.1", port=None, arguments=(), preexec_fn=None, stdout=None, **settings):
    """Run `leastwise serve`. Keywords are settings, as in `max_body_bytes=1000`; the database is a new SQLite file."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        settings = {"database_url": f"sqlite:///{folder}/models.db", "drain_seconds": 0} | settings
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LEASTWISE_")}
        environment |= {f"LEASTWISE_{name.upper()}": str(value) for name, value in settings.items()}
        log_file = Path(folder, "log")
        with log_file.open("ab") as log:
            process = subprocess.Popen(
                [*COMMAND, "serve", "--host", host, "--port", str(port), "--workers", str(workers), *arguments],
                env=environment,
                stdout=stdout or log,
                stderr=log,
                start_new_session=True,
                preexec_fn=preexec_fn,
            )
        server = Server(process, port, url, http, log_file)
        try:
            wait_until(server.is_up, seconds=60)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(10)
            finally:
                server.kill()
