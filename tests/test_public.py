"""Every public name, given odd and bad input: a well-formed result or a clear refusal.

For a long campaign, set the number of examples: VALLEYS_EXAMPLES=2000 pytest tests/test_public.py
"""

import inspect
import os
import pickle
import pkgutil
import traceback
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage

import naive
import samples
import valleys
from valleys import extract, outliers, plot
from wellformed import assert_well_formed, assert_well_ordered

pytestmark = pytest.mark.filterwarnings(
    "error",
    # scikit-learn gives these too.
    "ignore:All reachability values are inf",
    "ignore:.*n_neighbors will be set to",
)

PUBLIC = {
    name: getattr(module, name)
    for module in (valleys, extract, outliers, plot)
    for name in module.__all__
    if callable(getattr(module, name))
}
ORDERINGS = ["optics", "deliclu", "fast_optics"]
SUBSPACES = ["dish", "hico", "hisc"]
ESTIMATORS = [name for name, value in PUBLIC.items() if hasattr(value, "fit_predict")]
OF_POINTS = ["cluster", "compute_optics_graph", "dbscan", "lof", "optics_of"]
OF_POINTS += ORDERINGS + SUBSPACES + ESTIMATORS
OF_ORDERINGS = [*extract.METHODS, "condense", "glosh", "linkage"]

# By parameter: values at and within its limits. Those that one callable refuses suit another.
LEGAL = {
    "fill_noise": [True],
    "method": list(extract.METHODS),
    "allow_single_cluster": [True],
    "alpha": [1e-9, 0.5, 0.999, 1],
    "angle": [1e-9, 90, 179.999],
    "cluster_method": ["auto", "dbscan", "gradient", "maxima", "stable"],
    "cluster_selection_epsilon": [1e-300, 1, np.inf],
    "cluster_selection_method": ["leaf"],
    "contamination": [1e-9, 0.5],
    "delta": [1e-9, 0.5, 0.999],
    "eps": [0, 1e-300, 0.5, 1, 1e300, np.inf],
    "max_cluster_size": [1, 9, 10**30],
    "max_eps": [0, 0.3, 1, 1e308],
    "min_cluster_size": [2, 3, 2.5, 99, 10**30],
    "min_samples": [1, 2, 3, np.int8(4), 0.5, 1.0, 17],
    "mutual": [True],
    "n_clusters": [1, 2, 10**30],
    "n_jobs": [1, -1, 3],
    "n_neighbors": [1, 2, np.uint8(5), 16],
    "n_projections": [1, 9],
    "predecessor_correction": [False],
    "ratio": [1e-300, 0.99, 1],
    "share": [1e-300, 0.5, 1],
    "similar": [1e-300, 1],
    "spans": [[], [(0, 1)], [(0, 3), (1, 2)], np.array([[1, 2], [0, 1]], np.uint8)],
    "store_centers": ["both"],
    "strategy": ["apriori"],
    "tolerance": [1e-300, 1, 1e300],
    "width": [1e-300, 1, 1e300],
    "window": [1, 10**30],
    "xi": [0, 1e-300, 0.3, 1 - 1e-16, 1],
}
WRONG = [None, "many", -1, 0, 1.5, np.nan, np.inf, 10**30, 1j, True, [], [1, 2], {}]
WRONG_TABLES = [
    *(None, 7, "rows.csv", {"x": [1, 2]}, [], [[]], [1, 2, 3], [[1, 2], [3]], np.ones((3, 2, 2))),
    *([[1, bad], [2, 3], [4, 5]] for bad in (np.nan, np.inf, None, "a", 1j, 10**400)),
    pd.DataFrame({"x": [1, 2, 3], "day": pd.date_range("2020-01-01", periods=3)}),
    pd.DataFrame({"x": pd.array([1, None, 3], "Int64"), "y": [1, 2, 3]}),
    sparse.csr_array([[1, np.nan], [2, 3]]),
    sparse.coo_array([1, 2, 3]),
]


class Dice:
    """All the choices of one example."""

    def __init__(self, seed):
        self.seed, self.rng = seed, np.random.default_rng(seed)

    def __repr__(self):
        return f"Dice({self.seed})"

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def points(self):
        rows, columns = self.pick(1, 2, 3, 5, 17, 40, 40, 90), self.pick(1, 2, 2, 5)
        points = samples.points(self.pick(*samples.SHAPES), self.rng, rows, columns)
        points[:, 0] *= self.pick(1, 1, 1, 0)
        return points * self.pick(*[1] * 9, 1e-310, 1e-200, 1e-100, 1e100, 1e200, 1e288)

    def table(self):
        """Return data and the metric that it is meant for."""
        points = self.points()
        size = np.abs(points).max() or 1
        matrix = naive.distances(points / size)
        return self.pick(
            *[(points, "euclidean")] * 4,
            (pd.DataFrame(points).add_prefix("c"), "euclidean"),
            (np.asfortranarray(points / size * 9).astype(np.int8), "euclidean"),
            (sparse.csr_array(points), self.pick("euclidean", "cosine")),
            (points, self.pick("cosine", "correlation", "mahalanobis", "seuclidean")),
            (points, self.pick("manhattan", "sqeuclidean", "canberra", "braycurtis", "hamming")),
            (points > 0, self.pick("jaccard", "russellrao", "yule")),
            (np.where(points < 0, np.nan, points), "nan_euclidean"),
            (points[:, [0, -1]] / size * [90, 180], "earth"),
            (points[:17], largest_gap),
            (np.where(matrix < 0.5, matrix * size, np.inf), "precomputed"),
            (sparse.csr_array(np.where(matrix < 0.5, matrix, 0)), "precomputed"),
        )

    def options(self, function):
        """Return legal values for some of the function's parameters, and for those it needs."""
        names = list(inspect.signature(function).parameters)
        if "fill_noise" in names:  # The whole pipeline takes one way of reading the plot at a time.
            way = self.pick(*[None] * 6, *WAYS)
            names = [name for name in names if name not in WAYS or name == way]
        return {
            name: self.pick(*LEGAL[name])
            for name in names
            if name in LEGAL and self.rng.random() < ODDS.get(name, 0.3)
        }

    def arguments(self, function):
        """Return data and options for a function or an estimator."""
        X, metric = self.table()
        weights = samples.weights(self.rng, X.shape[0])
        accepted = {*inspect.signature(function).parameters}
        accepted |= {*inspect.signature(getattr(function, "fit", function)).parameters}
        extras = {"metric": metric, "sample_weight": weights}
        return X, {name: extras[name] for name in extras.keys() & accepted} | self.options(function)

    def fit(self, *names):
        """Return data and a result for it from one of these functions."""
        function = PUBLIC[self.pick(*names)]
        for _ in range(200):
            X, options = self.arguments(function)
            if (result := attempt(function, X, **options)) is not None:
                return X, result
        pytest.fail(f"{function.__name__} refuses everything.")

    def clusters(self):
        X, result = self.fit(*["optics"] * 4, "cluster", *ORDERINGS, *SUBSPACES)
        for _ in range(200):
            if isinstance(result, valleys.Clusters):
                return X, result
            method = self.pick(*extract.METHODS.values())
            result = attempt(method, result, **self.options(method)) or result
        pytest.fail("Every method refuses this ordering.")


COPIED = ("components_", "centroids_", "medoids_")  # These hold NaN where the rows do.
WAYS = ["eps", "method", "n_neighbors", "share", "spans", "xi"]
ODDS = {"method": 1, "spans": 1, "min_samples": 0.7, "eps": 0.6}


def largest_gap(one, other):
    return np.abs(one - other).max()


def examples(count):
    count = int(os.environ.get("VALLEYS_EXAMPLES", count))
    seeded = settings(max_examples=count, derandomize=True, deadline=None, database=None)
    return lambda test: seeded(given(dice=st.builds(Dice, st.integers(0, 2**32)))(test))


def assert_often_accepted(trial, count=25):
    """Random options seldom all suit the data, so no one trial must succeed, but many must."""
    seeds = range(int(os.environ.get("VALLEYS_EXAMPLES", count)))
    results = []
    for dice in map(Dice, seeds):
        print(dice)  # A failure shows this.
        results.append(trial(dice))
    assert sum(result is not None for result in results) >= len(results) / 5


def attempt(function, *arguments, **options):
    """Return the result, or None for an error that we worded ourselves. No input may change."""
    tables = [each for each in (*arguments, options.get("sample_weight")) if hasattr(each, "shape")]
    before = pickle.dumps([contents(table) for table in tables])
    try:
        if hasattr(function, "fit_predict"):
            weights = {name: options.pop(name) for name in options.keys() & {"sample_weight"}}
            return function(**options).fit(*arguments, **weights)
        return function(*arguments, **options)
    except (ValueError, TypeError, MemoryError) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = Path(last.filename).is_relative_to(Path(valleys.__file__).parent)
        if not (is_ours and last.line.startswith("raise")):
            raise
        return None
    finally:
        assert pickle.dumps([contents(table) for table in tables]) == before


def contents(table):
    return np.asarray(table.toarray() if sparse.issparse(table) else table).tolist()


def assert_sound(result):
    if isinstance(result, valleys.Clusters):
        assert_well_formed(result)
    elif isinstance(result, valleys.Ordering):
        assert_well_ordered(result)
    elif isinstance(result, np.ndarray) and result.dtype.kind == "f":
        assert not np.isnan(result).any()
    elif isinstance(result, tuple):
        for part in result:
            assert_sound(part)
    elif hasattr(result, "fit"):
        fitted = [name for name in vars(result) if name.endswith("_") and name not in COPIED]
        assert_sound(tuple(getattr(result, name) for name in fitted))


def assert_same(one, other):
    if is_dataclass(one):
        assert type(one) is type(other)
        for field in fields(one):
            if not callable(getattr(other, field.name)):  # A file holds no function.
                assert_same(getattr(one, field.name), getattr(other, field.name))
    elif sparse.issparse(one):
        assert_array_equal(one.toarray(), other.toarray())
    else:
        np.testing.assert_equal(one, other)


@pytest.mark.parametrize("name", PUBLIC)
def test_each_name_has_a_docstring_with_an_example(name):
    value = PUBLIC[name]
    text = inspect.getdoc(value)

    assert "Examples\n--------\n>>> " in text
    if inspect.isfunction(value) or name in ESTIMATORS:
        lines = text.partition("Parameters\n----------\n")[2].splitlines()
        heads = [line.partition(" : ")[0] for line in lines if not line.startswith(" ")]
        described = {each.strip(" *") for head in heads for each in head.split(",")}
        assert set(inspect.signature(value).parameters) <= described


@pytest.mark.parametrize("name", OF_POINTS)
def test_odd_points_give_a_sound_result(name):
    assert_often_accepted(partial(try_odd_points, name))


def try_odd_points(name, dice):
    X, options = dice.arguments(PUBLIC[name])

    result = attempt(PUBLIC[name], X, **options)

    assert_sound(result)
    if hasattr(result, "predict") and (labels := attempt(result.predict, X)) is not None:
        assert set(labels) <= {-1, *getattr(result, "labels_", getattr(result, "labels", ()))}
        assert_array_equal(pickle.loads(pickle.dumps(result)).predict(X), labels)
    return result


def in_chunks(points):
    return pytest.importorskip("dask.array").from_array(points, chunks=(100, -1))


# By case: the search that it must reach, its columns, the form of its points and its options.
SEARCHES = {
    "tree": ("choice.TreeSearch", 3, pd.DataFrame, {}),
    "tiles": ("choice.TileSearch", 260, np.asfortranarray, {}),
    "sparse": ("choice.TileSearch", 5, sparse.csr_array, {}),
    "rows": ("choice.DirectSearch", 2, np.array, {"metric": "canberra"}),
    "matrix": ("choice.MatrixSearch", 2, naive.distances, {"metric": "precomputed"}),
    "approximate": ("approximate.search.ApproximateSearch", 260, np.array, {"approximate": True}),
    "Dask trees": ("choice.RegionSearch", 2, in_chunks, {}),
    "Dask tiles": ("choice.RunSearch", 260, in_chunks, {}),
}


@pytest.mark.parametrize("case", SEARCHES)
def test_no_search_refuses_or_misjudges_odd_points(case, searched):
    search, columns, form, options = SEARCHES[case]
    kind = pkgutil.resolve_name(f"valleys.search.{search}")
    with ExitStack() as stack:
        spy = mock.patch.object(kind, "__init__", autospec=True, side_effect=kind.__init__)
        built = stack.enter_context(spy)
        if form is in_chunks:
            local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            stack.enter_context(pytest.importorskip("distributed").Client(processes=False, **local))
        shapes = ["duplicates", "exponential"] if form is in_chunks else samples.SHAPES
        for seed, shape in enumerate(shapes):
            dice = Dice(seed)
            points = samples.points(shape, dice.rng, dice.pick(17, 90, 300), columns)
            points[:, 0] *= dice.pick(1, 1, 0)
            points *= dice.pick(1, 1, 1e-100, 1e100)
            X, count = form(points), dice.pick(1, 2, 5, 9)

            ordering = valleys.optics(X, count, **options)
            labels = valleys.DBSCAN(np.abs(points).max() / 9 or 1, **options).fit(X).labels_

            assert_sound((ordering, extract.xi(ordering), outliers.glosh(ordering)))
            assert labels.shape == (len(points),)
            if case not in ("rows", "approximate"):
                naive.assert_same_ordering(ordering, naive.optics(points, count))
    assert built.called


@pytest.mark.parametrize("name", OF_POINTS)
@pytest.mark.parametrize("columns", [3, 260], ids=["tree", "tiles"])
def test_odd_points_are_not_refused_under_default_options(name, columns, searched):
    if name.lower() in SUBSPACES:
        columns = min(columns, 9)  # They have searches of their own, meant for few columns.
    function = PUBLIC[name]
    for seed, shape in enumerate(["lattice", "duplicates", "equal", "collinear", "exponential"]):
        points = samples.points(shape, np.random.default_rng(seed), 70, columns)

        result = attempt(function, points)

        assert result is not None, shape
        assert_sound(result)


@pytest.mark.parametrize("name", OF_ORDERINGS)
def test_odd_orderings_give_a_sound_result(name):
    assert_often_accepted(partial(try_odd_ordering, name))


def try_odd_ordering(name, dice):
    _, ordering = dice.fit("optics", *ORDERINGS)
    if dice.pick(True, False, False, False):
        matrix = extract.linkage(ordering)
        ordering = extract.from_linkage(matrix)
        assert_array_equal(ordering.plot[1:][np.argsort(ordering.plot[1:])], matrix[:, 2])
    before = pickle.loads(pickle.dumps(ordering))

    result = attempt(PUBLIC[name], ordering, **dice.options(PUBLIC[name]))

    assert_sound(result)
    assert_same(ordering, before)
    if name == "linkage" and len(ordering) > 1:
        assert is_valid_linkage(result) and np.isfinite(result).all()
    return result


@pytest.mark.parametrize("function", [valleys.cluster_optics_dbscan, valleys.cluster_optics_xi])
def test_odd_plots_suit_the_functions_of_scikit_learn(function):
    assert_often_accepted(partial(try_odd_plot, function))


def try_odd_plot(function, dice):
    _, ordering = dice.fit("optics")
    arrays = vars(ordering) | {"ordering": ordering.order, "eps": 1}
    accepted = inspect.signature(function).parameters
    options = {name: arrays[name] for name in accepted if name in arrays}
    options |= dice.options(function) | dice.pick({}, {dice.pick(*accepted): dice.pick(*WRONG)})

    assert_sound(result := attempt(function, **options))
    return result


def test_results_survive_pickling_and_saving(tmp_path):
    assert_often_accepted(partial(try_copies, tmp_path / "run.npz"), 60)


def try_copies(path, dice):
    X, clusters = dice.clusters()
    labels = attempt(clusters.predict, X)

    valleys.save(clusters, path)

    for copy in valleys.load(path), pickle.loads(pickle.dumps(clusters)):
        assert_same(copy, clusters)
        assert repr(copy) == repr(clusters)
        if copy.ordering.metric.function is clusters.ordering.metric.function:
            assert repr(copy.summary()) == repr(clusters.summary())
            assert_array_equal(attempt(copy.predict, X), labels)
        else:
            assert_well_formed(copy)
    return labels


@pytest.mark.parametrize("name", plot.__all__)
def test_results_can_be_drawn(name):
    assert_often_accepted(partial(try_drawing, name), 3)


def try_drawing(name, dice):
    _, result = dice.fit(*SUBSPACES) if name in ("hierarchy", "levels") else dice.clusters()
    if name == "changes":
        X = samples.points("blobs", dice.rng, 90, 2)
        result = valleys.cluster(X[30:], previous=valleys.cluster(X[:60]))
    scores = [dice.rng.random(len(result.labels))] if name == "outliers" else []
    figure = Figure(dpi=30)
    ax = figure.subplots(1, 3 if name == "overview" else 1)

    drawn = attempt(PUBLIC[name], dice.pick(result, result, result.ordering), *scores, ax=ax)
    figure.draw_without_rendering()
    return drawn


@examples(25)
def test_results_can_be_explored(dice):
    _, clusters = dice.clusters()

    assert valleys.explore(dice.pick(clusters, clusters.ordering)).html.endswith("</html>\n")


def test_rows_with_missing_values_are_drawn_at_the_mean_of_the_column():
    X = [[0, 0], [1, np.nan], [2, 4], [9, 8]]
    ordering = valleys.optics(X, 2, metric="nan_euclidean")

    ax = plot.points(ordering, ax=Figure().subplots())

    assert [1, 4] in np.vstack([dots.get_xydata() for dots in ax.lines]).tolist()


def test_a_constant_column_has_no_part_in_a_standardised_picture():
    X = np.random.default_rng(0).normal(size=(9, 3)) * [1, 1, 0]

    ax = plot.points(valleys.optics(X, metric="seuclidean"), ax=Figure().subplots())

    assert np.ptp(np.vstack([dots.get_xydata() for dots in ax.lines]), axis=0).min() > 1


@pytest.mark.parametrize("metric", ["mahalanobis", "nan_euclidean", "seuclidean"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_squares_that_would_vanish_or_overflow_are_refused(metric, unit):
    with pytest.raises(ValueError, match="Rescale X"):
        valleys.optics(unit * np.eye(5), metric=metric)


@pytest.mark.parametrize("name", OF_POINTS)
def test_what_is_no_table_is_refused(name):
    for X in WRONG_TABLES:
        if not (name in ("cluster", "AutoCluster") and isinstance(X, dict | pd.DataFrame)):
            assert attempt(PUBLIC[name], X) is None


@pytest.mark.parametrize("name", OF_POINTS + OF_ORDERINGS)
@examples(15)
def test_a_wrong_parameter_is_refused_or_harmless(name, dice):
    function, points = PUBLIC[name], samples.points("blobs", dice.rng, 30, 2)
    first, *others = parameters = inspect.signature(function).parameters
    # Any text is a folder for memory, and any value will do for progress.
    others = sorted(
        {*(parameters if name in ESTIMATORS else others)} - {"memory", "options", "progress"}
    )
    arguments = {"spans": [(0, 9)]} if name == "ranges" else {}
    if others:
        arguments[dice.pick(*others)] = dice.pick(*WRONG)
    subject = valleys.optics(points) if first == "ordering" else points

    assert_sound(attempt(function, subject, **arguments))


@pytest.mark.parametrize("name", [*OF_ORDERINGS, *plot.__all__, "explore", "from_linkage"])
def test_what_is_no_result_is_refused(name):
    second = [[1.0]] if name in ("outliers", "ranges") else []
    for wrong in None, "run.npz", np.ones((3, 2)), valleys.OPTICS():
        assert attempt(PUBLIC[name], wrong, *second) is None
