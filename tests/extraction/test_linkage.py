import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import naive
import plots
import samples
from valleys import extract


def test_cutting_the_dendrogram_gives_the_runs_of_the_plot():
    for ordering, _, rng in plots.cases(100):
        if len(ordering) == 1:
            continue
        matrix, bars = extract.linkage(ordering), ordering.plot
        eps = rng.choice(np.append(bars[np.isfinite(bars)], 0))

        assert hierarchy.is_valid_linkage(matrix, throw=True)
        assert hierarchy.is_monotonic(matrix)
        assert np.isfinite(matrix).all()
        assert hierarchy.dendrogram(matrix, no_plot=True)["leaves"] == ordering.order.tolist()
        labels = hierarchy.fcluster(matrix, eps, "distance")[ordering.order]
        assert plots.groups(labels) == plots.groups(np.cumsum(bars > eps))


def test_two_samples_give_single_linkage():
    points = np.random.default_rng(0).normal(size=(60, 2))
    matrix = extract.linkage(naive.optics(points, 2))
    assert_allclose(matrix[:, 2:], hierarchy.single(points)[:, 2:])
    assert_allclose(hierarchy.cophenet(matrix), hierarchy.cophenet(hierarchy.single(points)))


def test_tied_bars_merge_from_left_to_right():
    matrix = extract.linkage(plots.of_bars([np.inf] + [1] * 99))
    assert_array_equal(matrix[:, 1], np.arange(1, 100))


@pytest.mark.parametrize(("name", "min_samples"), [("nested2d", 10), ("ties2d", 5)])
def test_mutual_heights_equal_those_of_r(name, min_samples):
    ordering = naive.optics(samples.reference_input(name), min_samples)
    expected = samples.reference_table(f"r-dbscan/{name}.hdbscan_m{min_samples}.heights.csv")
    assert_allclose(extract.linkage(ordering, mutual=True)[:, 2], expected["height"], rtol=1e-9)


def test_parts_that_never_join_meet_above_max_eps():
    matrix = extract.linkage(plots.line(0, 1, 50, 51, min_samples=2, max_eps=5))
    assert_array_equal(matrix[:, 2], [1, 1, 10])


def test_round_trip_restores_the_plot():
    for ordering, _, _ in plots.cases(60):
        restored, finite = extract.from_linkage(extract.linkage(ordering)), ordering.plot < np.inf
        assert_array_equal(restored.order, ordering.order)
        assert_array_equal(restored.plot[finite], ordering.plot[finite])


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_scipys_dendrograms_keep_their_heights_and_cuts(method):
    matrix = hierarchy.linkage(np.random.default_rng(0).integers(9, size=(60, 2)), method)
    ordering = extract.from_linkage(matrix)
    assert_array_equal(hierarchy.cophenet(extract.linkage(ordering)), hierarchy.cophenet(matrix))
    expected = hierarchy.fcluster(matrix, 1.5, "distance")
    assert plots.groups(extract.threshold(ordering, 1.5).labels) == plots.groups(expected)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1, 1]], "4 columns"),
        ([[0, 0, 1, 2]], "once"),
        ([[0, 7, 1, 2]], "once"),
        ([[0, 3, 1, 2], [1, 2, 1, 2]], "earlier merge"),
        ([[0, 1, np.nan, 2]], "Merge 0 has the height nan"),
        ([[0, 1, -1, 2]], "at least 0"),
        ([[0, 1, 2, 2], [2, 3, 1, 3]], "Merge 1 has the height 1"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        extract.from_linkage(matrix)
