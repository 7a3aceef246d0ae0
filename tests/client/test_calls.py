"""The client gives what the same call gives in process."""

import dataclasses
import datetime
from collections.abc import Sequence
from decimal import Decimal

import leastwise
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from tests.servers import serving
from tests.store.calls import refused

ROWS = 40
rng = np.random.default_rng(7)
X = rng.normal(size=(ROWS, 3))
Y = X @ rng.normal(size=(3, 2)) + rng.normal(size=(ROWS, 2))
y = Y[:, 0]
GAPS = np.where(rng.random(X.shape) < 0.05, np.nan, X)
FRAME = pd.DataFrame(
    {
        "y": y,
        "x": GAPS[:, 0],
        "count": pd.array([None, *rng.integers(0, 9, ROWS - 1)], dtype="Int64"),
        "flag": X[:, 1] > 0,
        "city": [*rng.choice(["Åre", "NA", " b "], ROWS - 1), None],
        "size": pd.Categorical([None, *rng.choice(["S", "M", "L"], ROWS - 1)]),
        "floor": pd.Categorical(rng.choice([2, 10, 11], ROWS)),
        "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(days)) for days in rng.integers(0, 99, ROWS)],
        "time": pd.to_datetime(rng.integers(0, 10**9, ROWS) + 17 * 10**11, unit="ms", utc=True),
        "price": [Decimal(int(cents)) for cents in rng.integers(0, 9, ROWS)],
        "unused": [[1, 2]] * ROWS,
    }
)
POLARS = pl.from_pandas(FRAME.drop(columns="floor"))


@pytest.fixture(scope="module")
def client(server):
    with leastwise.Client(server.url, trust_env=False) as client:
        yield client


def assert_same(remote, local):
    if dataclasses.is_dataclass(local):
        assert type(remote) is type(local)
        for field in dataclasses.fields(local):
            if field.name != "model":
                assert_same(getattr(remote, field.name), getattr(local, field.name))
    elif isinstance(local, Sequence) and not isinstance(local, str):
        for pair in zip(remote, local, strict=True):
            assert_same(*pair)
    elif isinstance(local, float | np.ndarray):
        assert np.shape(remote) == np.shape(local)
        np.testing.assert_allclose(remote, local, rtol=1e-11, atol=1e-13)
    else:
        assert remote == local


@pytest.mark.parametrize(
    ("rows", "targets", "options"),
    [
        (X, y, {"include": ["covariance", "residuals", "anova", "diagnostics", "influence"], "hypotheses": "x1 = x2"}),
        (GAPS, Y, {"include": ["anova", "diagnostics", "fitted"], "hypotheses": ["x1 = 0"]}),
        (X[:, 0], Y[:, :1], {"intercept": False, "sample_weights": np.arange(ROWS)}),
        (np.c_[np.ones(ROWS), X], y.tolist(), {}),
        (np.c_[X, X[:, 0]].astype(np.float32), y, {"on_collinear": "drop", "feature_names": [*"abcd"]}),
        (X.tolist(), y.tolist(), {"covariance_type": "cluster", "cluster_ids": FRAME["city"]}),
        (pd.DataFrame(X, columns=["a b", "X.0", "y"]), pd.Series(y, name="z"), {}),
    ],
)
def test_a_matrix_fit_and_its_predictions(client, rows, targets, options):
    remote, local = client.fit(rows, targets, **options), leastwise.fit(rows, targets, **options)
    assert_same(remote, local)
    asked = {"interval": "prediction", "sample_weights": options.get("sample_weights")}
    expected = leastwise.predict(local, rows, **asked)
    assert_same(client.predict(remote, rows, **asked), expected)
    assert_same(remote.predict(rows, **asked), expected)


@pytest.mark.parametrize(
    ("data", "formula"),
    [
        (FRAME, "y ~ x + count + flag + city + size + day + time + price"),
        (FRAME, "y ~ floor"),
        (POLARS, "y ~ x + count + flag + city + size + day + time + price"),
        ({"y": y, "x": X[:, 0], "city": FRAME["city"].to_numpy()}, "y ~ x * city"),
        (FRAME[["y", "x", "day"]].to_dict("records"), "y ~ ."),
        (FRAME[["y", "x", "city"]].to_dict("list"), "y ~ ."),
    ],
)
def test_a_formula_fit_and_its_predictions(client, data, formula):
    remote, local = client.fit(formula, data), leastwise.fit(formula, data)
    assert_same(remote, local)
    assert_same(client.predict(local, data), leastwise.predict(local, data))
    assert_same(remote.predict(data), leastwise.predict(local, data))


@pytest.mark.parametrize("weights", [np.arange(1, ROWS + 1), list(range(1, ROWS + 1)), "w"])
def test_a_prediction_interval_takes_new_rows_weights(client, weights):
    data = {"y": y, "x": X[:, 0], "w": np.arange(1, ROWS + 1)}
    fit = leastwise.fit("y ~ x", data, sample_weights=np.linspace(1, 2, ROWS))
    remote = client.predict(fit, data, interval="prediction", sample_weights=weights)
    assert_same(remote, leastwise.predict(fit, data, interval="prediction", sample_weights=weights))
    variances = remote.mean_std_errors**2 + fit.residual_std_error**2 / data["w"]
    assert_same(remote.upper - remote.predictions, stats.t.ppf(0.975, ROWS - 2) * np.sqrt(variances))


def test_groups_with_one_that_fails(client):
    data = {"y": y, "x": X[:, 0], "g": ["alone"] + ["rest"] * (ROWS - 1)}
    remote = client.fit("y ~ x", data, by="g")
    assert_same(remote, leastwise.fit("y ~ x", data, by="g"))
    assert [type(group) for group in remote.groups] == [leastwise.FailedGroup, leastwise.Fit]


def test_correlations_and_bare_coefficients(client):
    assert_same(client.correlation(GAPS, y, adjust="holm"), leastwise.correlation(GAPS, y, adjust="holm"))
    assert_same(client.correlation(FRAME, method="spearman"), leastwise.correlation(FRAME, method="spearman"))
    assert_same(client.predict(X=X, coefficients=np.arange(4)).predictions, X @ [1, 2, 3])


def test_stored_models_behind_a_key():
    with serving(api_keys="me:key") as server, leastwise.Client(server.url, "key\n", trust_env=False) as client:
        first = client.fit(X[:20], y[:20], store_as="a")
        assert_same(client.update("a", X[20:], y[20:]).coefficients, leastwise.fit(X, y).coefficients)
        assert client.put_model("b", first) == client.get_model("b") == leastwise.StoredModel("b", 1, first.model)
        assert client.get_model("a", 1).model == first.model
        assert client.merge(["a", "b", client.fit(X[:20], y[20:40])]).n_samples == ROWS + 40
        page = client.list_models(limit=1)
        assert [(each.name, each.version) for each in page.models] == [("a", 2)]
        client.delete_model("b")
        assert client.list_models(after=page.next).models == []
        with refused("unauthorized"), leastwise.Client(server.url, trust_env=False) as stranger:
            stranger.predict("a", X)


@pytest.mark.parametrize(
    "call",
    [
        lambda api: api.fit(np.c_[X, 2 * X[:, 0]], y),
        lambda api: api.fit(np.where(X > 2, np.inf, X), y),
        lambda api: api.fit([1, 2, float("inf"), 4], [1, 2, 3, 5]),
        lambda api: api.fit(X, y, sample_weights=np.ones(3)),
        lambda api: api.fit(X, y, confidense=0.9),
        lambda api: api.fit(X[:0], y[:0]),
        lambda api: api.fit("y ~ citty", FRAME),
        lambda api: api.fit("y ~ unused", FRAME),
        lambda api: api.predict({"format_version": object()}, X),
    ],
)
def test_errors(client, call):
    problems = []
    for api in (client, leastwise):
        with pytest.raises(leastwise.LeastwiseError) as caught:
            call(api)
        problems.append((caught.value.code, caught.value.loc, caught.value.columns))
    assert problems[0] == problems[1]
