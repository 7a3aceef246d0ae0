"""Workers, signals, metrics, logs, keys and CORS."""

import asyncio
import json
import os
import signal
import subprocess

import httpx
import psutil
import pytest
from leastwise.web import app, routes
from leastwise.web.server import machine

from tests.servers import COMMAND, serving, wait_until
from tests.web.wire import LINE, answer, begin, begin_admitted, measure, post, refused

KEY = {"Authorization": "Bearer sesame-123"}
ORIGIN = "https://app.example"


@pytest.fixture(scope="module")
def guarded():
    with serving(workers=2, cpus=2, api_keys="ann:sesame-123", cors_origins=ORIGIN) as server:
        wait_until(lambda: server.log().count("Application startup complete") == 2)
        yield server


def lines(server):
    return [json.loads(line) for line in server.log().splitlines()]


def test_probes_need_no_key(guarded):
    assert [guarded.http.get(path).json()["status"] for path in ("/health", "/ready")] == ["ok", "ready"]


def test_a_key_is_checked_before_the_body_is_read(guarded):
    with begin(guarded, 10**8) as connection:
        assert answer(connection)[0] == 401
    reply = guarded.http.post("/fit", json=LINE)
    refused(reply, 401, "unauthorized")
    assert reply.headers["www-authenticate"] == "Bearer"


def test_workers_share_the_cores(guarded):
    workers = {line["pid"] for line in lines(guarded) if line["message"] == "Application startup complete."}
    for pid in workers:
        environment = psutil.Process(pid).environ()
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
            assert environment[name] == os.environ.get(name, "1")


def test_metrics_add_up_over_the_workers(guarded):
    workers = [line["pid"] for line in lines(guarded) if line["message"] == "Application startup complete."]
    for paused in workers:
        os.kill(paused, signal.SIGSTOP)
        try:
            assert post(guarded, "/correlation", b"{}")[0] == 401
        finally:
            os.kill(paused, signal.SIGCONT)
    wait_until(lambda: measure(guarded, "leastwise_requests_total", route="/correlation", status="401") == 2)
    assert {line["pid"] for line in lines(guarded) if line.get("route") == "/correlation"} == set(workers)
    assert measure(guarded, "leastwise_request_seconds_count", route="/correlation") == 2


def test_logs_and_metrics_hold_nothing_that_a_user_sent(guarded):
    http = guarded.http
    http.post("/fit?formula=private~x", json={"data": {"x": ["private"]}}, headers=KEY)
    http.get("/private")
    http.request("PURGE", "/fit")
    http.post("/fit", json=LINE, headers={"Authorization": "Bearer private", "X-Request-ID": 'private"\\'})
    reply = http.get("/models/private", headers=KEY | {"X-Request-ID": "trace-1"})
    (line,) = wait_until(lambda: [line for line in lines(guarded) if line.get("request_id") == "trace-1"])
    assert reply.headers["x-request-id"] == "trace-1"
    assert (line["route"], line["status"], line["code"]) == ("/models/{name}", 404, "model_not_found")
    measures = http.get("/metrics").text
    assert "PURGE" not in measures
    for secret in ("private", "sesame"):
        assert secret not in guarded.log() + measures


def test_a_fault_of_ours_is_a_problem_and_its_message_is_not_logged(monkeypatch, capfd):
    monkeypatch.setattr(routes, "is_tiny", lambda request: float(request.feature_names[0]))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app.create_app()), base_url="http://localhost")
    reply = asyncio.run(client.post("/correlation", json=LINE | {"feature_names": ["private"]}))
    line = json.loads(capfd.readouterr().out)
    assert line["request_id"] in refused(reply, 500, "internal_error")
    assert (line["level"], line["exception"]) == ("error", "ValueError")
    assert "private" not in json.dumps(line) + reply.text


def test_the_log_gives_the_cause_of_a_database_failure(tmp_path):
    (tmp_path / "models.db").write_bytes(b"junk" * 1000)
    with serving(database_url=f"sqlite:///{tmp_path}/models.db") as server:
        refused(server.http.get("/models"), 503, "storage_unavailable")
        assert "file is not a database" in server.log()


def test_cors_is_off_until_an_origin_is_configured(http, guarded):
    def allowed(client, origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        replies = client.options("/fit", headers=asking), client.post("/fit", json={}, headers={"Origin": origin})
        return {reply.headers.get("access-control-allow-origin") for reply in replies}

    assert allowed(http, ORIGIN) == {None}
    assert allowed(guarded.http, ORIGIN) == {ORIGIN}
    assert allowed(guarded.http, "https://other.example") == {None}


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_the_request_in_flight(workers):
    body = json.dumps(LINE).encode()
    with serving(workers=workers) as server, begin_admitted(server, len(body)) as connection:
        server.process.terminate()
        wait_until(lambda: "Waiting for connections to close" in server.log())
        connection.sendall(body)
        assert answer(connection)[1]["coefficients"] == [0.5, 1.5]
        assert server.process.wait(20) == 0
        with pytest.raises(httpx.TransportError):
            server.http.get("/health")


@pytest.mark.parametrize("name", ["MAX_BODY_BYTES", "API_KEYS", "DATABASE_URL"])
def test_a_bad_setting_stops_the_start_with_its_name(name):
    environment = os.environ | {f"LEASTWISE_{name}": "private"}
    run = subprocess.run(
        [*COMMAND, "serve", "--port", "0"], env=environment, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 2
    assert f"LEASTWISE_{name}" in run.stderr
    assert "private" not in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "2000", "cpu.max": "150000 100000"}),
        (
            "0::/pod/box",
            {
                "pod/memory.max": "2000",
                "pod/box/memory.max": "max",
                "pod/cpu.max": "max 100000",
                "pod/box/cpu.max": "75000 50000",
            },
        ),
        (
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
            {
                "memory/memory.limit_in_bytes": "2000",
                "cpu,cpuacct/cpu.cfs_quota_us": "150000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_a_container_s_limits_are_read_from_its_control_groups(tmp_path, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(machine.memory_limits(tmp_path)) == [2000]
    assert list(machine.cpu_quotas(tmp_path)) == [1.5]
