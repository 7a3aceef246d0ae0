"""Long work asks between blocks whether it should stop."""

import leastwise
import numpy as np
import pytest

from tests.synthetic import survey

X = np.random.default_rng(0).normal(size=(400_000, 6))
WIDE = np.random.default_rng(1).normal(size=(700, 600))
WORK = {
    "sums": lambda: leastwise.fit(X[:, 1:], X[:, 0]),
    "a wide solve": lambda: leastwise.fit(WIDE[:, 1:], WIDE[:, 0]),
    "ANOVA": lambda: leastwise.fit(WIDE[:, 1:40], WIDE[:, 0], include="anova"),
    "hypotheses": lambda: leastwise.fit(X[:50, 1:], X[:50, 0], hypotheses=["x1 = 1"] * 40),
    "groups": lambda: leastwise.fit("y ~ scale(x)", survey(), by="firm"),
    "predictions": lambda: leastwise.predict(leastwise.fit(X[:50, 1:], X[:50, 0]), X[:, 1:]),
    "Kendall": lambda: leastwise.correlation(X[:70_000], method="kendall"),
}


class Stop(BaseException):
    pass


@pytest.mark.parametrize("name", WORK)
def test_work_stops_when_it_is_told(name, supervised):
    checks = iter(range(10))

    def check():
        if next(checks, None) is None:
            raise Stop

    supervised.check = check
    with pytest.raises(Stop):
        WORK[name]()
