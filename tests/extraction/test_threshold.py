import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import cluster_optics_dbscan

import naive
import plots
import samples
import valleys
from valleys import extract
from valleys.extraction.threshold import cut


def heights_of(ordering):
    heights = np.union1d(ordering.reachability, ordering.core_distances)
    return heights[np.isfinite(heights)]


def test_labels_are_dbscans_with_every_border_point():
    for ordering, distances, rng in plots.cases(200):
        eps = rng.choice(np.append(heights_of(ordering), 0))
        clusters = extract.threshold(ordering, eps)

        labels, core = clusters.labels, ordering.core_distances <= eps
        near = distances[:, core] <= eps
        components = connected_components(near[core])[1]
        assert plots.groups(labels[core]) == plots.groups(components)
        assert_array_equal(labels >= 0, near.any(axis=1))
        assert_array_equal(labels >= 0, (near & (labels[:, None] == labels[core])).any(axis=1))
        weights = plots.weights_of(ordering)
        assert_allclose(
            clusters.tree.size, [weights[labels == k].sum() for k in clusters.tree.label]
        )


@pytest.mark.parametrize(
    ("name", "min_samples", "eps"),
    [("nested2d", 10, 0.15), ("nested2d", 10, 0.6), ("ties2d", 5, 1.5)],
)
def test_noise_and_core_clusters_equal_those_of_r(name, min_samples, eps):
    ordering = naive.optics(samples.reference_input(name), min_samples)
    path = f"r-dbscan/{name}.dbscan_m{min_samples}_e{eps}.labels.csv"
    expected = samples.reference_table(path)["label"]

    labels, core = extract.threshold(ordering, eps).labels, ordering.core_distances <= eps

    assert_array_equal(labels < 0, expected < 0)
    assert plots.groups(labels[core]) == plots.groups(expected[core])


def test_plain_cut_equals_scikit_learns():
    for ordering, _, rng in plots.cases(40):
        eps = rng.choice(np.append(heights_of(ordering), 1))
        reachability, core, order = ordering.reachability, ordering.core_distances, ordering.order
        expected = cluster_optics_dbscan(
            reachability=reachability, core_distances=core, ordering=order, eps=eps
        )
        assert_array_equal(cut(reachability, core, order, eps)[0], expected)


def test_infinite_eps_joins_everything():
    ordering = plots.line(0, 1, 2, 3, 50, 51, 52, 53, 500, min_samples=3)
    assert_array_equal(extract.threshold(ordering, np.inf).labels, [0] * 9)


def test_every_count_that_exists_is_found_and_no_other():
    for ordering, _, _ in plots.cases(60):
        counts = {extract.threshold(ordering, eps).n_clusters for eps in heights_of(ordering)}
        for count in range(1, max(counts, default=0) + 3):
            if count in counts:
                assert extract.threshold(ordering, n_clusters=count).n_clusters == count
            else:
                with pytest.raises(ValueError, match=f"No height gives {count} clusters"):
                    extract.threshold(ordering, n_clusters=count)


def test_a_count_that_does_not_exist_is_answered_with_those_that_do():
    ordering = plots.line(0, 1, 5, 6, 100, 101, 105, 106, min_samples=2)
    with pytest.raises(ValueError, match=r"counts that exist are 1 to 2, 4\.$"):
        extract.threshold(ordering, n_clusters=3)


def test_a_count_is_taken_where_it_lasts_and_not_where_it_first_appears():
    ordering = plots.line(0, 0.1, 2, 2.2, 5, 100, 101, 103, min_samples=2)
    labels = extract.threshold(ordering, n_clusters=2).labels
    assert_array_equal(labels, [0, 0, 0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("arguments", [{}, {"eps": 1, "n_clusters": 1}])
def test_needs_exactly_one_way_to_cut(arguments):
    with pytest.raises(ValueError, match="either eps or n_clusters"):
        extract.threshold(plots.line(0, 1, min_samples=2), **arguments)


def test_eps_above_max_eps_is_refused():
    with pytest.raises(ValueError, match=r"max_eps.*\[0, 5\]"):
        extract.threshold(plots.line(0, 1, min_samples=2, max_eps=5), 6)


@pytest.mark.parametrize("shape", ["blobs", "lattice", "duplicates"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_share_is_cut_at_the_lowest_height_that_holds_it(shape, is_weighted):
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 4, 100) if is_weighted else np.ones(100, int)
    points = samples.points(shape, rng, 100, 2)
    ordering = valleys.optics(points, 5, sample_weight=weights if is_weighted else None)

    for percent in 1, 7, 50, 90, 100:
        clusters = extract.threshold(ordering, share=percent / 100)
        eps = clusters.parameters["eps"]
        lower = extract.threshold(ordering, np.nextafter(eps, 0))
        assert 100 * weights[clusters.labels >= 0].sum() >= percent * weights.sum()
        assert eps == 0 or 100 * weights[lower.labels >= 0].sum() < percent * weights.sum()


def test_a_share_beyond_max_eps_names_the_most():
    ordering = valleys.optics([[0], [1], [2], [50]], 2, max_eps=5)
    with pytest.raises(ValueError, match=r"80% of the rows.* 75% can be"):
        extract.threshold(ordering, share=0.8)
