"""Clients that offer to upgrade to HTTP/2 are answered in HTTP/1.1, with their bodies read."""

import json
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.servers import program
from tests.web.wire import LINE, answer, large_fit

BODY = json.dumps(LINE).encode()
OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


def request(body=BODY, headers=OFFER):
    return b"POST /fit HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)


def connect(server):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@pytest.mark.parametrize("rows", [30, 10_000])
def test_curl_with_http2(server, rows):
    body, expected = large_fit(rows)
    command = [program("curl"), "--silent", "--noproxy", "*", "--http2", "--json", "@-", f"{server.url}/fit"]
    reply = subprocess.run(command, input=body, capture_output=True, check=True).stdout
    assert json.loads(reply)["coefficients"] == pytest.approx(expected)


def test_java_s_default_client(server):
    body, expected = large_fit(1000)
    command = [program("java"), Path(__file__).with_name("Fit.java"), f"{server.url}/fit"]
    replies = subprocess.run(command, input=body, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(reply)["coefficients"] for reply in replies] == [pytest.approx(expected)] * 2


def test_an_offer_may_be_cut_anywhere_and_repeated_on_one_connection(server):
    whole = request()
    with connect(server) as connection:
        for cut in range(1, len(whole)):
            connection.sendall(whole[:cut])
            time.sleep(0.001)  # so that the parts arrive apart
            connection.sendall(whole[cut:])
            assert answer(connection)[1]["coefficients"] == [0.5, 1.5]


def test_a_body_is_never_taken_for_a_request(server):
    hidden = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    last = request(headers=b"Connection: Upgrade, close\r\nUpgrade: websocket\r\n")
    with connect(server) as connection, connection.makefile("rb") as replies:
        connection.sendall(request(hidden) + request() + last)
        assert re.findall(rb"HTTP/1.1 (\d+)", replies.read()) == [b"400", b"200", b"200"]


@pytest.mark.parametrize(
    "message",
    [b"CONNECT nowhere.invalid:80 HTTP/1.1\r\n\r\n", request(headers=OFFER + b"Transfer-Encoding: chunked\r\n")],
)
def test_what_is_no_request_of_ours_is_still_refused(server, message):
    with connect(server) as connection:
        connection.sendall(message)
        status, problem = answer(connection)
        assert (status, problem["code"]) == (400, "invalid_request")
        assert connection.recv(1) == b""
