"""Clients that are generated from the OpenAPI document compile, fit and predict."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import ROOT, need

DOCUMENT = ROOT / "openapi/openapi.json"
# The programs' rows have the means 0.5 at x = 0 and 3.5 at x = 2, and their second group has one row.
LINE = pytest.approx([0.5, 1.5])
EXPECTED = {
    "coefficients": LINE,
    "predictions": pytest.approx([2, 3.5]),
    "groups": [LINE, "too_few_samples"],
    "refusal": "shape_mismatch",
}


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def generate(folder, generator, output):
    need(shutil.which("java"), "Java, for OpenAPI Generator")
    program = Path(sys.executable).with_name("openapi-generator-cli")
    run(folder, program, "generate", "--input-spec", DOCUMENT, "--generator-name", generator, "--output", output)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(Path(__file__).with_name("generated"), tmp_path_factory.mktemp("clients") / "programs")


@pytest.fixture(scope="module")
def tools(folder):
    npm = need(shutil.which("npm"), "Node and npm")
    command = [npm, "install", "--no-audit", "--no-fund", "--ignore-scripts"]
    need(subprocess.run(command, cwd=folder, capture_output=True, timeout=300).returncode == 0, "the npm registry")
    return folder / "node_modules/.bin"


def run_typescript(folder, tools, name, url):
    run(folder, tools / "tsc", "--strict", "--module", "nodenext", "--target", "es2022", f"{name}.ts")
    return json.loads(run(folder, "node", f"{name}.js", url))


def test_openapi_typescript(server, folder, tools):
    run(folder, tools / "openapi-typescript", DOCUMENT, "--output", "schema.d.ts")
    assert run_typescript(folder, tools, "openapi-fetch", server.url) == EXPECTED


def test_openapi_generators_typescript_fetch(server, folder, tools):
    generate(folder, "typescript-fetch", "client")
    assert run_typescript(folder, tools, "typescript-fetch", server.url) == EXPECTED


def test_openapi_generators_python(server, folder):
    generate(folder, "python", ".")
    assert json.loads(run(folder, sys.executable, "program.py", server.url)) == EXPECTED
