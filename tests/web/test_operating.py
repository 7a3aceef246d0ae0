"""Workers, metrics, logs, keys and CORS."""

import asyncio
import os
import signal

import httpx
import psutil
import pytest
from leastwise.web import app, routes

from tests.servers import serving, wait_until
from tests.web.wire import LINE, answer, begin, measure, post, refused

KEY = {"Authorization": "Bearer sesame-123"}
ORIGIN = "https://app.example"


@pytest.fixture(scope="module")
def guarded():
    with serving(workers=2, cpus=2, api_keys="ann:sesame-123", cors_origins=ORIGIN) as server:
        server.workers(2)
        yield server


def test_probes_need_no_key(guarded):
    assert guarded.http.get("/health").json()["status"] == "ok"
    wait_until(lambda: guarded.http.get("/ready").json()["status"] == "ready", seconds=120)


def test_a_key_is_checked_before_the_body_is_read(guarded):
    with begin(guarded, 10**8) as connection:
        assert answer(connection)[0] == 401
    reply = guarded.http.post("/fit", json=LINE)
    refused(reply, 401, "unauthorized")
    assert reply.headers["www-authenticate"] == "Bearer"


def test_workers_share_the_cores(guarded):
    workers = guarded.workers(2)
    for pid in workers:
        environment = psutil.Process(pid).environ()
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            assert environment[name] == os.environ.get(name, "1")


def test_metrics_add_up_over_the_workers(guarded):
    workers = guarded.workers(2)
    for paused in workers:
        os.kill(paused, signal.SIGSTOP)
        try:
            assert post(guarded, "/correlation", b"{}")[0] == 401
        finally:
            os.kill(paused, signal.SIGCONT)
    wait_until(lambda: measure(guarded, "leastwise_requests_total", route="/correlation", status="401") == 2)
    wait_until(lambda: {line["pid"] for line in guarded.lines() if line.get("route") == "/correlation"} == set(workers))
    assert measure(guarded, "leastwise_request_seconds_count", route="/correlation") == 2


@pytest.mark.parametrize("workers", [1, 2])
def test_errors_have_a_series_before_the_first_one(workers):
    with serving(workers=workers) as server:
        measures = server.http.get("/metrics").text
    for code in ("storage_unavailable", "internal_error", "overloaded"):
        assert f'leastwise_errors_total{{code="{code}"}} 0.0' in measures


def test_logs_and_metrics_hold_nothing_that_a_user_sent(guarded):
    http = guarded.http
    http.post("/fit?formula=private~x", json={"data": {"x": ["private"]}}, headers=KEY)
    http.get("/private")
    http.request("PURGE", "/fit")
    http.post("/fit", json=LINE, headers={"Authorization": "Bearer private", "X-Request-ID": 'private"\\'})
    reply = http.get("/models/private", headers=KEY | {"X-Request-ID": "trace-1"})
    (line,) = wait_until(lambda: [line for line in guarded.lines() if line.get("request_id") == "trace-1"])
    assert reply.headers["x-request-id"] == "trace-1"
    assert (line["route"], line["status"], line["code"]) == ("/models/{name}", 404, "model_not_found")
    measures = http.get("/metrics").text
    assert "PURGE" not in measures
    for secret in ("private", "sesame"):
        assert secret not in guarded.log() + measures


def test_a_fault_of_ours_is_a_problem_and_its_message_is_not_logged(monkeypatch, caplog):
    monkeypatch.setattr(routes, "is_tiny", lambda request: float(request.feature_names[0]))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app.create_app()), base_url="http://localhost")
    reply = asyncio.run(client.post("/correlation", json=LINE | {"feature_names": ["private"]}))
    (record,) = caplog.records
    assert record.fields["request_id"] in refused(reply, 500, "internal_error")
    assert (record.levelname, record.fields["exception"]) == ("ERROR", "ValueError")
    assert "private" not in caplog.text + reply.text


def test_the_log_gives_the_cause_of_a_database_failure(tmp_path):
    with serving(database_url=f"sqlite:///{tmp_path}/models.db") as server:
        (tmp_path / "models.db").write_bytes(b"junk" * 1000)
        refused(server.http.get("/models"), 503, "storage_unavailable")
        assert wait_until(lambda: "file is not a database" in server.log())


def test_cors_is_off_until_an_origin_is_configured(http, guarded):
    def allowed(client, origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        replies = client.options("/fit", headers=asking), client.post("/fit", json={}, headers={"Origin": origin})
        return {reply.headers.get("access-control-allow-origin") for reply in replies}

    assert allowed(http, ORIGIN) == {None}
    assert allowed(guarded.http, ORIGIN) == {ORIGIN}
    assert allowed(guarded.http, "https://other.example") == {None}
