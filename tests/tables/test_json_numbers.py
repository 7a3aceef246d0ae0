"""The compiled reader of numbers, against Python's own."""

import json
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest
from leastwise.tables.json.number_lists import read_array


def read(text):
    body = text.encode()
    return read_array(body, 0, len(body))


def assert_same_bits(numerals):
    expected = np.array([float(json.loads(numeral)) for numeral in numerals])
    found = read(f"[{','.join(numerals)}]")
    wrong = np.flatnonzero(found.view(np.int64) != expected.view(np.int64))
    assert [numerals[place] for place in wrong[:5]] == []


def any_floats(count, seed):
    floats = np.random.default_rng(seed).integers(-(2**63), 2**63, count).view(np.float64)
    return floats[np.abs(floats) < 1e308].tolist()


@pytest.mark.parametrize("style", ["{!r}", "{:.17g}", "{:.18e}", "{:.3E}", "{:.40e}", "{:.0f}", "{:.25f}"])
def test_floats_however_they_are_written(style):
    rng = np.random.default_rng(1)
    everyday = (rng.normal(size=20_000) * 10.0 ** rng.integers(-8, 22, 20_000)).tolist()
    assert_same_bits([style.format(value) for value in everyday + any_floats(5000, 0)])


def test_numerals_at_and_near_halfway_between_two_floats():
    numerals = []
    with localcontext(prec=1200):
        for value in any_floats(1000, 2) + np.random.default_rng(3).uniform(1, 2**60, 1000).tolist():
            halfway = (Decimal(value) + Decimal(np.nextafter(value, 0))) / 2
            numerals += [f"{halfway:e}", *(f"{halfway:.{digits}e}" for digits in range(15, 40))]
    assert_same_bits(numerals)


def test_any_run_of_digits():
    rng = random.Random(4)

    def digits():
        return "0" * rng.choice([0, 0, 3, 12]) + "".join(rng.choices("0123456789", k=rng.randrange(1, 30)))

    def numeral():
        exponent = rng.choice(["", "", f"e{rng.randrange(-340, 270)}", f"E+0{rng.randrange(30)}"])
        return f"{rng.choice(['', '-'])}{int(digits())}{rng.choice(['', '.' + digits()])}{exponent}"

    assert_same_bits([numeral() for _ in range(30_000)])


def test_zeros_and_the_ends_of_the_range():
    ends = ["5e-324", "2.4703282292062327e-324", "2.2250738585072011e-308", "1.7976931348623157e308", "1e-999"]
    assert_same_bits(["0", "-0", "-0.0", "-0e5", "0e999999999999999999999", "9007199254740993", "1e23", *ends])


@pytest.mark.parametrize(
    "item",
    [
        "",
        "01",
        "-",
        "+1",
        "1.",
        ".5",
        "1e",
        "1e+",
        "1.e3",
        "--1",
        "0x10",
        "1 2",
        "1null",
        "nul",
        "-NaN",
        "1e999",
        "\f1",
    ],
)
def test_what_is_not_a_finite_json_number_is_declined(item):
    assert read("[1.5,2,3]").tolist() == [1.5, 2, 3]
    for text in (f"[{item},2,3]", f"[1,{item},3]", f"[1,2,{item}]", f"[[1,{item}],[3,4]]"):
        assert read(text) is None
