"""Signals, and what is left when a process is killed."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.servers import serving, wait_until
from tests.web.wire import LINE, answer, begin_admitted, refused

BODY = json.dumps(LINE).encode()


def metrics_folder(worker):
    return Path(psutil.Process(worker).environ()["PROMETHEUS_MULTIPROC_DIR"])


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def finishes_the_request_and_exits(server, connection):
    wait_until(lambda: "Waiting for connections to close" in server.log())
    connection.sendall(BODY)
    assert answer(connection)[1]["coefficients"] == [0.5, 1.5]
    assert server.process.wait(20) == 0
    assert [line["status"] for line in server.lines() if line.get("route") == "/fit"][-1] == 200
    assert {line["level"] for line in server.lines()} == {"info"}


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_the_request_in_flight(workers):
    with serving(workers=workers, drain_seconds=0.2) as server:
        server.workers(workers)
        with begin_admitted(server, len(BODY)) as connection:
            server.process.terminate()
            finishes_the_request_and_exits(server, connection)


@pytest.mark.parametrize("workers", [1, 2])
def test_while_draining_it_answers_but_is_not_ready_and_ctrl_c_ends_that(workers):
    with serving(workers=workers, drain_seconds=600) as server:
        server.workers(workers)
        assert "connection" not in server.http.post("/fit", json=LINE).headers
        server.process.terminate()
        wait_until(lambda: server.log().count("Draining") == workers)
        refused(server.http.get("/ready"), 503, "overloaded")
        assert server.http.get("/health").is_success
        reply = server.http.post("/fit", json=LINE)
        assert (reply.json()["coefficients"], reply.headers["connection"]) == ([0.5, 1.5], "close")
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(20) == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_finishes_the_request_in_flight_without_draining(workers):
    with serving(workers=workers, drain_seconds=600) as server:
        server.workers(workers)
        with begin_admitted(server, len(BODY)) as connection:
            os.killpg(server.process.pid, signal.SIGINT)
            finishes_the_request_and_exits(server, connection)


def test_workers_end_with_a_killed_parent_and_leave_nothing():
    with serving(workers=2, drain_seconds=600) as server:
        folder = metrics_folder(server.workers(2)[0])
        children = psutil.Process(server.process.pid).children()
        try:
            server.process.kill()
            wait_until(lambda: all(has_ended(child) for child in children))
        finally:
            for child in children:
                if not has_ended(child):
                    child.kill()
        assert not folder.exists()


def test_the_folder_of_a_killed_service_is_removed_and_that_of_a_living_one_is_not():
    with serving(workers=2) as killed:
        abandoned = metrics_folder(killed.workers(2)[0])
        with serving(workers=2) as other:
            others = metrics_folder(other.workers(2)[0])
            assert abandoned.exists()
            processes = psutil.Process(killed.process.pid).children()
            killed.kill()
            wait_until(lambda: all(has_ended(process) for process in processes))
        assert not abandoned.exists()
        assert not others.exists()
