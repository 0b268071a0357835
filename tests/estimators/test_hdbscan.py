import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score

import naive
import samples
import valleys

BLOBS = samples.points("blobs", np.random.default_rng(0), 300, 2)


def assert_same_groups(labels, expected):
    assert_array_equal(np.minimum(labels, 0), np.minimum(expected, 0))
    assert adjusted_rand_score(labels, expected) == 1


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 40},
        {"allow_single_cluster": True},
        {"metric": "manhattan"},
        {"metric": "minkowski", "metric_params": {"p": 1}, "algorithm": "ball_tree"},
    ],
)
def test_attributes_equal_scikit_learns_where_no_heights_tie(options):
    # With min_samples=2 the heights are distances between pairs, which do not tie.
    options |= {"min_cluster_size": 8, "min_samples": 2, "store_centers": "both", "copy": True}
    ours = valleys.HDBSCAN(**options).fit(BLOBS)
    theirs = sklearn.cluster.HDBSCAN(**options).fit(BLOBS)
    assert_same_groups(ours.labels_, theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    inside = ours.labels_ >= 0
    for name in "centroids_", "medoids_":
        by_row = [getattr(model, name)[model.labels_[inside]] for model in (ours, theirs)]
        assert_allclose(*by_row)


@pytest.mark.parametrize("alpha", [0.5, 1, 1.4, 3])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_alpha_divides_the_distances_but_not_the_cores(alpha, metric):
    matrix = naive.distances(BLOBS)
    core = naive.core_distances(matrix, 5)
    mutual = np.maximum(matrix / alpha, np.maximum.outer(core, core))
    model = valleys.HDBSCAN(alpha=alpha, metric=metric)
    model.fit(matrix if metric == "precomputed" else BLOBS)
    heights = valleys.extract.linkage(model.clusters_.ordering, mutual=True)[:, 2]
    assert_allclose(heights, linkage(squareform(mutual, checks=False))[:, 2])
    theirs = sklearn.cluster.HDBSCAN(alpha=alpha, copy=True).fit(BLOBS)
    for height, size in (0.3, 1), (0.5, 5), (1.5, 2):
        labels = model.dbscan_clustering(height, size)
        assert_same_groups(labels, theirs.dbscan_clustering(height, size))


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.parametrize("columns", [2, 40])
def test_row_order_does_not_matter_and_nothing_is_nan(shape, columns):
    rng = np.random.default_rng(0)
    points, shuffle = samples.points(shape, rng, 200, columns), rng.permutation(200)
    model, other = (valleys.HDBSCAN(store_centers="both").fit(X) for X in (points, points[shuffle]))
    assert_same_groups(other.labels_, model.labels_[shuffle])
    for name in "probabilities_", "outlier_scores_":
        assert_array_equal(getattr(other, name), getattr(model, name)[shuffle])
        assert ((getattr(model, name) >= 0) & (getattr(model, name) <= 1)).all()
    assert np.isfinite(model.centroids_).all()


def test_labels_agree_with_those_of_r():
    expected = samples.reference_table("r-dbscan/subspace6d.hdbscan_m15.labels.csv")
    model = valleys.HDBSCAN(15).fit(samples.reference_input("subspace6d"))
    assert_allclose(model.clusters_.ordering.core_distances, expected["core_distance"], rtol=1e-9)
    assert adjusted_rand_score(model.labels_, expected["label"]) > 0.98


def test_where_a_tie_lets_r_split_a_cluster_the_others_still_agree():
    # R removes tied edges one by one. On these rows that gives 6 or 7 clusters, by their order.
    expected = samples.reference_table("r-dbscan/nested2d.hdbscan_m10.labels.csv")["label"]
    labels = valleys.HDBSCAN(10).fit_predict(samples.reference_input("nested2d"))
    assert (labels.max(), expected.max()) == (5, 6)
    is_other = labels != np.bincount(labels[labels >= 0]).argmax()
    assert adjusted_rand_score(labels[is_other], expected[is_other]) > 0.98


def test_a_weight_counts_as_that_many_copies():
    weights = np.random.default_rng(0).integers(1, 7, size=len(BLOBS))
    model = valleys.HDBSCAN(12, store_centers="both").fit(BLOBS, sample_weight=weights)
    copies = valleys.HDBSCAN(12, store_centers="both").fit(np.repeat(BLOBS, weights, axis=0))
    assert_array_equal(np.repeat(model.labels_, weights), copies.labels_)
    assert_array_equal(np.repeat(model.outlier_scores_, weights), copies.outlier_scores_)
    cut = np.repeat(model.dbscan_clustering(0.4), weights)
    assert_same_groups(cut, copies.dbscan_clustering(0.4))
    assert_allclose(model.centroids_, copies.centroids_)
    assert_array_equal(model.medoids_, copies.medoids_)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_rows_that_are_not_finite_are_labelled_and_change_nothing_else(container):
    data = container(np.vstack([[np.inf, -np.inf], [np.nan, np.inf], BLOBS]))
    model = valleys.HDBSCAN(store_centers="both").fit(data, sample_weight=np.ones(302))
    clean = valleys.HDBSCAN(store_centers="both").fit(BLOBS)
    assert_array_equal(model.labels_, [-2, -3, *clean.labels_])
    assert_array_equal(model.probabilities_, [0, np.nan, *clean.probabilities_])
    assert_array_equal(model.outlier_scores_, [1, np.nan, *clean.outlier_scores_])
    assert_allclose(model.centroids_, clean.centroids_)
    assert_array_equal(model.medoids_, clean.medoids_)
    assert_array_equal(model.predict(data), model.labels_)
    assert_array_equal(model.predict(data[:2]), [-2, -3])


def test_cosine_needs_no_matrix():
    points = samples.points("blobs", np.random.default_rng(1), 200, 30)
    by_matrix = valleys.HDBSCAN(metric="precomputed").fit_predict(cdist(points, points, "cosine"))
    assert_array_equal(valleys.HDBSCAN(metric="cosine").fit_predict(points), by_matrix)


def test_each_component_of_a_graph_is_clustered_and_a_lone_row_is_noise():
    matrix = naive.distances(np.c_[[0, 1, 2, 3, 20, 21, 22, 23, 90]])
    graph = sparse.csr_array(np.where(matrix < 5, matrix, 0))
    for params, last_score in (None, 1), ({"max_distance": 10}, 0.8):
        model = valleys.HDBSCAN(3, metric="precomputed", metric_params=params).fit(graph)
        assert_array_equal(model.labels_, [0, 0, 0, 0, 1, 1, 1, 1, -1])
        assert model.outlier_scores_[-1] == last_score


def test_a_graph_with_edges_in_one_direction_is_refused():
    with pytest.raises(ValueError, match=r"one direction only.*X.maximum\(X.T\)"):
        valleys.HDBSCAN(2, metric="precomputed").fit(sparse.csr_array(np.eye(5, k=1)))


def test_the_centroid_of_places_on_the_date_line_lies_among_them():
    places = np.c_[[0, 1, -1, 0, 50, 50, 51, 49], [179, 179, -179, -179, 9, 11, 10, 10]]
    model = valleys.HDBSCAN(4, metric="earth", store_centers="centroid").fit(places)
    assert_allclose(np.abs(model.centroids_), [[0, 180], [50, 10]], atol=0.1)
