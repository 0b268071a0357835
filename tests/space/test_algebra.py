import hashlib

import numpy as np
import pytest
from numpy.testing import assert_allclose

import valleys
from valleys.space import algebra


@pytest.mark.parametrize("flat", [0, 1, 3])
def test_agrees_with_lapack_in_mixed_units_and_with_flat_directions(flat):
    rng = np.random.default_rng(flat)
    points = rng.normal(size=(600, 7 - flat)) @ rng.normal(size=(7 - flat, 7))
    points *= 10.0 ** rng.integers(-6, 6, 7)
    units = np.outer(*[points.std(axis=0, ddof=1)] * 2)

    covariance = algebra.covariance(points)
    inverse = algebra.invert(covariance)
    factor = algebra.factorise(inverse)

    assert_allclose(covariance, np.cov(points.T), rtol=1e-11)
    assert_allclose(inverse * units, np.linalg.pinv(covariance / units, 1e-12), atol=1e-7)
    assert_allclose(factor @ factor.T * units, inverse * units, atol=1e-7)


@pytest.mark.parametrize("key", ["V", "VI"])
def test_a_matrix_that_is_not_definite_is_refused(key):
    with pytest.raises(ValueError, match=f"{key} of the mahalanobis metric is not positive"):
        valleys.optics(np.eye(9, 2), metric="mahalanobis", metric_params={key: [[1, 2], [2, 1]]})


def test_mahalanobis_has_the_same_bits_on_any_machine():
    rng = np.random.default_rng(0)
    points = rng.integers(100, size=(600, 40)) @ rng.integers(9, size=(40, 40)) / 7
    plot = valleys.optics(points, metric="mahalanobis").plot
    assert hashlib.sha256(plot.tobytes()).hexdigest()[:16] == "2adecb06f91585d3"
