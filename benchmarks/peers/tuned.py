"""The fastest service that a user might write: orjson, NumPy's inverse of the normal equations, and no checks."""

import numpy as np
import orjson
from fastapi import FastAPI, Request, Response
from scipy import special

app = FastAPI()


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/fit")
async def fit(request: Request) -> Response:
    body = orjson.loads(await request.body())
    y = np.array(body["y"])
    X = np.column_stack([np.ones(len(y)), np.array(body["X"])])
    inverse = np.linalg.inv(X.T @ X)
    coefficients = inverse @ (X.T @ y)
    residuals, df = y - X @ coefficients, len(y) - X.shape[1]
    squares = residuals @ residuals
    std_errors = np.sqrt(inverse.diagonal() * squares / df)
    reply = {
        "coefficients": coefficients,
        "std_errors": std_errors,
        "p_values": 2 * special.stdtr(df, -np.abs(coefficients / std_errors)),
        "r_squared": 1 - squares / (len(y) * y.var()),
    }
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")
