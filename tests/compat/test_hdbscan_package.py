"""valleys.compat.hdbscan beside the hdbscan package: its own tests, and its results."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import hdbscan as package
import networkx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import valleys
from valleys.compat import hdbscan

RNG = np.random.default_rng(0)
BLOBS = make_blobs(600, centers=[[0, 0], [8, 0], [0, 9], [20, 20]], random_state=0)[0]
X = np.vstack([BLOBS, RNG.uniform(-10, 30, (60, 2))])
NEW = RNG.uniform(-5, 25, (300, 2))
OPTIONS = {"prediction_data": True, "gen_min_span_tree": True, "approx_min_span_tree": False}


def fit_both(**options):
    """Return both models, and for each of our labels the package's."""
    options = {"min_cluster_size": 15} | OPTIONS | options
    ours, theirs = (each.HDBSCAN(**options).fit(X) for each in (hdbscan, package))
    labels = [np.median(theirs.labels_[ours.labels_ == k]) for k in range(ours.labels_.max() + 1)]
    return ours, theirs, np.array([*labels, -1], int)


def test_the_packages_own_tests_pass(tmp_path):
    # In a process of its own, so that the other tests keep the package as their oracle.
    folders = [str(Path(__file__).parent), str(Path(valleys.__file__).parents[1])]
    options = ["-q", "--tb=short", "-p", "swap_hdbscan", "-p", "no:cacheprovider"]
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", "hdbscan.tests.test_hdbscan"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(folders)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_samples": 1, "cluster_selection_method": "leaf"},
        {"min_samples": 2, "min_cluster_size": 5, "cluster_selection_epsilon": 0.7},
        {
            "min_samples": 1,
            "cluster_selection_persistence": 0.5,
            "cluster_selection_method": "leaf",
        },
        {"min_samples": 1, "cluster_selection_epsilon_max": 3.0},
        {"min_samples": 1, "max_cluster_size": 140},
        {"min_samples": 6, "match_reference_implementation": True},
        {"metric": "minkowski", "p": 3, "algorithm": "generic", "prediction_data": False},
    ],
    ids=str,
)
def test_the_clusters_are_the_packages(options):
    ours, theirs, names = fit_both(**options)

    assert len(names) == theirs.labels_.max() + 2
    assert np.mean(names[ours.labels_] == theirs.labels_) > 0.98  # It breaks ties by row order.
    assert_allclose(
        ours.single_linkage_tree_.to_numpy()[:, 2], theirs.single_linkage_tree_.to_numpy()[:, 2]
    )


def test_the_attributes_are_the_packages():
    ours, theirs, names = fit_both(min_samples=1)

    assert_array_equal(names[ours.labels_], theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    assert_allclose(ours.cluster_persistence_, theirs.cluster_persistence_[names[:-1]])
    assert ours.relative_validity_ == pytest.approx(theirs.relative_validity_)
    for exemplars, name in zip(ours.exemplars_, names, strict=False):
        assert sorted(exemplars.tolist()) == sorted(theirs.exemplars_[name].tolist())
    cuts = (model.single_linkage_tree_.get_clusters(0.5) for model in (ours, theirs))
    assert adjusted_rand_score(*cuts) == 1
    for tree in "condensed_tree_", "single_linkage_tree_", "minimum_spanning_tree_":
        frame, expected = (getattr(model, tree).to_pandas() for model in (ours, theirs))
        assert list(frame) == list(expected)
        for column in {"lambda_val", "child_size", "distance", "size"} & {*frame}:
            assert_allclose(np.sort(frame[column]), np.sort(expected[column]))
        assert networkx.is_tree(getattr(ours, tree).to_networkx())


def test_new_points_are_labelled_as_by_the_package():
    ours, theirs, names = fit_both()

    labels, strength = hdbscan.approximate_predict(ours, NEW)

    expected, expected_strength = package.approximate_predict(theirs, NEW)
    assert np.mean(names[labels] == expected) > 0.97
    assert np.abs(strength - expected_strength).mean() < 0.02
    scores = hdbscan.approximate_predict_scores(ours, NEW)
    assert np.abs(scores - package.approximate_predict_scores(theirs, NEW)).mean() < 0.02
    vectors, others = hdbscan.membership_vector(ours, NEW), package.membership_vector(theirs, NEW)
    assert np.mean(names[vectors.argmax(axis=1)] == others.argmax(axis=1)) > 0.9


def test_fitted_rows_get_their_own_results_again_after_pickling():
    model = pickle.loads(pickle.dumps(fit_both()[0]))

    labels, strength, rows = hdbscan.approximate_predict(model, X, return_connecting_points=True)

    assert_array_equal([labels, rows], [model.labels_, np.arange(len(X))])
    assert_allclose(strength, model.probabilities_)
    assert_allclose(
        hdbscan.membership_vector(model, X), hdbscan.all_points_membership_vectors(model)
    )


def test_a_pile_of_copies_spoils_no_score_of_a_new_point():
    points = np.vstack([X, np.repeat(X[:1], 40, axis=0)])
    model = hdbscan.HDBSCAN(15, **OPTIONS).fit(points)

    scores = hdbscan.approximate_predict_scores(model, np.vstack([points, [[500, 0]]]))

    assert_allclose(scores[:-1], model.outlier_scores_)
    assert_allclose(hdbscan.approximate_predict(model, points)[1], model.probabilities_)
    assert scores[-1] > 0.99 and np.median(scores) < 0.5


def test_rows_that_are_not_finite_keep_their_places():
    gaps = np.insert(X, [0, 100], [[np.nan, 0], [np.inf, 0]], axis=0)
    model = hdbscan.HDBSCAN(15, **OPTIONS).fit(pd.DataFrame(gaps))
    is_finite, clean = np.isfinite(gaps).all(axis=1), fit_both()[0]

    vectors = hdbscan.all_points_membership_vectors(model)

    assert_array_equal(vectors[is_finite], hdbscan.all_points_membership_vectors(clean))
    assert not vectors[~is_finite].any() and (model.labels_[~is_finite] == -1).all()
    assert_array_equal(hdbscan.approximate_predict(model, gaps)[0], model.labels_)
    assert hdbscan.membership_vector(model, gaps[:1]).tolist() == [[0] * 4]
    assert is_valid_linkage(model.single_linkage_tree_.to_numpy())
    assert_array_equal(
        model.single_linkage_tree_.get_clusters(1) < 0, model.dbscan_clustering(1) < 0
    )
    assert {*model.minimum_spanning_tree_.to_numpy()[:, :2].ravel()} == {*np.flatnonzero(is_finite)}
    assert model.relative_validity_ == pytest.approx(clean.relative_validity_ * 660 / 662)


@pytest.mark.parametrize("points", [X, X.round(), np.zeros((20, 1)), [[1.0, 2.0]]])
@pytest.mark.parametrize("single", [False, True])
def test_each_tree_is_drawn_also_with_copies_and_without_clusters(points, single):
    model = hdbscan.HDBSCAN(15, allow_single_cluster=single, **OPTIONS).fit(points)
    figure = Figure(dpi=30)
    axes = figure.subplots(1, 3)

    model.condensed_tree_.plot(axis=axes[0], select_clusters=True, label_clusters=True)
    model.single_linkage_tree_.plot(axes[1], "level", 4)
    model.minimum_spanning_tree_.plot(axes[2])
    figure.draw_without_rendering()

    assert len(axes[0].patches) == len(model.exemplars_) == model.labels_.max() + 1
    assert ((model.cluster_persistence_ >= 0) & (model.cluster_persistence_ <= 1)).all()


def test_a_clone_keeps_the_metrics_parameters_and_a_refit_forgets_the_old_trees():
    model = clone(hdbscan.HDBSCAN(metric="seuclidean", V=np.ones(2))).set_params(V=np.full(2, 4.0))
    longest = model.fit(X).minimum_spanning_tree_.to_numpy()[-1, 2]

    assert model.fit(2 * X).minimum_spanning_tree_.to_numpy()[-1, 2] == pytest.approx(2 * longest)
    assert not hasattr(hdbscan.HDBSCAN(), "condensed_tree_")
    with pytest.raises(ValueError, match="prediction_data=True"):
        hdbscan.approximate_predict(model, NEW)


def test_validity_index_takes_the_packages_options():
    labels = fit_both()[0].labels_

    for options in {"mst_raw_dist": True}, {"metric": "minkowski", "p": 3}:
        expected = package.validity_index(X, labels, **options)
        assert hdbscan.validity_index(X, labels, **options) == pytest.approx(expected)
    assert hdbscan.validity.validity_index(X, np.full(len(X), -1)) == 0
    assert np.isnan(hdbscan.validity_index(X, labels.clip(max=0)))
