"""The examples in the docs run, and other languages' JSON leaves a model as it was."""

import json
import re
import shutil
import subprocess
import sys

import leastwise
import numpy as np
import pytest

from tests.servers import ROOT, need

RUNNERS = {
    "sh": ["sh", "-e"],
    "python": [sys.executable],
    "js": ["node", "--input-type=module"],
    "r": ["Rscript", "-"],
}
PROBES = {
    "sh": ["curl", "--json", "{}", "--version"],
    "js": ["node", "-e", "fetch"],
    "r": ["Rscript", "-e", "library(httr); library(jsonlite)"],
}


def run(language, code):
    if probe := PROBES.get(language):
        need(shutil.which(probe[0]) and not subprocess.run(probe, capture_output=True).returncode, " ".join(probe))
    return subprocess.run(RUNNERS[language], input=code, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("language", RUNNERS)
def test_the_example_predicts(server, language):
    (code,) = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)
    printed = run(language, code.replace("localhost:8000", f"127.0.0.1:{server.port}"))
    # The line through the example's rows is 0.5 + 2.3x.
    assert float(re.findall(r"\d+\.\d+", printed)[-1]) == pytest.approx(6.25)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("js", "console.log(JSON.stringify(JSON.parse(TEXT)))"),
        ("r", "cat(jsonlite::toJSON(jsonlite::fromJSON(TEXT), auto_unbox = TRUE))"),
    ],
)
def test_a_model_survives_a_round_trip(language, code):
    rng = np.random.default_rng(3)
    data = {"y": rng.normal(size=30), "é x": 1.7e12 + rng.normal(size=30), "g": ["NA", "名", "a"] * 10}
    fit = leastwise.fit("y ~ poly(`é x`, 2) + g", data)
    document = json.loads(run(language, code.replace("TEXT", json.dumps(json.dumps(fit.model)))))
    before, after = (leastwise.predict(model, data, interval="prediction") for model in (fit, document))
    assert (after.predictions.tolist(), after.upper.tolist()) == (before.predictions.tolist(), before.upper.tolist())
