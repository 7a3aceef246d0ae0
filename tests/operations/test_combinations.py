"""Awkward tables under random combinations of options: a refusal, or a result whose every null has a reason."""

import json
import random
from collections import Counter

import leastwise
import pytest
from leastwise.tables.json.encoder import encode_json

COLUMNS = [
    lambda rng, n: [rng.gauss(0, 1) for _ in range(n)],
    lambda rng, n: [rng.gauss(0, 1) for _ in range(n)],
    lambda rng, n: [rng.randrange(3) for _ in range(n)],
    lambda rng, n: list(range(n)),
    lambda rng, n: [rng.choice([0, 0.1, 1e300])] * n,
    lambda rng, n: [int(row == 0) for row in range(n)],
    lambda rng, n: [1.7e12 + rng.randrange(9) for _ in range(n)],
    lambda rng, n: [rng.random() * 10.0 ** rng.choice([-300, -150, 0, 150, 299]) for _ in range(n)],
    lambda rng, n: [unit * rng.random() for unit in [10.0 ** rng.choice([-310, -160, 160, 299])] for _ in range(n)],
    lambda rng, n: [rng.choice([None, 1.5, 2, 7, -3]) for _ in range(n)],
]
TERMS = [
    "a",
    "b",
    "g",
    "a * b",
    "a * g",
    "a:g",
    "poly(a, 2)",
    "poly(b, 3, raw=TRUE)",
    "scale(b)",
    "exp(a)",
    "C(k)",
    "1",
]
EXTRAS = ["covariance", "fitted", "residuals", "anova", "diagnostics", "influence"]


def request(rng):
    n = rng.choice([0, 2, 4, 5, 7, 12, 30, 30, 30, 60])
    data = {name: rng.choice(COLUMNS)(rng, n) for name in "abyv"}
    data |= {"g": rng.choices("pqr"[: rng.randint(1, 3)], k=n), "k": rng.choices([1, 2, 3, 4], k=n)}
    data["w"] = rng.choices(rng.choice([[0, 1, 2], [1, 1, 1, 10**9], [1, 3, None]]), k=n)
    terms = " + ".join(rng.choices(["", "0 + "], [3, 1])[0] + term for term in rng.sample(TERMS, rng.randint(1, 2)))
    options = {"data": data, "formula": f"{rng.choice(['y', 'cbind(y, v)'])} ~ {terms}"}
    options["include"] = rng.sample(EXTRAS, rng.choice([0, 1, 3]))
    choices = [
        {"on_collinear": "drop"},
        {"sample_weights": "w", "weights_kind": rng.choice(["analytic", "frequency"])},
        {"by": "k"},
        {"hypotheses": "a = 1"},
        rng.choice(
            [
                {"covariance_type": f"HC{rng.randrange(4)}"},
                {"covariance_type": "cluster", "cluster": ["k", "g"][: rng.randint(1, 2)]},
                {"covariance_type": "HAC", "lags": rng.randrange(4)},
            ]
        ),
    ]
    return options | {key: value for choice in choices if rng.random() < 0.35 for key, value in choice.items()}


def check_nulls(result):
    reply = json.loads(encode_json(result))
    for fit in reply.get("groups", [reply]):
        if "error" in fit or fit["warnings"]:
            continue
        if fit.get("r_squared_kind") == "centered":
            del fit["standardized_coefficients"][0]
            for checks in [fit.get("diagnostics", [])] if len(fit["targets"]) == 1 else fit.get("diagnostics", []):
                checks and checks["vif"].pop(0)
        assert [name for name, value in fit.items() if name != "model" and "null" in json.dumps(value)] == []


def attempt(done, call, *args, **options):
    """The call's result, which is counted, or None if it is refused."""
    try:
        result = call(*args, **options)
    except leastwise.LeastwiseError as error:
        assert "do not agree" not in error.detail  # noqa: PT017
        return None
    done[call.__name__] += 1
    return result


@pytest.mark.parametrize("seed", range(4))
def test_options_combine_or_are_refused(seed):
    rng, done = random.Random(seed), Counter()
    for _ in range(250):
        options = request(rng)
        if (fit := attempt(done, leastwise.fit, **options)) is None:
            continue
        # A row of weight zero has no influence, and is no reason for a warning.
        if 0 not in options["data"]["w"] or "sample_weights" not in options:
            check_nulls(fit)
        models = [each.model for each in getattr(fit, "groups", [fit]) if hasattr(each, "model")]
        asked = {"interval": "prediction", "on_unseen": "null"}
        later = [attempt(done, leastwise.merge, models)] if models else []
        for model in models[:2]:
            later.append(attempt(done, leastwise.predict, model, data=request(rng)["data"], **asked))
            later.append(attempt(done, leastwise.update, model, data=request(rng)["data"]))
        for result in filter(None, later):
            check_nulls(result)
    assert done["fit"] > 50
    assert done["predict"] > 40
    assert min(done["update"], done["merge"]) > 15
