"""Small cases of the kinds that users have reported against other tools, with answers by hand."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import naive
import valleys
from valleys import DBSCAN, HDBSCAN, OPTICS

INF = np.inf
# Two runs of four rows, and a stray. Its cores and reachabilities are for min_samples=3.
LINE = np.c_[[0.0, 1, 2, 3, 50, 51, 52, 53, 500]]
RUNS, LABELS = LINE[:8], [0, 0, 0, 0, 1, 1, 1, 1, -1]
CORES, REACH = [2, 1, 1, 2, 2, 1, 1, 2, 448], [INF, 2, 1, 1, 47, 2, 1, 1, 447]
# Two pairs of runs: 5 apart within a pair, and 89 between the pairs.
PAIRS = np.add.outer([0.0, 8, 100, 108], np.arange(4)).reshape(-1, 1)

# Each finds the runs of LINE, when that is measured in the given unit.
CLUSTERERS = {
    "OPTICS": lambda unit, **more: OPTICS(min_samples=3, max_eps=5 * unit, **more),
    "DBSCAN": lambda unit, **more: DBSCAN(2.5 * unit, min_samples=3, **more),
    "HDBSCAN": lambda unit, **more: HDBSCAN(3, **more),
    "DeLiClu": lambda unit: valleys.DeLiClu(min_samples=3, cluster_method="dbscan", eps=5 * unit),
}
EXACT = ["OPTICS", "DBSCAN", "HDBSCAN"]


@pytest.mark.parametrize("name", CLUSTERERS)
@pytest.mark.parametrize(
    ("data", "unit"),
    [
        (LINE, 1),
        (LINE * 2.0**-60, 2.0**-60),
        (LINE * 1e150, 1e150),
        (LINE + 1.7e12, 1),  # Timestamps in milliseconds.
        (np.hstack([0 * LINE + 650_000, LINE + 5_200_000]).astype(np.float32), 1),  # A map's grid.
    ],
)
def test_no_precision_is_lost_at_any_scale_or_offset(name, data, unit):
    assert_array_equal(CLUSTERERS[name](unit).fit_predict(data), LABELS)
    assert_allclose(OPTICS(min_samples=3).fit(data).reachability_ / unit, REACH)
    assert_allclose(valleys.outliers.lof(data / unit, 2), valleys.outliers.lof(data, 2))


@pytest.mark.parametrize(
    "model",
    [OPTICS(min_samples=3), valleys.FastOPTICS(min_samples=3), DBSCAN(min_samples=3), HDBSCAN(3)],
)
@pytest.mark.filterwarnings("error")
def test_stacks_of_copies_are_clusters_and_raise_no_warning(model):
    assert_array_equal(model.fit_predict(np.c_[[4] * 4 + [9] * 4]), LABELS[:8])


@pytest.mark.parametrize("name", EXACT)
def test_sparse_features_work_with_the_default_metric(name):
    assert_array_equal(CLUSTERERS[name](1).fit_predict(sparse.csr_matrix(LINE)), LABELS)


@pytest.mark.parametrize("name", EXACT)
def test_a_matrix_or_a_graph_with_an_isolated_row_is_clustered_and_left_unchanged(name):
    matrix = naive.distances(LINE)
    graph = sparse.csr_matrix(np.where(matrix <= 5, matrix, 0))
    for data in matrix, graph:
        before = pickle.dumps(data)
        assert_array_equal(CLUSTERERS[name](1, metric="precomputed").fit_predict(data), LABELS)
        assert pickle.dumps(data) == before


@pytest.mark.filterwarnings("ignore:All reachability values are inf")
def test_empty_results_have_the_right_shape():
    assert OPTICS(max_eps=0.1).fit(LINE).cluster_hierarchy_.shape == (0, 2)
    assert DBSCAN(0.1).fit(LINE).components_.shape == (0, 1)
    model = HDBSCAN(6, cluster_selection_method="leaf", store_centers="both").fit(RUNS)
    assert_array_equal(model.labels_, [-1] * 8)
    assert model.centroids_.shape == model.medoids_.shape == (0, 1)


def test_the_next_row_is_the_best_of_all_seeds_and_the_lowest_on_a_tie():
    graph = valleys.compute_optics_graph(np.c_[[0, 2, -3, 9, -4]], min_samples=2)
    assert_array_equal(
        graph, [[0, 1, 2, 4, 3], [2, 2, 1, 7, 1], [INF, 2, 3, 7, 1], [-1, 0, 0, 1, 2]]
    )
    assert_array_equal(OPTICS(min_samples=3).fit(LINE).ordering_, range(9))


def test_a_finite_max_eps_starts_each_part_at_infinity():
    model = OPTICS(min_samples=3, max_eps=5).fit(LINE)
    assert_array_equal(model.reachability_, [INF, 2, 1, 1, INF, 2, 1, 1, INF])
    assert_array_equal(model.core_distances_, [*CORES[:8], INF])


def test_sizes_may_be_shares_of_the_rows():
    model = OPTICS(min_samples=0.34, min_cluster_size=0.34).fit(LINE)
    assert_array_equal(model.core_distances_, CORES)


def test_a_heavy_row_is_dense_by_itself():
    model = OPTICS(min_samples=3).fit([[0], [2], [7]], sample_weight=[3, 1, 1])
    assert_array_equal(model.core_distances_, [0, 2, 7])
    labels = DBSCAN(1, min_samples=4).fit_predict([[0], [10], [11]], sample_weight=[4, 1, 2])
    assert_array_equal(labels, [0, -1, -1])


def test_only_the_estimator_keeps_a_far_last_point_as_scikit_learn_does():
    model = OPTICS(min_samples=3).fit(LINE)
    assert_array_equal(model.labels_, [*LABELS[:8], 1])
    assert_array_equal(valleys.extract.xi(model.clusters_.ordering).labels, LABELS)


def test_predecessor_correction_tells_rows_from_positions():
    order = np.random.default_rng(0).permutation(10)
    positions = np.argsort(order)
    sources = np.append(-1, order[[0, 1, 2, 3, 4, 5, 6, 7, 0]])  # The last comes from the first.
    plot = np.array([INF, 1, 1, 1, 1, 10, 1, 1, 1, 12])
    labels, _ = valleys.cluster_optics_xi(
        reachability=plot[positions], predecessor=sources[positions], ordering=order, min_samples=3
    )
    assert_array_equal(labels[order], [0] * 5 + [1] * 4 + [-1])


def test_inner_valleys_come_first_and_give_the_labels_unless_they_are_too_small():
    model = OPTICS(min_samples=2).fit(PAIRS)
    assert_array_equal(model.cluster_hierarchy_[:, 0], [0, 4, 0, 8, 12, 8, 0])
    assert_array_equal(model.cluster_hierarchy_[:, 1], [3, 7, 7, 11, 15, 15, 15])
    assert_array_equal(model.labels_, np.arange(16) // 4)
    assert_array_equal(model.set_params(min_cluster_size=5).fit_predict(PAIRS), np.arange(16) // 8)


def test_a_cut_at_infinity_is_one_cluster():
    assert_array_equal(OPTICS(min_samples=3, cluster_method="dbscan").fit_predict(LINE), [0] * 9)


@pytest.mark.parametrize(("eps", "size"), [(1, 4), (5, 8), (89, 16)])
def test_a_pickled_model_can_be_cut_at_any_height(eps, size):
    model = pickle.loads(pickle.dumps(OPTICS(min_samples=2).fit(PAIRS)))
    arrays = {
        key: getattr(model, f"{key}_") for key in ("reachability", "core_distances", "ordering")
    }
    assert_array_equal(valleys.cluster_optics_dbscan(eps=eps, **arrays), np.arange(16) // size)


def test_seuclidean_estimates_its_own_variances():
    labels = DBSCAN(0.05, min_samples=2, metric="seuclidean").fit_predict(RUNS * 1000)
    assert_array_equal(labels, LABELS[:8])


def test_hdbscans_min_samples_counts_the_point_itself():
    model = HDBSCAN(2, min_samples=2).fit(np.c_[[0, 1, 30, 31]])
    assert_array_equal(model.dbscan_clustering(1.5, min_cluster_size=2), [0, 0, 1, 1])


def test_selection_epsilon_undoes_only_the_splits_below_it():
    labels = HDBSCAN(3, min_samples=2, cluster_selection_epsilon=20.0).fit_predict(PAIRS)
    assert_array_equal(labels, np.arange(16) // 8)


def test_under_cosine_only_the_direction_counts():
    arrows = np.hstack([np.cos(RUNS / 50), np.sin(RUNS / 50)]) * np.c_[[1, 80, 2, 30] * 2]
    assert_array_equal(HDBSCAN(3, metric="cosine").fit_predict(arrows), LABELS[:8])


@pytest.mark.parametrize("step", [1, -1])
def test_a_row_tied_between_two_clusters_is_noise_in_either_order(step):
    labels = HDBSCAN(3, min_samples=2).fit_predict(np.c_[[0, 1, 2, 3, 6, 9, 10, 11, 12][::step]])
    assert_array_equal(labels, [0, 0, 0, 0, -1, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("values", "n_neighbors", "expected"),
    [
        ([0, 1, 3, 10], 1, [1, 1, 2, 3.5]),
        # With all tied neighbours, mirror images score alike.
        ([0, 1, 2, 3, 4, 5], 3, [83 / 81, 83 / 81, 109 / 112, 109 / 112, 83 / 81, 83 / 81]),
        # The neighbour of a stack is no outlier.
        ([5, 5, 5, 5, 6, 40], 2, [1, 1, 1, 1, 1, 34.8]),
    ],
)
def test_local_outlier_factors_by_hand(values, n_neighbors, expected):
    model = valleys.LocalOutlierFactor(n_neighbors).fit(np.c_[values])
    assert_allclose(-model.negative_outlier_factor_, expected)
