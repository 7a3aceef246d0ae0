"""The service inside another application, and under a root path."""

import asyncio
import subprocess
import sys
import threading

import httpx
import numpy as np
import pytest
from leastwise.web import create_app, probes

from tests.web.host import LEVELS, hosting, under_uvicorn
from tests.web.wire import JSON, LINE, LINE_CSV, large_fit, refused


@pytest.fixture(scope="module")
def host():
    with hosting() as running:
        yield running


def test_every_kind_of_body_reaches_a_mounted_route_through_the_host_s_middleware(host):
    upload = host.http.post("/stats/fit", files={"file": ("rows.csv", LINE_CSV)}, data={"formula": "y ~ x"})
    for reply in host.http.post("/stats/fit", json=LINE), upload:
        assert (reply.json()["coefficients"], reply.headers["X-Host"]) == ([0.5, 1.5], "yes")
    body, expected = large_fit(50_000)
    reply = host.http.post("/stats/fit?include=fitted&include=residuals", content=body, headers=JSON).json()
    np.testing.assert_allclose(reply["coefficients"], expected)
    assert len(reply["fitted"]) == 50_000


def test_errors_and_the_document_know_the_prefix(host):
    for path in "/stats/fits", "/stats/page/absent.js":
        assert "at /stats/docs." in refused(host.http.get(path), 404, "not_found")
    assert host.http.get("/stats/fit").headers["Allow"] == "POST"
    assert host.http.get("/stats/openapi.json").json()["servers"][0] == {"url": "/stats"}


def test_the_host_keeps_its_logging_and_its_own_calls_have_no_limits(host):
    data = {"g": [*range(LEVELS)] * 2, "y": [*range(2 * LEVELS)]}
    reply = host.http.post("/stats/fit", json={"data": data, "formula": "y ~ factor(g)"})
    assert "LEASTWISE_MAX_LEVELS" in refused(reply, 413, "too_large")
    # On the same connection, and after a body that made the server pause its reading.
    assert host.http.post("/stats/fit", content=large_fit(5000)[0], headers=JSON).is_success
    assert host.http.get("/own-fit").json() == LEVELS
    assert host.log().endswith("host: fitting\n")
    assert "request_id" not in host.log()


def test_without_keys_a_mounted_service_stores_nothing(host):
    refused(host.http.get("/stats/models"), 403, "forbidden")
    refused(host.http.post("/stats/fit", json=LINE | {"store_as": "line"}), 403, "forbidden")


def test_with_keys_it_does():
    key = {"Authorization": "Bearer sesame"}
    with hosting(api_keys="ann:sesame") as host:
        refused(host.http.post("/stats/fit", json=LINE), 401, "unauthorized")
        host.http.post("/stats/fit", json=LINE | {"store_as": "line"}, headers=key)
        reply = host.http.post("/stats/predict", json={"model": "line", "X": [2]}, headers=key)
        assert reply.json()["predictions"] == [3.5]


def test_the_application_runs_by_itself_under_any_server():
    with under_uvicorn("leastwise.web:create_app") as server:
        assert server.http.post("/fit", json=LINE).json()["coefficients"] == [0.5, 1.5]


def test_requests_wait_until_the_solver_is_loaded_and_only_health_answers_before(monkeypatch):
    loaded = threading.Event()
    monkeypatch.setattr(probes, "warm_up", lambda: loaded.wait(30))
    probes.warming.cache_clear()

    async def start():
        client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app()), base_url="http://localhost")
        impatient, patient = (asyncio.create_task(client.post("/fit", json=LINE)) for _ in range(2))
        done, _ = await asyncio.wait([impatient, patient], timeout=0.2)
        assert not done
        impatient.cancel()
        assert (await client.get("/health")).is_success
        assert "starting" in refused(await client.get("/ready"), 503, "overloaded")
        loaded.set()
        assert (await patient).json()["coefficients"] == [0.5, 1.5]
        assert (await client.get("/ready")).is_success

    asyncio.run(start())


def test_the_server_can_be_imported_before_numpy_is():
    check = "import sys, leastwise.web.server.launch; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
