"""One synthetic table, sent through every container and interface, gives one fit: that of NumPy on its design."""

import io
import json
import zipfile
from functools import partial

import dask.dataframe as dd
import leastwise
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from leastwise.cli import app, inputs
from leastwise.tables.disk.splitting import split
from leastwise.tables.files import File
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from tests.tables.saving import written

FORMULA = "y ~ price + day + moment + region + factor(store) + factor(size) + count:member"
REGIONS = ["East", "North, upper", "Süd"]
STORES = ["007", "07", "120"]


def synthetic(seed):
    """Sorted by store and day, so that no chunk shows all that a column holds."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(60, 120))
    frame = pd.DataFrame(
        {
            "price": rng.uniform(0, 4000, n).round(int(rng.integers(1, 4))),
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 150, n)), unit="D"),
            "moment": pd.Timestamp("2020-03-01") + pd.to_timedelta(rng.integers(0, 10**7, n), unit="s"),
            "region": rng.choice(REGIONS, n),
            "store": np.sort(rng.choice(STORES, n))[::-1],
            "size": rng.choice([9, 10, 11], n),
            "count": rng.integers(0, 50, n),
            "member": rng.random(n) < 0.5,
            "y": rng.normal(size=n).round(6),
        }
    )
    frame.loc[: n // 3, "moment"] = frame["moment"].dt.normalize()
    frame.loc[rng.choice(n, 3, replace=False), "price"] = np.nan
    frame.loc[rng.integers(n), "region"] = None
    return frame


def expected(frame):
    rows = frame.dropna()
    since_1970 = {name: rows[name] - pd.Timestamp(0) for name in ("day", "moment")}
    columns = {
        "(Intercept)": np.ones(len(rows)),
        "price": rows["price"],
        "day": since_1970["day"].dt.days,
        "moment": since_1970["moment"].dt.total_seconds(),
        **{f"region[{level}]": rows["region"] == level for level in REGIONS[1:]},
        **{f"factor(store)[{level}]": rows["store"] == level for level in STORES[1:]},
        **{f"factor(size)[{level}]": rows["size"] == level for level in (10, 11)},
        "count:member[false]": rows["count"] * ~rows["member"],
        "count:member[true]": rows["count"] * rows["member"],
    }
    X = np.array(list(columns.values()), dtype=float).T
    scales = np.linalg.norm(X, axis=0)
    return list(columns), np.linalg.lstsq(X / scales, rows["y"])[0] / scales


def zipped(name, content):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr("README.txt", "Synthetic.")
    return sink.getvalue()


def files_of(frame):
    def saved(write, **options):
        write(sink := io.BytesIO(), **options)
        return sink.getvalue()

    as_json = partial(frame.to_json, date_format="iso")
    local = frame.assign(day=frame["day"].dt.strftime("%d.%m.%Y"), moment=frame["moment"].dt.strftime("%d.%m.%Y %T"))
    american = frame.assign(
        day=frame["day"].dt.strftime("%m/%d/%y"),
        price=frame["price"].map("${:,.3f}".format, na_action="ignore"),
        member=frame["member"].map({True: "t", False: "f"}),
    )
    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    return {
        "plain.csv": frame.to_csv().encode(),
        "german.csv": local.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n").encode("cp1252"),
        "american.csv": b"A title\n\n" + american.to_csv(index=False, na_rep="N/A").encode() + b"\nSource: none\n",
        "unicode.txt": frame.to_csv(sep="\t", index=False).encode("utf-16"),
        "a.zip": zipped("rows.csv", frame.to_csv(index=False)),
        "columns.json": as_json().encode(),
        "split.json": as_json(orient="split").encode(),
        "records.json": as_json(orient="records").encode(),
        "a.jsonl": as_json(orient="records", lines=True).encode(),
        "pandas.parquet": saved(frame.to_parquet, row_group_size=20),
        "polars.parquet": saved(pl.from_pandas(frame).write_parquet),
        "a.arrow": written(arrow, "application/vnd.apache.arrow.file", "zstd", 25),
        "a.arrows": written(arrow, "application/vnd.apache.arrow.stream", None, 25),
        "a.xlsx": saved(frame.to_excel, index=False),
    }


def objects_of(frame):
    python = frame.astype(object).where(frame.notna(), None)
    return {
        "pandas": frame,
        "nullable": frame.convert_dtypes(),
        "pandas on Arrow": frame.convert_dtypes(dtype_backend="pyarrow"),
        "series": {name: frame[name].sample(frac=1, random_state=place) for place, name in enumerate(frame)},
        "arrays": {name: frame[name].to_numpy() for name in frame},
        "lists": python.to_dict("list"),
        "records": python.to_dict("records"),
        "polars": pl.from_pandas(frame),
        "lazy polars": pl.from_pandas(frame).lazy(),
        "Arrow": pa.Table.from_pandas(frame),
    }


@pytest.mark.parametrize("seed", range(3))
def test_every_container_and_interface_gives_one_fit(seed, server, tmp_path, monkeypatch):
    frame = synthetic(seed)
    terms, coefficients = expected(frame)
    fits = {}

    def command(name):
        result = CliRunner().invoke(app, ["fit", str(tmp_path / name), FORMULA, "--json"], catch_exceptions=False)
        assert result.exit_code == 0, (name, result.output)
        return json.loads(result.stdout)

    def fields(fit):
        return {"terms": fit.terms, "coefficients": fit.coefficients, "n_dropped": fit.n_dropped}

    with leastwise.Client(server.url, trust_env=False) as client:
        for name, data in objects_of(frame).items():
            fits[name, "Python"] = fields(leastwise.fit(FORMULA, data))
            fits[name, "client"] = fields(client.fit(FORMULA, data))
    fits["Dask", "Python"] = fields(leastwise.fit(FORMULA, dd.from_pandas(frame, npartitions=7)))
    files = files_of(frame)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        fits[name, "Python"] = fields(leastwise.fit(FORMULA, File(content, "", name)))
        fits[name, "HTTP"] = server.http.post("/fit", files={"file": (name, content)}, data={"formula": FORMULA}).json()
        fits[name, "command"] = command(name)
    monkeypatch.setattr(inputs, "split", partial(split, size=600))
    for name in files:
        fits[name, "streamed"] = command(name)

    for way, fit in fits.items():
        assert fit.get("terms") == terms, (way, fit)
        assert fit["n_dropped"] == len(frame) - len(frame.dropna()), way
        assert_allclose(fit["coefficients"], coefficients, rtol=1e-7, err_msg=str(way))
