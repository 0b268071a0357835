"""Two inputs that mean the same give the same partition."""

import numpy as np
import obvious
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import valleys


def touching(rng):
    """Sixteen groups that overlap."""
    return rng.normal(4.5 * np.c_[np.divmod(np.arange(1600) % 16, 4)])


def in_a_background(rng):
    spots = rng.normal(20 * np.c_[np.divmod(np.arange(600) % 4, 2)])
    return np.r_[spots, rng.uniform(-15, 35, (300, 2))]


def in_many_columns(rng):
    return rng.normal(5 * np.eye(12)[np.arange(600) % 4])


def rounded(rng):
    return (rng.normal(5.5 * np.c_[np.divmod(np.arange(2000) % 4, 2)]) * 2).round()


def in_threes(rng):
    return rng.normal(40 * obvious.spread_out(rng, 40, 3).repeat(3, axis=0))


KINDS = pytest.mark.parametrize(
    "make", [touching, in_a_background, in_many_columns, rounded, in_threes]
)


def labels(points, **settings):
    return valleys.cluster(points, layout=False, **settings).labels


def assert_alike(one, other, least=0.97):
    assert adjusted_rand_score(one, other) >= least


def assert_identical(one, other):
    assert_array_equal(one < 0, other < 0)
    assert len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize("seed", range(40))
def test_a_shuffle_changes_nothing(seed):
    """One shape at random has only splits in doubt, and the finest layers show all of them."""
    rng = np.random.default_rng(seed)
    case = (obvious.groups if seed % 2 else obvious.single)(seed, 8000 if seed < 6 else 600)
    points = case.points[:, :3].round(rng.choice([0, 1, 9]))
    weights, rows = case.weights, rng.permutation(len(points))

    one = valleys.cluster(points, sample_weight=weights, n_jobs=1)
    other = valleys.cluster(points[rows], sample_weight=None if weights is None else weights[rows])

    for own, theirs in zip(one.layers, other.layers, strict=True):
        assert_identical(own.labels[rows], theirs.labels)


@KINDS
def test_a_shuffle_changes_nothing_in_a_matrix_or_a_sparse_array(make):
    points = make(rng := np.random.default_rng(0))[:400]
    rows = rng.permutation(len(points))

    for form, metric in (lambda X: cdist(X, X), "precomputed"), (scipy.sparse.csr_array, "l1"):
        one, other = (labels(form(X), metric=metric) for X in (points, points[rows]))
        assert_identical(one[rows], other)


@KINDS
def test_a_unit_a_shift_and_constant_columns_change_nothing(make):
    points = make(np.random.default_rng(1))
    constant = np.full((len(points), 9), 7.0)

    for same in points * 0.3048, points - 1000, np.c_[constant, points, 0 * constant]:
        assert_alike(labels(same), labels(points), 0.995)


@KINDS
def test_a_matrix_gives_the_clusters_of_its_points(make):
    points = make(np.random.default_rng(2))

    assert_alike(labels(cdist(points, points), metric="precomputed"), labels(points), 0.95)


@KINDS
def test_rows_of_no_weight_count_for_nothing(make):
    points = make(rng := np.random.default_rng(3))
    ends = points[rng.integers(len(points), size=(2, 500))]
    bridges, far = (ends[0] + ends[1]) / 2, rng.normal(900, 1, (30, points.shape[1]))
    weights = np.r_[np.ones(len(points)), np.zeros(550)]

    found = labels(np.r_[points, bridges, points[:20], far], sample_weight=weights)

    assert_identical(found[: len(points)], labels(points))
    assert_array_equal(found[-50:], np.r_[found[:20], np.full(30, -1)])
    assert found.max() == labels(points).max()


@KINDS
@pytest.mark.parametrize("value", [999, -1e12])
def test_a_wild_cell_leaves_the_other_rows_alone(make, value):
    wild = (points := make(np.random.default_rng(4))).copy()
    wild[0, 0] = value

    assert_alike(labels(wild)[1:], labels(points)[1:])


@KINDS
def test_a_distant_copy_leaves_the_rows_alone(make):
    points = make(np.random.default_rng(5))

    found = labels(np.r_[points, points + 10_000])

    assert_alike(found[: len(points)], labels(points), 0.95)


@KINDS
def test_losing_a_hundredth_of_the_rows_changes_little(make):
    points = make(rng := np.random.default_rng(6))
    is_kept = rng.random(len(points)) > 0.01

    assert_alike(labels(points[is_kept]), labels(points)[is_kept], 0.93)


@pytest.mark.parametrize("width", [1e-2, 1e-3, 1e-5, 1e-9, 0])
@pytest.mark.parametrize(
    ("count", "size", "strays"),
    [(3, 200, 1000), (16, 50, 0), (30, 10, 0), (4, 3, 0), (5, 50, 3000), (8, 15, 500)],
)
def test_a_cluster_that_is_drawn_tighter_is_still_one(width, count, size, strays):
    rng, truth = np.random.default_rng(7), np.repeat(np.arange(count), size)
    centres = np.c_[np.divmod(truth, 4)]
    points = np.r_[rng.normal(centres, width), rng.uniform(-2, 4, (strays, 2))]

    found = labels(points)

    assert found.max() + 1 == count
    assert_alike(found[: len(truth)], truth, 1)
    assert np.count_nonzero(found[len(truth) :] >= 0) <= strays / 10


@pytest.mark.parametrize("width", [0.3, 1e-2, 1e-4, 1e-8, 0])
def test_one_of_several_clusters_may_shrink_to_a_pile(width):
    rng, truth = np.random.default_rng(8), np.arange(600) % 3
    points = rng.normal(15 * np.c_[truth, 0 * truth], np.where(truth == 1, width, 1)[:, None])

    assert_alike(labels(points), truth, 0.99)


def test_a_few_rows_in_the_tails_are_no_background():
    group = np.repeat([0, 1], [100, 200])
    for seed in range(20):
        rng = np.random.default_rng(seed)
        points = np.column_stack([rng.normal(15 * group), rng.normal(12.5 * group)])

        assert valleys.cluster(points).n_noise == 0, seed
