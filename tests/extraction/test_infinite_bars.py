"""Rows on either side of an infinite bar are farther apart than max_eps: no method joins them."""

from functools import partial

import numpy as np
import pytest

import naive
import samples
import valleys
from valleys import extract

METHODS = {
    "auto": extract.auto,
    "xi": extract.xi,
    "xi, uncorrected": partial(extract.xi, xi=0.3, predecessor_correction=False),
    "gradient": extract.gradient,
    "gradient, blunt": partial(extract.gradient, angle=60, min_cluster_size=2),
    "maxima": extract.maxima,
    "stable": extract.stable,
    "stable, single": partial(extract.stable, allow_single_cluster=True),
    "stable, merged": partial(
        extract.stable, allow_single_cluster=True, cluster_selection_epsilon=np.inf
    ),
}


@pytest.mark.parametrize("method", METHODS)
def test_no_cluster_reaches_across_an_infinite_bar(method):
    found = 0
    for seed, shape in enumerate(["blobs", "gaussian", "lattice", "islands", "duplicates"] * 30):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, rng.integers(10, 150), 2)
        ordering = naive.optics(points, rng.integers(2, 7), rng.choice([0.01, 0.1, 0.3, 1, 2]))
        parts = np.cumsum(np.isinf(ordering.plot))[ordering.positions]

        clusters = METHODS[method](ordering)

        for labels in clusters.labels, clusters.labels_at(0):
            assert all(np.ptp(parts[labels == label]) == 0 for label in range(labels.max() + 1))
        found += clusters.n_clusters
    assert found > 100


@pytest.mark.parametrize("method", sorted(extract.METHODS.keys() - {"threshold", "ranges"}))
def test_rows_that_nothing_reaches_are_noise(method):
    ordering = valleys.optics(np.random.default_rng(0).random((700, 2)), 15, max_eps=1e-4)

    assert extract.METHODS[method](ordering).n_clusters == 0
