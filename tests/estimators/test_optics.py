import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import naive
import samples
import valleys

rng = np.random.default_rng(0)
TRUTH = rng.integers(3, size=150)
BLOBS = rng.normal(size=(150, 2)) + 20 * np.eye(3, 2)[TRUTH]
ESTIMATORS = [
    valleys.OPTICS(cluster_method="auto"),
    valleys.DeLiClu(cluster_method="stable", min_cluster_size=20),
    valleys.FastOPTICS(cluster_method="threshold", eps=5),
    valleys.DBSCAN(3),
    valleys.HDBSCAN(20),
]
each_estimator = pytest.mark.parametrize(
    "model", ESTIMATORS, ids=lambda model: type(model).__name__
)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"min_samples": 0.05, "min_cluster_size": 0.1, "xi": 0.02},
        {"min_samples": 3, "max_eps": 0.6, "predecessor_correction": False},
        {"p": 1, "xi": 0.0, "algorithm": "ball_tree"},
        {"cluster_method": "dbscan", "eps": 0.5},
        {"cluster_method": "dbscan", "max_eps": 0.6},
    ],
)
def test_attributes_equal_scikit_learns(parameters):
    ours = valleys.OPTICS(**parameters).fit(BLOBS)
    theirs = sklearn.cluster.OPTICS(**parameters).fit(BLOBS)
    for name in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-13, err_msg=name)


@pytest.mark.parametrize("shape", samples.SHAPES)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_xi_equals_scikit_learns_on_the_same_ordering(shape):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        options = {
            "min_samples": int(rng.integers(2, 9)),
            "min_cluster_size": [None, 2, 0.1][seed % 3],
            "xi": rng.choice([0.0, 0.01, 0.05, 0.3]),
            "predecessor_correction": bool(seed % 2),
        }
        model = valleys.OPTICS(**options).fit(samples.points(shape, rng, 120, 2))
        options |= {name: getattr(model, f"{name}_") for name in ("reachability", "predecessor")}
        labels, hierarchy = sklearn.cluster.cluster_optics_xi(ordering=model.ordering_, **options)
        for ours in (
            (model.labels_, model.cluster_hierarchy_),
            valleys.cluster_optics_xi(ordering=model.ordering_, **options),
        ):
            assert_array_equal(ours[0], labels)
            assert_array_equal(ours[1], hierarchy.reshape(-1, 2))


@pytest.mark.parametrize(
    ("method", "options", "parameters"),
    [
        ("auto", {}, {}),
        ("stable", {"min_cluster_size": 12}, {"cluster_selection_method": "leaf"}),
        ("threshold", {"eps": 0.5}, {}),
        ("threshold", {}, {"n_clusters": 3}),
        ("maxima", {}, {"ratio": 0.6}),
        ("gradient", {"min_cluster_size": 9}, {}),
        ("ranges", {}, {"spans": [(0, 30), (60, 90)]}),
    ],
)
def test_every_extraction_works_by_name(method, options, parameters):
    model = valleys.OPTICS().fit(BLOBS)
    expected = valleys.extract.METHODS[method](model.clusters_.ordering, **options, **parameters)
    model.set_params(cluster_method=method, cluster_params=parameters, **options)
    assert_array_equal(model.fit_predict(BLOBS), expected.labels)
    assert not hasattr(model, "cluster_hierarchy_")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"cluster_method": "best"}, "cluster_method must be one of 'auto', 'dbscan', "),
        (
            {"cluster_method": "stable", "cluster_params": {"x": 1}},
            "cannot hold 'x'. It takes: min",
        ),
        ({"cluster_method": "ranges"}, "needs cluster_params with 'spans'"),
        ({"xi": 2}, r"xi must be a number in the range \[0, 1\]"),
        ({"algorithm": "octree"}, "algorithm must be one of"),
        ({"leaf_size": 0}, "leaf_size must be"),
        ({"min_cluster_size": 1.5}, "min_cluster_size must be"),
        ({"metric": "walking"}, "Unknown metric 'walking'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        valleys.OPTICS(**parameters).fit(BLOBS)


def test_the_functions_refuse_arrays_that_do_not_belong_together():
    order, core, reach, _ = valleys.compute_optics_graph(BLOBS)
    with pytest.raises(ValueError, match="each row number once"):
        valleys.cluster_optics_dbscan(reachability=reach, core_distances=core, ordering=core, eps=1)
    with pytest.raises(ValueError, match="predecessor has the shape"):
        valleys.cluster_optics_xi(reachability=reach, predecessor=[], ordering=order, min_samples=5)


def test_memory_keeps_the_ordering_for_another_extraction(tmp_path):
    model = valleys.OPTICS(memory=str(tmp_path))
    first = model.fit(BLOBS).reachability_
    assert_array_equal(model.set_params(xi=0.2, n_jobs=1).fit(BLOBS).reachability_, first)
    assert len(list(tmp_path.rglob("output.pkl"))) == 1


@each_estimator
def test_predict_survives_pickling_and_calls_far_points_noise(model):
    with pytest.raises(NotFittedError):
        model.predict(BLOBS)
    model = pickle.loads(pickle.dumps(clone(model).fit(BLOBS)))
    assert len(set(zip(model.labels_, TRUTH, strict=True))) == 3
    assert_array_equal(model.predict(BLOBS), model.labels_)
    assert_array_equal(model.predict(BLOBS + 0.01), model.labels_)
    assert_array_equal(model.predict([[1e4, 0]]), [-1])


@each_estimator
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_give_their_names(model, frame):
    table = frame({"east": BLOBS[:, 0], "north": BLOBS[:, 1]})
    model = clone(model).fit(table)
    assert model.feature_names_in_.tolist() == ["east", "north"]
    assert_array_equal(model.predict(table), model.labels_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["north", "east"]])


@pytest.mark.parametrize("model", [*ESTIMATORS, valleys.LocalOutlierFactor()])
@pytest.mark.parametrize(
    "data", [[], np.empty((3, 0)), [["a", "b"]] * 9, np.zeros((9, 2, 2)), [[1e300], [-1e300]] * 15]
)
def test_bad_input_gets_the_error_of_optics(model, data):
    with pytest.raises(ValueError) as expected:
        valleys.optics(data)
    with pytest.raises(ValueError) as actual:
        clone(model).fit(data)
    assert str(actual.value) == str(expected.value)


@each_estimator
def test_negative_weights_are_refused(model):
    with pytest.raises(ValueError, match="not negative, but row 3"):
        clone(model).fit(BLOBS, sample_weight=np.where(np.arange(150) == 3, -1, 1))


def test_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), valleys.OPTICS(cluster_method="threshold"))
    grid = {"optics__eps": [0.01, 0.5, 9]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=2).fit(BLOBS, TRUTH)
    assert (search.best_params_, search.best_score_) == ({"optics__eps": 0.5}, 1)


def test_a_grid_search_cuts_a_precomputed_matrix_on_both_axes():
    model = valleys.OPTICS(metric="precomputed", cluster_method="threshold")
    search = GridSearchCV(model, {"eps": [0.01, 5]}, scoring="adjusted_rand_score", cv=2)
    assert search.fit(naive.distances(BLOBS), TRUTH).best_score_ == 1


@pytest.mark.parametrize("options", [{}, {"max_eps": 1}, {"metric": "canberra"}])
@pytest.mark.parametrize("data", [BLOBS, BLOBS.round()])
def test_a_fitted_model_has_the_scores_of_optics_of(options, data):
    weights = 1 + TRUTH
    model = valleys.OPTICS(min_samples=7, **options).fit(data, sample_weight=weights)
    metric = options.get("metric", "euclidean")
    expected = valleys.outliers.optics_of(data, 7, metric=metric, sample_weight=weights)
    assert_array_equal(model.outlier_scores_, expected)


@pytest.mark.parametrize(
    ("model", "result"),
    [
        (valleys.OPTICS(), "outlier_scores_"),
        (valleys.DBSCAN(21), "labels_"),
        (valleys.HDBSCAN(20), "labels_"),
        (valleys.LocalOutlierFactor(), "negative_outlier_factor_"),
    ],
)
def test_the_approximate_search_runs_only_when_named_and_reports_its_recall(model, result):
    points = samples.points("blobs", np.random.default_rng(0), 1200, 260)
    exact, rough = (clone(model).set_params(approximate=on).fit(points) for on in (False, True))
    assert exact.recall_ is None
    assert 0.9 < rough.recall_ <= 1
    assert np.isclose(getattr(rough, result), getattr(exact, result), rtol=0.02).mean() > 0.95


def test_only_the_estimators_import_scikit_learn():
    code = "import sys, valleys as v; v.outliers, v.deliclu, v.fast_optics; print(*sys.modules)"
    assert b"sklearn" not in subprocess.check_output([sys.executable, "-c", code]).split()
