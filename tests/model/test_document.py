import base64
import contextlib
import hashlib
import json
import random
from pathlib import Path

import leastwise
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.synthetic import refused, survey

DATA = survey(60)
MODELS = [
    leastwise.fit("y ~ x * C(g, ref='b') + I(-z/2)", DATA).model,
    leastwise.fit("cbind(y, v) ~ poly(x, 2) + scale(z) + factor(copies)", DATA, covariance_type="HC1").model,
    leastwise.fit("y ~ 0 + x + I(2 * x)", DATA, on_collinear="drop", sample_weights="w").model,
]
ROWS = {name: DATA[name][:5].tolist() for name in DATA}


def sealed(structure, numbers):
    checksum = hashlib.sha256((structure + numbers).encode()).hexdigest()
    return {"format_version": 1, "structure": structure, "numbers": numbers, "checksum": checksum}


@pytest.mark.parametrize(
    "case", json.loads((Path(__file__).parent / "format-1.json").read_text()), ids=lambda c: c["about"]
)
def test_documents_of_the_first_format_still_open(case):
    # The recorded bounds are for new rows of weight one.
    ones = np.ones(len(case["upper"]))
    found = leastwise.predict(case["model"], data=case["rows"], interval="prediction", sample_weights=ones)
    assert_allclose(found.upper, case["upper"], rtol=1e-12)
    if "grown" in case:
        assert_allclose(
            leastwise.update(case["model"], data=case["rows"]).std_errors, np.array(case["grown"], float), rtol=1e-12
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m | {"numbers": m["numbers"][:100] + m["numbers"][100:].swapcase()},
        lambda m: m | {"numbers": m["numbers"][:-4]},
        lambda m: m | {"structure": m["structure"].replace('"b"', '"B"')},
        lambda m: m | {"structure": " " * 20_000_000},
        lambda m: m | {"format_version": 2},
        lambda m: m | {"format_version": True},
        lambda m: m | {"coefficients": [1, 2]},
        lambda m: m | {"checksum": None},
        lambda m: {"model": m},
        lambda m: [1, 2],
    ],
)
def test_a_damaged_or_edited_document_is_refused(change):
    refused("invalid_model", leastwise.predict, change(MODELS[0]), data=ROWS)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def forged(model, rng):
    structure, numbers = json.loads(model["structure"]), np.frombuffer(base64.b64decode(model["numbers"])).copy()
    if rng.random() < 0.5:
        *path, key = rng.choice(list(places(structure))[1:])
        parent = structure
        for step in path:
            parent = parent[step]
        odd = [None, 0, 1, -1, 7, 1e308, 10**400, "", "x", "g", "call", "+", "poly", [], [[]], [0], {}, True]
        parent[key] = rng.choice(odd)
    else:
        numbers[rng.randrange(len(numbers))] = rng.choice([0, -1, 3, 1e308, -1e299, 1e-320, np.nan, 2.0**53])
    return sealed(json.dumps(structure), base64.b64encode(numbers).decode())


@pytest.mark.parametrize(("model", "grows"), list(zip(MODELS, [True, False, True], strict=True)))
def test_a_forged_document_with_a_good_checksum_never_crashes(model, grows):
    rng, predicted, grown = random.Random(0), 0, 0
    assert leastwise.predict(sealed(model["structure"], model["numbers"]), data=ROWS).warnings == []
    for _ in range(400):
        document = forged(model, rng)
        with contextlib.suppress(leastwise.LeastwiseError):
            assert len(leastwise.predict(document, data=ROWS, interval="prediction").upper) == 5
            predicted += 1
        with contextlib.suppress(leastwise.LeastwiseError):
            assert leastwise.update(document, data=ROWS, include="anova").n_samples > 5
            grown += 1
    # Many changes give another model that could have been fitted, and many give none.
    assert 80 < predicted < 320
    assert 60 < grown < 320 if grows else grown == 0


def test_the_size_of_a_document_does_not_depend_on_the_rows():
    sizes = {len(leastwise.fit("y ~ x + g", survey(n)).model["numbers"]) for n in (30, 3000)}
    assert len(sizes) == 1
