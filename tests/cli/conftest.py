import json

import numpy as np
import pandas as pd
import pytest
from leastwise.cli import app
from typer.testing import CliRunner


@pytest.fixture
def frame():
    """Synthetic rows, in which the reference level `a` first appears near the end."""
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 600)) + np.linspace(0, 3, 600)
    kind = np.where(np.arange(600) < 550, rng.choice(["b", "c"], 600), "a")
    y = 1 + 2 * x - z + (kind == "c") + rng.normal(size=600) * (1 + abs(x))
    z[[3, 250, 599]] = np.nan
    return pd.DataFrame({"y": y, "x": x, "z": z, "kind": kind, "firm": np.arange(600) % 40})


@pytest.fixture(autouse=True)
def files(frame, tmp_path, monkeypatch):
    """The frame as all.csv, and in twelve parts as CSV and as Parquet, in the working folder."""
    monkeypatch.chdir(tmp_path)
    frame.to_csv("all.csv", index=False)
    for number in range(12):
        part = frame[50 * number : 50 * number + 50]
        part.to_csv(f"part-{number}.csv", index=False)
        part.to_parquet(f"part-{number}.parquet", index=False)


@pytest.fixture
def run():
    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def reply(run):
    return lambda *arguments, **more: json.loads(run(*arguments, "--json", **more).stdout)
