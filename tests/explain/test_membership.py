import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import samples
import valleys
from valleys import extract
from wellformed import assert_well_formed


def blobs(centres=((0, 0), (10, 0), (0, 30))):
    rng = np.random.default_rng(0)
    points = np.repeat(centres, 100, axis=0) + rng.normal(size=(100 * len(centres), 2))
    return np.vstack([points, rng.uniform(-10, 40, (40, 2))])


def nearest_labels(distances, labels):
    return labels[np.where(labels >= 0, distances, np.inf).argmin(axis=1)]


@pytest.mark.parametrize("method", ["auto", "gradient", "maxima", "stable", "xi"])
@pytest.mark.parametrize("shape", samples.SHAPES)
def test_each_row_has_its_greatest_share_where_filling_puts_it(method, shape):
    rng = np.random.default_rng(1)
    X = samples.points(shape, rng, 150, 2)
    clusters = extract.METHODS[method](
        valleys.optics(X, 4, sample_weight=samples.weights(rng, 150))
    )

    shares = clusters.membership()

    assert shares.shape == (150, clusters.n_clusters)
    if clusters.n_clusters:
        filled, is_noise = clusters.filled(), clusters.labels < 0
        expected = np.where(is_noise, nearest_labels(cdist(X, X), clusters.labels), clusters.labels)
        assert_array_equal(filled.labels, expected)
        assert_array_equal(shares.argmax(axis=1), expected)
        assert shares.min() >= 0 and shares.sum(axis=1).max() <= 1 + 1e-12
        assert_well_formed(filled)


def test_shares_pass_from_one_cluster_to_the_next_and_fade_with_distance():
    clusters = extract.threshold(valleys.optics(blobs()), 1)
    left, right = clusters.predict([[0, 0], [10, 0]])

    shares = clusters.membership([[0, 0], [4, 0], [5, 0], [6, 0], [10, 0], [1e4, 0]])

    assert shares[0, left] > 0.99 and shares[4, right] > 0.9 and shares[5].sum() < 1e-3
    odds = shares[:5, left] / shares[:5, right]
    assert (np.diff(odds) < 0).all() and 1 / 3 < odds[2] < 3


def test_fitted_rows_get_the_same_shares_as_new_rows_also_after_saving(tmp_path):
    X = blobs()
    clusters = extract.stable(valleys.optics(X), 30)
    shares = clusters.membership()
    valleys.save(clusters.filled(), tmp_path / "run.npz")

    assert_array_equal(pickle.loads(pickle.dumps(clusters)).membership(X), shares)
    assert_array_equal(valleys.load(tmp_path / "run.npz").predict(X), shares.argmax(axis=1))


def test_many_clusters_give_a_sparse_matrix():
    X = (100 * np.arange(300)[:, None] + np.arange(4)).reshape(-1, 1)
    clusters = extract.threshold(valleys.optics(X, 3), 5)

    shares = clusters.membership()

    assert sparse.issparse(shares) and shares.nnz < 10 * len(X)
    assert_array_equal(shares.argmax(axis=1), clusters.labels)


def test_precomputed_distances_give_what_their_points_give():
    X = blobs()
    matrix = cdist(X, X)
    expected = extract.threshold(valleys.optics(X), 1)
    clusters = extract.threshold(valleys.optics(matrix, metric="precomputed"), 1)

    assert_allclose(clusters.membership(matrix), expected.membership())
    assert np.mean(clusters.filled().labels == expected.filled().labels) > 0.97
    with pytest.raises(ValueError, match="Pass them as the new rows"):
        clusters.membership()


@pytest.mark.parametrize("metric", ["cosine", "canberra", "earth"])
def test_filling_measures_in_the_metric(metric):
    X = blobs() + 11
    clusters = extract.xi(valleys.optics(X, metric=metric))
    members = valleys.LocalOutlierFactor(1, metric=metric).fit(X[clusters.labels >= 0])

    nearest = members.kneighbors(X, 1, return_distance=False)[:, 0]

    assert_array_equal(clusters.filled().labels, clusters.labels[clusters.labels >= 0][nearest])


def test_no_cluster_gives_no_column_and_cannot_be_filled():
    clusters = extract.threshold(valleys.optics(blobs()), 0)

    assert clusters.membership([[0, 0]]).shape == (1, 0)
    with pytest.raises(ValueError, match="no cluster"):
        clusters.filled()
