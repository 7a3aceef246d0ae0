import socket

import pytest
from leastwise.web.access import Access

from tests.servers import serving, wait_until
from tests.store.calls import line, refused

ONE, OTHER = ({"Authorization": f"Bearer {key}"} for key in ("first-secret", "second:secret"))


def scope(**headers):
    return {"headers": [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]}


def stored_requests(document):
    return [
        ("GET", "/models", None),
        ("GET", "/models/private", None),
        ("PUT", "/models/private", {"model": document}),
        ("DELETE", "/models/private", None),
        ("POST", "/fit", line(3) | {"store_as": "private"}),
        ("POST", "/predict", {"model": "private", "X": [1]}),
        ("POST", "/update", {"model": "private", "X": [1], "y": [2]}),
        ("POST", "/merge", {"models": [document, "private"]}),
    ]


@pytest.fixture(scope="module")
def keyed():
    with serving(api_keys="one:first-secret, other:second:secret,one:spare-secret") as server:
        yield server


@pytest.mark.parametrize(
    "authorization", ["", "Bearer", "Bearer first", "Bearer one:first-secret", "Basic first-secret"]
)
def test_with_keys_every_data_route_needs_one(keyed, authorization):
    for method, path, _ in [*stored_requests({}), ("POST", "/correlation", None)]:
        reply = keyed.http.request(method, path, headers={"Authorization": authorization} if authorization else {})
        assert (reply.status_code, reply.json()["code"]) == (401, "unauthorized")
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert keyed.http.get("/health").is_success


def test_the_key_is_checked_before_the_body_is_sent(keyed):
    with socket.create_connection(("127.0.0.1", keyed.port), timeout=10) as connection:
        connection.sendall(
            b"POST /fit HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_an_owner_sees_only_their_own_models_and_no_key_is_logged(keyed):
    http = keyed.http
    http.post("/fit", json=line(2) | {"store_as": "private"}, headers=ONE)
    ask = {"model": "private", "X": [1]}
    assert http.post("/predict", json=ask, headers={"Authorization": "bearer spare-secret"}).is_success
    assert http.post("/predict", json=ask, headers=OTHER).status_code == 404
    assert http.delete("/models/private", headers=OTHER).status_code == 404
    assert http.get("/models", headers=OTHER).json() == {"models": []}
    assert http.get("/models/private", headers=ONE | {"Host": "models.example"}).is_success
    wait_until(lambda: keyed.log().count('"route":"/models/{name}"') >= 2)
    assert "secret" not in keyed.log() + http.get("/metrics").text


@pytest.mark.parametrize(
    "headers", [{"Host": "rebound.example"}, {"Origin": "https://site.example"}, {"Sec-Fetch-Site": "cross-site"}]
)
def test_without_keys_a_web_page_can_neither_read_nor_change_models(http, headers):
    stored = http.post("/fit", json=line(2) | {"store_as": "private"}).json()
    assert http.post("/predict", json={"model": "private", "X": [1]}).is_success
    for method, path, body in stored_requests(stored["model"]):
        reply = http.request(method, path, json=body, headers=headers)
        assert (reply.status_code, reply.json()["code"]) == (403, "forbidden")
    assert http.get("/models/private").json()["version"] == stored["version"]
    assert http.post("/fit", json=line(2), headers=headers).is_success


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:8000", "127.0.0.2", "[::1]:8000"])
def test_local_programs_and_the_services_own_page_are_served(host):
    access = Access("", "127.0.0.1")
    assert access.models(scope(host=host))
    assert access.models(scope(host=host, origin=f"http://{host}", sec_fetch_site="same-origin"))


@pytest.mark.parametrize(
    "headers",
    [
        {"host": ""},
        {"host": "localhost.site.example"},
        {"host": "127.0.0.1.site.example:8000"},
        {"host": "0.0.0.0:8000"},
        {"origin": "null"},
        {"origin": "http://localhost:3000"},
        {"sec_fetch_site": "same-site"},
        {"x_forwarded_for": "192.0.2.1"},
        {"forwarded": "for=192.0.2.1"},
    ],
)
def test_other_callers_are_not(headers):
    with refused("forbidden", "LEASTWISE_API_KEYS"):
        Access("", "127.0.0.1").models(scope(**{"host": "localhost:8000"} | headers))


def test_a_root_path_shows_a_proxy_that_adds_no_header():
    with refused("forbidden", "proxy"):
        Access("", "127.0.0.1").models(scope(host="127.0.0.1:8000") | {"root_path": "/stats"})


@pytest.mark.parametrize("listening", ["0.0.0.0", "::", "192.0.2.1", ""])
def test_a_service_that_listens_beyond_loopback_needs_keys_for_stored_models(listening):
    access = Access("", listening)
    assert access.owner(scope()) == ""
    with refused("forbidden", "loopback"):
        access.models(scope(host="localhost"))


@pytest.mark.parametrize("keys", ["secret", "one:", ":secret", " ", ",", "one:a secret", "one:secret,other:secret"])
def test_malformed_keys_stop_the_service_and_are_not_repeated(keys):
    with refused("invalid_request", "^(?!.*secret)Entry . of LEASTWISE_API_KEYS"):
        Access(keys, "127.0.0.1")
