import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN

import valleys
from valleys.extraction.borders import label_as_dbscan
from valleys.space.space import check_space


@pytest.mark.parametrize("seed", range(6))
def test_a_cut_gets_the_labels_of_scikit_learns_dbscan(seed, either_way):
    # A grid gives copies, ties, and borders that several clusters reach.
    rng = np.random.default_rng(seed)
    points = rng.integers(22, size=(260, 2)).astype(float)
    weights = rng.integers(3, size=260) if seed % 2 else None
    ordering = valleys.optics(points, 6, 1.5, weights)

    cut = valleys.extract.threshold(ordering, 1.5)
    found = label_as_dbscan(cut, check_space(points, sample_weight=weights))

    assert_array_equal(found.labels, DBSCAN(1.5, min_samples=6).fit(points, None, weights).labels_)
