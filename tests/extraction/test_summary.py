from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import naive
import plots
import valleys
from valleys import extract
from valleys.space.metric import Metric


@pytest.mark.parametrize(
    ("metric", "scipy_name"),
    [("euclidean",) * 2, ("cosine",) * 2, ("manhattan", "cityblock"), ("canberra",) * 2],
)
def test_extent_reaches_from_the_densest_row_to_the_farthest(metric, scipy_name):
    points = np.random.default_rng(0).normal(size=(80, 3))
    distances = cdist(points, points, scipy_name)
    ordering = replace(naive.optics_of_matrix(distances, 3, points=points), metric=Metric(metric))
    clusters = extract.xi(ordering)

    summary = clusters.summary()

    assert clusters.n_clusters > 2
    for label, size, row, extent in zip(*summary.values(), strict=True):
        rows = np.flatnonzero(clusters.labels == label)
        assert (size, row) == (len(rows), rows[ordering.core_distances[rows].argmin()])
        assert_allclose(extent, distances[row, rows].max())


def test_sparse_rows_have_the_extents_of_dense_ones():
    points = np.random.default_rng(0).normal(size=(80, 3)).clip(0)
    ordering = naive.optics(points, 3)
    summary = extract.xi(replace(ordering, points=sparse.csr_array(points))).summary()
    assert_array_equal(summary["extent"], extract.xi(ordering).summary()["extent"])


def test_extent_on_the_earth_is_in_metres():
    ordering = valleys.optics([[0, 179.999], [0, 180], [0, -179.999]], 3, metric="earth")
    assert_allclose(extract.threshold(ordering, 500).summary()["extent"], [111.195], rtol=1e-5)


def test_summary_without_points_says_so():
    ordering = replace(plots.line(0, 1, 2, min_samples=2), points=None)
    summary = extract.threshold(ordering, 1).summary()
    assert_array_equal(summary["extent"], [np.nan])
    assert "Extents need the points" in repr(summary)
