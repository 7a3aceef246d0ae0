"""MLServer at its fastest: inference in the server's own process, and no metrics, gzip or access log."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.wire import encode

MODEL = "/v2/models/linear"


def configure(folder: Path, X: np.ndarray, y: np.ndarray, http_port: int, grpc_port: int) -> None:
    import joblib
    from sklearn.linear_model import LinearRegression

    joblib.dump(LinearRegression().fit(X, y), folder / "model.joblib")
    model = {"name": "linear", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    address = {"host": "127.0.0.1", "http_port": http_port, "grpc_port": grpc_port}
    speed = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    (folder / "model-settings.json").write_text(json.dumps(model))
    (folder / "settings.json").write_text(json.dumps(address | speed))


def request(X: np.ndarray) -> bytes:
    """A flat tensor, which MLServer reads faster than rows."""
    return encode(
        f"{MODEL}/infer", {"inputs": [{"name": "X", "shape": X.shape, "datatype": "FP64", "data": X.ravel()}]}
    )


def read(reply: bytes) -> dict[str, Any]:
    return {"predictions": json.loads(reply)["outputs"][0]["data"]}
