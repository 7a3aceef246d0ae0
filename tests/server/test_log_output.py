"""The log, when its reader stalls or leaves."""

import json
import logging
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from leastwise.web.server import log_output

from tests.servers import serving, wait_until

# Their lines are twice what a pipe holds.
REQUESTS = 800


def ask(server):
    for number in range(REQUESTS):
        assert server.http.get("/health", headers={"X-Request-ID": f"asked-{number}"}).is_success


def test_a_stalled_reader_stops_no_request_and_gets_every_line_later():
    with serving(stdout=subprocess.PIPE) as server, server.process.stdout as pipe:
        ask(server)
        server.process.terminate()
        ids = [json.loads(line).get("request_id", "") for line in pipe]
    assert [each for each in ids if each.startswith("asked")] == [f"asked-{number}" for number in range(REQUESTS)]


def test_a_stalled_reader_does_not_prevent_the_exit():
    with serving(stdout=subprocess.PIPE) as server, server.process.stdout:
        ask(server)
        server.process.terminate()
        assert server.process.wait(20) == 0


def test_a_reader_that_leaves_stops_no_request():
    with serving(stdout=subprocess.PIPE) as server:
        server.process.stdout.close()
        ask(server)


def test_lines_past_the_bound_are_dropped_and_counted(monkeypatch):
    reading, writing = os.pipe()
    monkeypatch.setattr(log_output, "_STDOUT", writing)
    handler = log_output.JsonLines()
    sent = 2 * log_output.MOST_WAITING_LINES
    for _ in range(sent):
        handler.handle(logging.makeLogRecord({"name": "leastwise", "levelname": "INFO", "msg": "early"}))
    with open(reading) as pipe, ThreadPoolExecutor(1) as pool:
        lines = pool.submit(lambda: [json.loads(line) for line in pipe])
        wait_until(lambda: not handler._lines)
        handler.handle(logging.makeLogRecord({"name": "leastwise", "levelname": "INFO", "msg": "late"}))
        handler.close()
        os.close(writing)
    dropped = sum(line.get("dropped_lines", 0) for line in lines.result())
    messages = [line["message"] for line in lines.result()]
    assert 0 < dropped == sent - messages.count("early")
    assert messages[-1] == "late"
