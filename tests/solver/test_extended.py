from fractions import Fraction

import numpy as np
import pytest
from leastwise.solver.extended import Extended, cut, exact_product, exact_sum, gram, matmul

fractions = np.vectorize(Fraction, otypes=[object])


def exactly(value):
    return fractions(value.hi) + fractions(value.lo)


def random_extended(rng, shape):
    return exact_sum(rng.normal(size=shape), rng.normal(size=shape) * 1e-17)


def test_sums_and_products_of_floats_are_exact():
    a, b = np.random.default_rng(0).normal(size=(2, 200)) * 10.0 ** np.arange(-100, 100)
    assert (exactly(exact_sum(a, b[::-1])) == fractions(a) + fractions(b[::-1])).all()
    assert (exactly(exact_product(a, b[::-1])) == fractions(a) * fractions(b[::-1])).all()


def test_division_and_square_root_keep_over_100_bits():
    rng = np.random.default_rng(1)
    a, b = random_extended(rng, 100), random_extended(rng, 100)
    assert np.abs(exactly(a / b) * exactly(b) / exactly(a) - 1).max() < 2**-102
    assert np.abs(exactly((a * a).sqrt()) ** 2 / exactly(a) ** 2 - 1).max() < 2**-101


@pytest.mark.parametrize(("slices", "bits"), [(2, 72), (3, 92), (4, 102)])
def test_each_slice_adds_twenty_bits_to_a_product(slices, bits):
    rng = np.random.default_rng(2)
    a, b = random_extended(rng, (3, 500)), Extended.of(rng.uniform(0.5, 1, (500, 2)))
    error = np.abs(exactly(matmul(a, b, slices)) - exactly(a) @ exactly(b))
    assert (error < 2.0**-bits * (np.abs(a.hi) @ b.hi)).all()


@pytest.mark.parametrize(("slices", "bits"), [(2, 72), (3, 92), (4, 102)])
def test_a_wide_gram_matrix_is_as_exact(slices, bits):
    a = np.random.default_rng(3).uniform(0.5, 1, (64, 300))
    found = gram(cut(a, slices))[:3, :3]
    assert (np.abs(exactly(found) - fractions(a[:3]) @ fractions(a[:3].T)) < 2.0**-bits * found.hi).all()
