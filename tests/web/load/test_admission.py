"""Overload, clients that are slow or leave, and the memory that is left afterwards."""

import gzip
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from leastwise.limits import MIB

from tests.servers import need, serving, wait_until
from tests.web.wire import (
    JSON,
    LINE,
    LINE_CSV,
    answer,
    begin,
    begin_admitted,
    holding,
    large_fit,
    measure,
    peak_resident,
    post,
    refused,
    resident,
)

MEMORY = 451 * MIB
# A body that leaves no room for a second large one, in the 106 MiB that requests have.
FILLING = 40 * MIB


@pytest.fixture(scope="module")
def small():
    with serving(memory_bytes=MEMORY, queue_seconds=1) as server:
        yield server


@pytest.fixture(scope="module")
def large():
    return large_fit(30_000)


def test_twenty_large_fits_end_in_right_answers_or_503s_within_the_memory(small, large):
    need(sys.platform == "linux", "Linux")
    body, expected = large
    with ThreadPoolExecutor(20) as clients:
        replies = list(clients.map(lambda _: post(small, "/fit", body), range(20)))
    assert 200 in {status for status, _, _ in replies}
    for status, headers, reply in replies:
        if status == 200:
            np.testing.assert_allclose(reply["coefficients"], expected)
        else:
            assert (status, reply["code"], headers["Retry-After"]) == (503, "overloaded", "2")
    assert peak_resident(small) < MEMORY


def test_when_full_large_work_is_turned_away_and_small_work_flows(small, large):
    with holding(small, FILLING):
        reply = small.http.post("/fit", content=large[0], headers=JSON)
        refused(reply, 503, "overloaded")
        assert int(reply.headers["Retry-After"]) > 0
        assert small.http.post("/predict", json={"coefficients": [1, 2], "X": [3]}).json()["predictions"] == [7]
        upload = small.http.post("/fit", files={"file": ("rows.csv", LINE_CSV)}, data={"formula": "y ~ x"})
        assert upload.json()["coefficients"] == [0.5, 1.5]
        assert small.http.get("/health").is_success


def test_a_promise_of_bytes_holds_no_memory(small, large):
    with begin_admitted(small, FILLING) as first, begin_admitted(small, FILLING) as second:
        for connection in first, second:
            connection.sendall(b"{")
        assert post(small, "/fit", large[0])[0] == 200


def test_uploads_that_can_t_all_fit_at_once_take_turns(large):
    with serving(memory_bytes=MEMORY, queue_seconds=60) as server, ThreadPoolExecutor(8) as clients:
        statuses = clients.map(lambda _: post(server, "/fit", large[0])[0], range(8))
        assert list(statuses) == [200] * 8


def test_a_client_that_leaves_hands_its_memory_to_the_queue(small, large):
    with ThreadPoolExecutor() as clients:
        with holding(small, FILLING):
            waiting = clients.submit(post, small, "/fit", large[0])
            wait_until(lambda: measure(small, "leastwise_requests_queued") == 1)
        assert waiting.result()[0] == 200
    assert measure(small, "leastwise_requests_queued") == 0


def test_work_that_waits_for_memory_is_given_up_when_its_client_leaves(small):
    body = json.dumps({"X": np.random.default_rng(5).integers(0, 9, size=(10, 500)).tolist()}).encode()
    with holding(small, FILLING):
        with begin(small, len(body), body, "/correlation"):
            wait_until(lambda: measure(small, "leastwise_requests_queued") == 1)
        wait_until(lambda: measure(small, "leastwise_requests_total", route="/correlation", status="499") == 1)
        assert measure(small, "leastwise_requests_running") == 0


def test_large_work_on_stored_models_leaves_the_database_s_threads_free():
    rows = np.arange(4000)
    data = {"y": (rows % 7).tolist(), "g": (rows % 800).tolist()}
    body = json.dumps({"data": data, "formula": "y ~ factor(g)", "store_as": "wide"}).encode()
    with serving(cpus=1) as server, ExitStack() as clients:
        for _ in range(8):
            clients.enter_context(begin(server, len(body), body))
        wait_until(lambda: measure(server, "leastwise_requests_queued") > 0)
        assert server.http.get("/models").is_success


def test_work_that_could_never_fit_is_too_large_not_overloaded(small):
    X = np.random.default_rng(4).integers(0, 9, size=(10, 1900)).tolist()
    compressed = {"content": gzip.compress(bytes(100 * MIB), 1), "headers": JSON | {"Content-Encoding": "gzip"}}
    for arguments in {"json": {"X": X}}, compressed:
        assert "LEASTWISE_MEMORY_BYTES" in refused(small.http.post("/correlation", **arguments), 413, "too_large")


def test_slow_clients_are_dropped_and_free_what_they_held(large):
    with serving(memory_bytes=MEMORY, max_upload_seconds=2) as server:
        headless = socket.create_connection(("127.0.0.1", server.port), timeout=20)
        headless.sendall(b"POST /fit HTTP/1.1\r\nHo")
        with headless, begin(server, 100) as silent, begin(server, FILLING, b'{"X": [') as stalled:
            assert headless.recv(1) == b""
            for connection in silent, stalled:
                status, problem = answer(connection)
                assert (status, "LEASTWISE_MAX_UPLOAD_SECONDS" in problem["detail"]) == (408, True)
        body = json.dumps({"coefficients": [[1 / 3] * 50] * 2, "X": list(range(30_000))}).encode()
        with begin(server, len(body), body, "/predict"):
            wait_until(lambda: measure(server, "leastwise_requests_total", route="/predict", status="200"))
            begin_admitted(server, 52 * MIB).close()


def test_memory_returns_after_a_large_request_and_stays_flat(server, large):
    need(sys.platform == "linux", "Linux")
    medium = large_fit(2000)[0]

    def soak(rounds):
        for number in range(rounds):
            fit = server.http.post("/fit", json=LINE | {"feature_names": [f"x{rounds}_{number}"]}).json()
            replies = [
                server.http.post("/predict", json={"model": fit["model"], "X": [number]}),
                server.http.post("/fit?formula=y~x", content=LINE_CSV, headers={"Content-Type": "text/csv"}),
                server.http.post("/fit", content=medium, headers=JSON),
                server.http.post("/fit", content=medium[:-1], headers=JSON),
            ]
            assert [reply.status_code for reply in replies] == [200, 200, 200, 400]

    soak(10)
    before = resident(server)
    assert post(server, "/fit", large_fit(120_000)[0])[0] == 200
    soak(50)
    wait_until(lambda: resident(server) < before + 15 * MIB)
