import math

import numpy as np
import pytest
from leastwise.solver.distributions import log10_t_p_values, t_p_values
from scipy import integrate, special


@pytest.mark.parametrize(("t", "df"), [(2.0, 5), (40.0, 1e6), (300.0, 498), (1e12, 30), (45.0, 5000)])
def test_log_p_values_match_the_integral_of_the_density(t, df):
    def log_density(x):
        return -(df + 1) / 2 * math.log1p(x * x / df) - math.log(df) / 2 - special.betaln(df / 2, 0.5)

    step = (df + t * t) / ((df + 1) * t)
    area = integrate.quad(lambda s: math.exp(log_density(t + s * step) - log_density(t)), 0, np.inf)[0] * step
    values = np.array([t])
    found = log10_t_p_values(values, df, t_p_values(values, df))[0]
    assert found == pytest.approx((log_density(t) + math.log(2 * area)) / math.log(10), rel=1e-9)
