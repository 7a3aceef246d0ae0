"""The service that a user would write: FastAPI, pandas and statsmodels, replying with the statistics that we do.

Replies are built as JSONResponse, which spares FastAPI's slow walk over every number.
"""

import gzip
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from fastapi import FastAPI, Request, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from scipy import stats

app = FastAPI()

_READERS = {
    "text/csv": pd.read_csv,
    "text/tab-separated-values": pd.read_table,
    "application/x-ndjson": lambda file: pd.read_json(file, lines=True, engine="pyarrow"),
    "application/vnd.apache.parquet": pd.read_parquet,
    "application/vnd.apache.arrow.file": pd.read_feather,
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": lambda file: pd.read_excel(
        file, engine="calamine"
    ),
}


class Fit(BaseModel):
    X: list[list[float]]
    y: list[float]
    covariance_type: str = "nonrobust"


class FitWithGaps(BaseModel):
    X: list[list[float | None]]
    y: list[float | None]


class FitTargets(BaseModel):
    X: list[list[float]]
    y: list[list[float]]


class FitTable(BaseModel):
    data: Any
    formula: str


class Correlation(BaseModel):
    X: list[list[float]]
    method: str = "pearson"


class Predict(BaseModel):
    X: list[list[float]]
    coefficients: list[float]
    covariance: list[list[float]]
    residual_std_error: float
    df_residual: int


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/fit")
def fit(body: Fit) -> JSONResponse:
    model = sm.OLS(np.array(body.y), sm.add_constant(np.array(body.X)))
    return _report(model.fit(cov_type=body.covariance_type, use_t=True))


@app.post("/fit/gaps")
def fit_with_gaps(body: FitWithGaps) -> JSONResponse:
    return _report(sm.OLS(np.array(body.y, float), sm.add_constant(np.array(body.X, float)), missing="drop").fit())


@app.post("/fit/targets")
def fit_targets(body: FitTargets) -> JSONResponse:
    # statsmodels fits one target at a time. The import is here so that it does not count towards start-up.
    from sklearn.linear_model import LinearRegression

    model = LinearRegression().fit(np.array(body.X), np.array(body.y))
    return _reply(coefficients=np.vstack([model.intercept_, model.coef_.T]))


@app.post("/fit/table")
def fit_table(body: FitTable) -> JSONResponse:
    return _report(smf.ols(body.formula, pd.DataFrame(body.data)).fit())


@app.post("/fit/file")
async def fit_file(request: Request, formula: str) -> JSONResponse:
    content = await request.body()
    if request.headers.get("content-encoding") == "gzip":
        content = gzip.decompress(content)
    return _report(smf.ols(formula, _READERS[request.headers["content-type"]](BytesIO(content))).fit())


@app.post("/fit/upload")
def fit_upload(file: UploadFile, formula: str) -> JSONResponse:
    return _report(smf.ols(formula, _READERS[file.content_type](file.file)).fit())


@app.post("/predict")
def predict_with_intervals(body: Predict) -> JSONResponse:
    design = sm.add_constant(np.array(body.X))
    predictions = design @ body.coefficients
    variances = np.einsum("ij,ij->i", design @ body.covariance, design)
    reach = stats.t.ppf(0.975, body.df_residual) * np.sqrt(variances + body.residual_std_error**2)
    bounds = {"lower": predictions - reach, "upper": predictions + reach}
    return _reply(predictions=predictions, mean_std_errors=np.sqrt(variances), **bounds)


@app.post("/correlation")
def correlation(body: Correlation) -> JSONResponse:
    frame = pd.DataFrame(np.array(body.X))
    r, n = frame.corr(body.method).to_numpy(), len(frame)
    inside = r.clip(-1 + 1e-15, 1 - 1e-15)
    centre, reach = np.arctanh(inside), stats.norm.ppf(0.975) / np.sqrt(n - 3)
    return _reply(
        means=frame.mean(),
        std_devs=frame.std(),
        correlation=r,
        covariance=frame.cov(),
        n_samples=np.full(r.shape, n),
        p_values=2 * stats.t.sf(np.abs(inside) * np.sqrt((n - 2) / (1 - inside**2)), n - 2),
        conf_low=np.tanh(centre - reach),
        conf_high=np.tanh(centre + reach),
    )


def _report(result: Any) -> JSONResponse:
    low, high = np.asarray(result.conf_int()).T
    return _reply(
        terms=result.model.exog_names,
        coefficients=result.params,
        std_errors=result.bse,
        t_values=result.tvalues,
        p_values=result.pvalues,
        conf_low=low,
        conf_high=high,
        r_squared=result.rsquared,
        adj_r_squared=result.rsquared_adj,
        residual_std_error=np.sqrt(result.scale),
        f_statistic=result.fvalue,
        f_p_value=result.f_pvalue,
        log_likelihood=result.llf,
        aic=result.aic,
        bic=result.bic,
        n_samples=result.nobs,
        df_residual=result.df_resid,
        condition_number=result.condition_number,
    )


def _reply(**fields: Any) -> JSONResponse:
    return JSONResponse({name: np.asarray(value).tolist() for name, value in fields.items()})
