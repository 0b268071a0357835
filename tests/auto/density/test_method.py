import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import naive
import samples
import valleys
from valleys import extract


def labelled(parts, background=()):
    labels = [np.full(len(part), label) for label, part in enumerate(parts)]
    points = np.vstack([*parts, *background])
    return points, np.r_[*labels, np.full(len(points) - sum(map(len, parts)), -1)]


def blobs(rng, size=300):
    centres, widths = [(0, 0), (12, 0), (0, 20)], [0.3, 1, 2]
    return labelled([rng.normal(*blob, (size, 2)) for blob in zip(centres, widths, strict=True)])


def circle(rng, radius, size):
    angles = rng.uniform(0, 2 * np.pi, size)
    return rng.normal(radius * np.c_[np.cos(angles), np.sin(angles)], 0.03)


def rings(rng):
    return labelled([circle(rng, 1, 400), circle(rng, 2, 900)])


def rings_in_noise(rng):
    return labelled([circle(rng, 1, 500), circle(rng, 3, 1200)], [rng.uniform(-5, 5, (300, 2))])


def overlapping(rng):
    return labelled([rng.normal((5 * x, 5 * y), 1, (300, 2)) for x in range(3) for y in range(3)])


def thinning_spirals(rng):
    along = np.linspace(0, 1, 110) ** 1.5
    arms = [(3 + 11 * along) * np.exp(1j * (6.5 * along + turn)) for turn in (0, 2.1, 4.2)]
    return labelled([rng.normal(np.c_[arm.real, arm.imag], 0.02) for arm in arms])


def many_columns(rng):
    return labelled([rng.normal(centre, 1, (200, 20)) for centre in 7 * np.eye(20)[:4]])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make", [blobs, rings, rings_in_noise, overlapping, thinning_spirals, many_columns]
)
def test_finds_the_clusters_without_tuning(make, seed):
    points, truth = make(np.random.default_rng(seed))

    clusters = valleys.cluster(points)

    assert clusters.n_clusters == truth.max() + 1
    assert adjusted_rand_score(truth, clusters.labels) > 0.8


def test_finds_hot_spots_among_background_and_copies_of_one_address():
    rng = np.random.default_rng(0)
    spots = [
        rng.normal(rng.uniform(0, 30_000, 2), rng.uniform(25, 300), (630, 2)) for _ in range(25)
    ]
    metres, truth = labelled(
        [*spots, np.full((300, 2), 15_000)], [rng.uniform(0, 30_000, (3950, 2))]
    )
    places = (metres / [111_000, 70_000] + [51, 0]).round(5)

    clusters = valleys.cluster(places, metric="earth")

    assert adjusted_rand_score(truth, clusters.labels) > 0.9


@pytest.mark.parametrize(
    "size", [(200, 2), (1000, 1), (1000, 2), (1000, 10), (3000, 3), (40000, 2)]
)
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_one_gaussian_or_uniform_noise_is_one_cluster(kind, size):
    clusters = valleys.cluster(getattr(np.random.default_rng(0), kind)(size=size))

    assert clusters.n_clusters == 1
    assert clusters.n_noise / size[0] < 0.01


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_rounding_makes_no_clusters(decimals):
    points = np.random.default_rng(0).normal(size=(5000, 2)).round(decimals)

    assert valleys.cluster(points).n_clusters == 1


@pytest.mark.parametrize("unit", [1e-9, 0.3048, 1e12])
def test_the_unit_does_not_matter(unit):
    points, _ = rings_in_noise(np.random.default_rng(0))

    assert_array_equal(valleys.cluster(points * unit).labels, valleys.cluster(points).labels)


def test_row_order_does_not_decide_splits_that_are_barely_significant():
    rng = np.random.default_rng(0)
    counts = set()
    for gap in np.linspace(2.5, 4.5, 30):
        points = rng.normal(size=(200, 3)) + gap * np.outer(np.arange(200) % 2, [1, 0, 0])
        (count,) = {valleys.cluster(rng.permutation(points)).n_clusters for _ in range(4)}
        counts.add(count)

    assert counts == {1, 2}


@pytest.mark.parametrize("size", [100, 10_000])
def test_one_far_row_is_noise(size):
    points, _ = blobs(np.random.default_rng(0), size)

    labels = valleys.cluster(np.r_[[[500, 500]], points]).labels

    assert labels[0] == -1
    assert np.mean(labels < 0) < 0.01


def test_repeated_rows_and_weights_give_the_same_clusters():
    points, truth = blobs(np.random.default_rng(0))

    repeated = valleys.cluster(np.repeat(points, 5, axis=0))
    weighted = valleys.cluster(points, sample_weight=np.full(len(points), 5))

    assert repeated.ordering.min_samples == weighted.ordering.min_samples == 36
    assert adjusted_rand_score(truth, weighted.labels) > 0.99
    assert adjusted_rand_score(repeated.labels[::5], weighted.labels) > 0.99
    assert_allclose(weighted.tree.size[weighted.tree.is_leaf], 1500, rtol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_skewed_weights_do_not_shatter_the_clusters(seed):
    rng = np.random.default_rng(seed)
    points, truth = blobs(rng, 600)

    clusters = valleys.cluster(points, sample_weight=rng.lognormal(5, 1.3, len(points)))

    assert adjusted_rand_score(truth, clusters.labels) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_a_few_copies_of_one_row_leave_its_cluster_whole(seed):
    points, truth = blobs(np.random.default_rng(seed), 600)

    labels = valleys.cluster(np.r_[points, np.tile(points[-1], (12, 1))]).labels

    assert adjusted_rand_score(truth, labels[:-12]) > 0.99


def test_weights_that_are_shares_are_refused():
    points, _ = blobs(np.random.default_rng(0))

    with pytest.raises(ValueError, match="Divide sample_weight by its mean"):
        valleys.cluster(points, sample_weight=np.full(900, 1 / 900))


def test_a_pile_of_most_rows_leaves_the_other_clusters_whole():
    points, truth = blobs(np.random.default_rng(0))

    labels = valleys.cluster(np.r_[points, np.full((5000, 2), -30)]).labels

    assert adjusted_rand_score(truth, labels[:900]) > 0.95
    assert set(labels[900:]) == {3}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([7], [0]),
        ([7] * 30, [0] * 30),
        ([0, 1, 2, 10, 11, 12], [0, 0, 0, 1, 1, 1]),
        ([0] * 30 + [1] * 30 + [5] * 30, [0] * 30 + [1] * 30 + [2] * 30),
        (range(500), [0] * 500),
    ],
)
def test_tiny_and_degenerate_data(values, expected):
    assert_array_equal(valleys.cluster(np.c_[list(values)]).labels, expected)


def test_a_radius_that_leaves_no_core_point_gives_no_cluster():
    clusters = valleys.cluster(np.c_[:50], max_eps=0.5)

    assert (clusters.n_clusters, clusters.n_noise, len(clusters.tree)) == (0, 50, 0)


def test_the_tree_nests_the_significant_splits():
    rng = np.random.default_rng(0)
    points, truth = labelled([rng.normal((x, 0), 1, (200, 2)) for x in (0, 10, 100, 110)])

    clusters = valleys.cluster(points)

    assert_array_equal(clusters.tree.parent, [-1, 0, 0, -1, 3, 3])
    assert_array_equal(clusters.labels_at(0), truth // 2)
    assert_array_equal(clusters.labels_at(1), truth)


def test_every_kind_of_input_gives_the_same_labels():
    points, _ = blobs(np.random.default_rng(0), 60)
    expected = valleys.cluster(points)

    for clusters in (
        valleys.cluster(points.tolist(), n_jobs=1),
        valleys.cluster(scipy.sparse.csr_array(points)),
        valleys.cluster(naive.distances(points), metric="precomputed"),
        extract.auto(valleys.optics(naive.distances(points), metric="precomputed")),
    ):
        assert_array_equal(clusters.labels, expected.labels)


def test_infinite_distances_do_not_pass_for_repeated_rows():
    points, truth = blobs(np.random.default_rng(0), 200)
    matrix = np.where(truth[:, None] == truth, naive.distances(points), np.inf)

    clusters = valleys.cluster(matrix, metric="precomputed")

    assert clusters.ordering.min_samples == 6
    assert_array_equal(clusters.labels, truth)


def test_bad_input_gets_the_errors_of_optics():
    with pytest.raises(ValueError, match="NaN, first in row 1"):
        valleys.cluster([[0], [np.nan]])
    with pytest.raises(ValueError, match="min_samples"):
        valleys.cluster([[0], [1]], 3)
    with pytest.raises(TypeError, match="Expected an Ordering"):
        extract.auto(np.zeros((5, 2)))


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_the_result_is_well_formed(shape):
    rng = np.random.default_rng(0)
    for _ in range(40):
        rows = rng.integers(1, 200)
        points = samples.points(shape, rng, rows, rng.integers(1, 4))
        radius, weights = rng.choice([0.3, 1, 3, np.inf]), samples.weights(rng, rows)
        ordering = naive.optics(points, rng.integers(1, 8), radius, weights)

        clusters = extract.auto(ordering)

        labels, tree = clusters.labels, clusters.tree
        assert_array_equal(np.unique(labels[labels >= 0]), tree.label[tree.is_leaf])
        assert np.all(tree.parent < np.arange(len(tree)))
        sizes = np.zeros(len(tree) + 1)
        np.add.at(sizes, clusters.nodes, 1 if weights is None else weights)
        for node in reversed(range(len(tree))):
            sizes[tree.parent[node]] += sizes[node]
        assert_allclose(tree.size, sizes[:-1], atol=1e-9)
        # No cluster spans two of DBSCAN's, or holds a row that DBSCAN calls noise.
        outer = extract.threshold(ordering, min(radius, 1e300)).labels
        assert np.all(outer[labels >= 0] >= 0)
        is_core = np.isfinite(ordering.core_distances) & (labels >= 0)
        assert len(set(zip(labels[is_core], outer[is_core], strict=True))) <= clusters.n_clusters
        # Copies of a row share its label.
        _, first, copy_of = np.unique(points, axis=0, return_index=True, return_inverse=True)
        assert_array_equal(labels, labels[first][copy_of])
