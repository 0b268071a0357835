import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import valleys
from valleys import extract

ROWS = np.random.default_rng(0).normal(size=(800, 2))
METHODS = {
    "threshold": lambda ordering: extract.threshold(ordering, 1),
    "stable": lambda ordering: extract.stable(
        ordering, 100, allow_single_cluster=True, cluster_selection_epsilon=1
    ),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("copies", "jitter"), [(120, 0), (120, 1e-12), (120, 1e-4), (3000, 0), (3000, 1e-7)]
)
def test_strength_does_not_collapse_beside_a_pile(method, copies, jitter):
    pile = np.random.default_rng(1).normal(0.1, jitter, (copies, 2))

    strength = METHODS[method](valleys.optics(np.vstack([ROWS, pile]), 10)).strength

    assert 0.3 < np.median(strength[:800]) < 0.8
    assert np.corrcoef(strength[:800], np.hypot(*ROWS.T))[0, 1] < -0.8
    assert (strength[800:] == 1).all()


def test_strength_does_not_collapse_beside_many_loose_piles():
    rng = np.random.default_rng(1)
    piles = [rng.normal(row, 10 ** rng.uniform(-5, -2), (12, 2)) for row in ROWS[:20]]

    strength = extract.threshold(valleys.optics(np.vstack([ROWS, *piles]), 10), 1).strength

    assert 0.3 < np.median(strength[:800]) < 0.8


def test_with_no_pile_the_yardstick_is_the_least_core_distance():
    ordering = valleys.optics(ROWS, 10)

    strength = extract.threshold(ordering, 9).strength

    assert_array_equal(strength, ordering.core_distances.min() / ordering.core_distances)


def test_a_weight_counts_as_that_many_copies():
    copies = np.random.default_rng(0).choice([1, 1, 1, 2, 30], 800)
    weighted = extract.threshold(valleys.optics(ROWS, 10, sample_weight=copies), 0.3)
    repeated = extract.threshold(valleys.optics(ROWS.repeat(copies, axis=0), 10), 0.3)

    assert_allclose(weighted.strength.repeat(copies), repeated.strength)
