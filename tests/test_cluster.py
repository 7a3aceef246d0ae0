"""On a real Dask scheduler with two worker processes."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import leastwise
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from leastwise import cluster
from leastwise.cli import app
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from tests.servers import COMMAND, wait_until

FORMULA = "y ~ poly(x, 2) + kind"


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=6000) + 1e6, np.repeat(["c", "b", "a"], 2000)
    return pd.DataFrame({"y": x + (kind == "b") + rng.normal(size=6000), "x": x, "kind": kind})


@pytest.fixture(scope="module")
def pattern(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for number in range(12):
        frame[500 * number : 500 * number + 500].to_parquet(folder / f"{number}.parquet", index=False)
    return str(folder / "*.parquet")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def run(*arguments):
    return CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)


def assert_same_fit(found, expected):
    assert found["terms"] == expected.terms
    assert_allclose([found["coefficients"], found["std_errors"]], [expected.coefficients, expected.std_errors], 1e-12)


def test_the_cluster_gives_the_local_answer_bit_for_bit(client, pattern):
    for command in (["fit", pattern, FORMULA, "--covariance-type", "HC1"], ["correlation", pattern]):
        assert json.loads(run(*command, "--scheduler", client.scheduler.address).stdout) == json.loads(
            run(*command).stdout
        )


def test_a_workers_error_reaches_the_user(client, pattern):
    result = run("fit", pattern, "y ~ log(-x)", "--scheduler", client.scheduler.address)
    assert result.exit_code == 1
    assert "0.parquet" in result.stderr


def test_an_absent_scheduler_is_named(pattern, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as stopped:
        address = stopped.scheduler_address
    assert f"No Dask scheduler answers at '{address}'" in run("fit", pattern, "y ~ x", "--scheduler", address).stderr


def test_a_malformed_address_ends_the_command_at_once(pattern):
    arguments = [*COMMAND, "fit", pattern, "y ~ x", "--scheduler", "http://"]
    assert b"No Dask scheduler" in subprocess.run(arguments, capture_output=True, timeout=20).stderr


def test_a_dask_frame_fits_on_threads_and_on_the_cluster(client, frame):
    partitioned = dd.from_pandas(frame, npartitions=7)
    partitioned = partitioned.map_partitions(lambda part: part[part.index >= 1000])
    expected = leastwise.fit(data=frame[1000:], formula=FORMULA, covariance_type="HC1")
    assert_same_fit(vars(leastwise.fit(data=partitioned, formula=FORMULA, covariance_type="HC1")), expected)
    with client.as_current():
        assert_same_fit(vars(leastwise.fit(FORMULA, partitioned, covariance_type="HC1")), expected)
    assert_allclose(leastwise.correlation(partitioned).correlation, frame[1000:][["y", "x"]].corr(), rtol=1e-9)


def test_an_error_in_a_dask_frame_names_its_partition(frame):
    partitioned = dd.from_pandas(frame.assign(x=frame["x"].mask(frame.index == 4500, np.inf)), npartitions=6)
    with pytest.raises(leastwise.LeastwiseError, match=r"partition 4: .* row 500"):
        leastwise.fit(data=partitioned, formula="y ~ x")


def test_a_worker_killed_mid_fit_changes_nothing(client, pattern, frame, tmp_path):
    stalled = tmp_path / "stalled"

    class Stall(WorkerPlugin):
        """Holds one worker as it starts its third piece, so that it dies with results in hand and work to do."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not stalled.exists():
                stalled.with_suffix(f".{os.getpid()}").write_text(str(os.getpid()))
                try:
                    os.link(stalled.with_suffix(f".{os.getpid()}"), stalled)
                except FileExistsError:
                    return
                time.sleep(60)

    client.register_plugin(Stall())
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(run, "fit", pattern, FORMULA, "--scheduler", client.scheduler.address)
        wait_until(stalled.exists)
        assert not fitting.done()
        psutil.Process(int(stalled.read_text())).kill()
        assert_same_fit(json.loads(fitting.result(60).stdout), leastwise.fit(data=frame, formula=FORMULA))
