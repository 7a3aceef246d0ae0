"""Fits in process.

Where peers share a target, the fastest is shown. scikit-learn gives no inference.
"""

from functools import partial

import leastwise

from benchmarks import data, floors
from benchmarks.case import Case, Side, grows
from benchmarks.peers import fits
from benchmarks.timing import race


def ours(call=leastwise.fit, /, **options):
    return Side("Leastwise", partial(call, **options))


def fit(rows, columns):
    made = data.matrix(rows, columns)
    peers = fits.polars_ds(made).by(2), fits.statsmodels(made).by(12)
    return race(ours(**made), *peers, floor=floors.product(made["X"]))


def ill_conditioned(rows, columns):
    made = data.ill_conditioned(rows, columns)
    return race(ours(**made), fits.statsmodels(made).by(3), floor=floors.product(made["X"]), tolerance=1e-4)


def hc1():
    made = data.matrix(1_000_000, 20)
    pyfixest = fits.pyfixest(data.frame(made), data.sum_of_columns(20), "HC1")
    peers = fits.statsmodels(made, cov_type="HC1").by(3), pyfixest.by(3)
    return race(ours(**made, covariance_type="HC1"), *peers, floor=floors.product(made["X"]))


def clustered(made, clusters):
    return ours(**made, covariance_type="cluster", cluster_ids=data.labels(len(made["y"]), clusters))


def cluster():
    made, labels = data.matrix(1_000_000, 20), data.labels(1_000_000, 1000)
    statsmodels = fits.statsmodels(made, cov_type="cluster", cov_kwds={"groups": labels})
    pyfixest = fits.pyfixest(data.frame(made).with_columns(firm=labels), data.sum_of_columns(20), {"CRV1": "firm"})
    return race(clustered(made, 1000), statsmodels.by(3), pyfixest.by(3), floor=floors.product(made["X"]))


def many_clusters():
    made = data.matrix(1_000_000, 20)
    return race(clustered(made, 500_000), clustered(made, 1000).called("1,000 clusters").by(grows(3)), tolerance=None)


def groups(count, rows, columns):
    made, labels = data.matrix(count * rows, columns), data.labels(count * rows, count)
    run = partial(leastwise.fit, data=data.frame(made).with_columns(g=labels), formula=data.sum_of_columns(columns))
    mine = Side("Leastwise", partial(run, by="g"), lambda result: fits.stacked(list(map(vars, result.groups))))
    return race(mine, fits.statsmodels_loop(made, labels).by(20))


def targets(rows, columns, count):
    made = data.matrix(rows, columns, count)
    return race(ours(**made), fits.scikit_learn(made).by(3), floor=floors.product(made["X"], made["y"]))


CASES = [
    Case("py-fit-1m", "1,000,000 × 20", fit, 1_000_000, 20),
    Case("py-fit-wide", "100,000 × 200", fit, 100_000, 200),
    Case("py-ill-1m", "1,000,000 × 20, ill-conditioned", ill_conditioned, 1_000_000, 20),
    Case("py-ill-wide", "100,000 × 200, ill-conditioned", ill_conditioned, 100_000, 200),
    Case("py-hc1", "1,000,000 × 20, HC1", hc1),
    Case("py-cluster", "1,000,000 × 20, 1,000 clusters", cluster),
    Case("py-many-clusters", "1,000,000 × 20, 500,000 clusters", many_clusters),
    Case("py-groups", "10,000 groups of 50 × 3", groups, 10_000, 50, 3),
    Case("py-targets", "10,000 × 20, 1,000 targets", targets, 10_000, 20, 1000),
]
