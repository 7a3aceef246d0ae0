import json
import re
import subprocess
import sys

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.servers import ROOT, serving

FILE = ROOT / "openapi/openapi.json"
DOCUMENT = json.loads(FILE.read_text())
EXAMPLES = {
    f"{method} {path} {title}": (method, path, operation, example["value"])
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
    if "requestBody" in operation
    for title, example in operation["requestBody"]["content"]["application/json"]["examples"].items()
}


def check(value, content):
    jsonschema_rs.validate(content["application/json"]["schema"] | {"components": DOCUMENT["components"]}, value)


def test_the_committed_document_is_current(http):
    # The last bits of an example's model may depend on the machine.
    def without_bits(members):
        return sorted(members) if isinstance(members.get("format_version"), int) else members

    served, committed = (
        json.loads(text, object_hook=without_bits) for text in (http.get("/openapi.json").text, FILE.read_text())
    )
    assert served == committed, "Run `make openapi`."


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_and_matches_the_schemas(http, name):
    method, path, operation, body = EXAMPLES[name]
    check(body, operation["requestBody"]["content"])
    reply = http.request(method, path.format(name="example"), json=body)
    assert reply.status_code == 200, reply.text
    check(reply.json(), operation["responses"]["200"]["content"])


ODD_NUMBERS = st.sampled_from([0, 1, -1, 0.5, 1e-300, 1e300, 2**63, None, True])
ODD_VALUES = ODD_NUMBERS | st.sampled_from(["", "hours", "group", "x1", "x1 = 0", [], {}, ["hours"], [[]], [1] * 5])


def values_for(schema):
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    return st.lists(values_for(schema["items"]), max_size=4) if "enum" in schema.get("items", {}) else ODD_VALUES


def disturb(value, draw):
    if isinstance(value, dict):
        return {key: item if key.startswith("model") else disturb(item, draw) for key, item in value.items()}
    if isinstance(value, list):
        return [disturb(item, draw) for item in value]
    return draw(ODD_NUMBERS) if isinstance(value, int) and draw(st.integers(0, 11)) == 11 else value


# Requests made from the schema alone are nearly all refused. These begin valid, so many of them reach a result.
@settings(max_examples=600)
@given(st.sampled_from(list(EXAMPLES)), st.data())
def test_a_disturbed_example_gets_a_reply_within_the_document(http, name, data):
    method, path, operation, body = EXAMPLES[name]
    reference = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"]
    options = DOCUMENT["components"]["schemas"][reference.rpartition("/")[2]]["properties"]
    choices = [option for option, schema in options.items() if "enum" in json.dumps(schema)]
    added = data.draw(st.lists(st.sampled_from([*choices * 4, *options]), max_size=2))
    body = disturb(body, data.draw) | {option: data.draw(values_for(options[option])) for option in added}
    reply = http.request(method, path.format(name="disturbed"), json=body)
    assert reply.status_code in (200, 404, 413, 422), reply.text
    if reply.is_success:
        check(reply.json(), operation["responses"]["200"]["content"])


def test_the_docs_need_no_internet(http):
    page = http.get("/docs").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "://" not in page
    assert len(links) >= 2
    assert all(http.get(link).is_success for link in links)


def test_schemathesis_finds_no_reply_outside_the_document(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--seed", "1", "--max-examples", "25", "--phases", "examples,fuzzing"]
    with serving() as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", FILE, "--url", server.url, *options]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert run.returncode == 0, run.stdout[-6000:] + run.stderr
        assert server.log().count('"route":"/fit"') >= 25


def test_x_is_taken_but_not_listed(http):
    # Generators give `X` and `x` one name, and then send only one of them.
    assert {"X", "x"} & DOCUMENT["components"]["schemas"]["FitRequest"]["properties"].keys() == {"X"}
    assert http.post("/fit", json={"x": [1, 2, 3], "y": [1, 3, 2]}).json()["coefficients"] == pytest.approx([1, 0.5])
