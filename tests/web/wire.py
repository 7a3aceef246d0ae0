"""What the tests of the service share: synthetic bodies, raw connections and the shape of an error."""

import http.client
import json
import socket

import numpy as np
import orjson
import psutil
from prometheus_client.parser import text_string_to_metric_families

JSON = {"Content-Type": "application/json"}
# The means of y are 0.5 and 3.5, so the line is y = 0.5 + 1.5 x.
LINE = {"X": [0, 0, 2, 2], "y": [0, 1, 3, 4]}
LINE_CSV = b"x,y\n0,0\n0,1\n2,3\n2,4\n"


def refused(reply, status, code):
    """Check that the reply is this problem, and return its detail."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text[:200]
    problem = reply.json()
    assert (reply.status_code, problem["status"], problem["code"]) == (status, status, code), problem
    return problem["detail"]


def large_fit(rows, columns=20):
    """A body of about 20 bytes a cell, and the coefficients that LAPACK finds for it."""
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, columns))
    y = X @ np.arange(1, columns + 1) + random.normal(size=rows)
    expected = np.linalg.lstsq(np.column_stack([np.ones(rows), X]), y)[0]
    return orjson.dumps({"X": X, "y": y}, option=orjson.OPT_SERIALIZE_NUMPY), expected


def post(server, path, body):
    """Send the whole body before reading anything, as simple clients do. Returns status, headers and JSON."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)
    try:
        connection.request("POST", path, body, JSON | {"Connection": "close"})
        reply = connection.getresponse()
        return reply.status, reply.headers, json.load(reply)
    finally:
        connection.close()


def begin(server, length, first=b"", path="/fit", headers=""):
    """A connection that has promised `length` bytes and sent the `first` of them."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{headers}\r\n"
    connection.sendall(head.encode() + first)
    return connection


def begin_admitted(server, length):
    """A connection whose body the service has asked for, since it has room for `length` bytes."""
    connection = begin(server, length, headers="Expect: 100-continue\r\n")
    assert connection.recv(100).startswith(b"HTTP/1.1 100")
    return connection


def holding(server, length):
    """A connection that holds memory, by sending all but the last of `length` bytes."""
    return begin(server, length, bytes(length - 1))


def answer(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, json.load(reply)


def measure(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def resident(server):
    return psutil.Process(server.process.pid).memory_info().rss


def peak_resident(server):
    with open(f"/proc/{server.process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
