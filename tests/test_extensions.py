"""A metric, a search, a method and an option, each added in one place."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import naive
import samples
import valleys
from valleys.runtime.simd import magnitude
from valleys.search import choice
from valleys.search.interface import Search
from valleys.search.settle import settle
from valleys.space import metric
from valleys.space.rules import FLAT, Magnitudes
from valleys.space.sites import find_sites
from valleys.space.transform import Transform


class Stairs(Magnitudes):
    """Each axis counts more than the last. Manhattan's bounds would be wrong for it."""

    def fold(self, total, gap, axis):
        return total + magnitude(gap) * (axis + 1) / 1024


class Stairway(metric.Definition):
    def has_transform(self, params):
        return True

    def make_transform(self, params, low, high):
        return Transform(Stairs(FLAT))


class Cubes(metric.Definition):
    """Manhattan on the cubes of the columns: a known rule, in coordinates of its own."""

    class Cubed(Transform):
        def coordinates(self, points):
            return points * points * points

    def has_transform(self, params):
        return True

    def make_transform(self, params, low, high):
        return self.Cubed(Magnitudes(FLAT))


class Ranks(metric.Definition):
    """How many columns are higher in the other row. It is not symmetric, and has no transform."""

    def measure(self, points, metric):
        return lambda rows: (points > rows[:, None]).sum(axis=2).astype(float)


MATRICES = {
    "stairway": lambda X: naive.column_sums(
        abs(X[:, None] - X) * np.arange(1, X.shape[1] + 1) / 1024
    ),
    "cubes": lambda X: naive.column_sums(abs((X * X * X)[:, None] - X * X * X)),
    "ranks": lambda X: (X[:, None] < X).sum(axis=2).astype(float),
}


@pytest.fixture
def toy_metrics(monkeypatch):
    toys = Stairway("stairway"), Cubes("cubes"), Ranks("ranks")
    for toy in toys:
        for names in metric.DEFINITIONS, metric._MAIN_NAMES:
            monkeypatch.setitem(names, toy.name, None)  # So that they are forgotten afterwards.
    metric.register(*toys)


@pytest.mark.parametrize(
    ("name", "columns", "search"),
    [
        ("stairway", 2, "tree"),
        ("stairway", 260, "tree"),
        ("cubes", 2, "tree"),
        ("cubes", 260, "tiles"),
        ("ranks", 9, "all pairs"),
    ],
)
def test_a_new_metric_is_right_in_each_search_that_is_chosen(
    name, columns, search, toy_metrics, searched
):
    points = samples.points("rounded", np.random.default_rng(0), 200, columns)
    matrix = MATRICES[name](points)

    ordering = valleys.optics(points, metric=name)

    assert valleys.plan(points, metric=name).search.name == search
    naive.assert_same_ordering(ordering, naive.optics_of_matrix(matrix, 5))
    assert ordering.metric.name == name


class NumPySearch(Search):
    name = "NumPy"

    @classmethod
    def serves(cls, space):
        return space.metric.name == "euclidean" and space.points.shape[1] == 3

    @classmethod
    def seconds(cls, survey):
        return 0.0

    def __init__(self, space, job):
        super().__init__(space, job)
        self.sites = find_sites(space.points, space.units, job)
        self.points = space.points[self.sites.rows]

    def edges_from(self, site):
        return self.all_sites, naive.distances(self.points[[site]], self.points)[0]

    def find_neighbours(self, count, radius, queries, lean):
        is_own = isinstance(queries, range)
        owners = np.array(queries if is_own else range(len(queries)), np.int32)
        matrix = naive.distances(self.points[owners] if is_own else queries.points, self.points)
        starts, sites = (
            np.arange(len(owners) + 1) * self.sites.size,
            np.tile(self.all_sites, len(owners)),
        )
        return settle(owners, starts, sites, matrix.ravel(), self.sites.units, count, radius)


def test_a_new_search_serves_every_algorithm(monkeypatch, searched):
    points = samples.points("duplicates", np.random.default_rng(0), 400, 3)

    def run():
        clusters = valleys.extract.threshold(valleys.optics(points, 8), 0.7)
        labels = valleys.DBSCAN(0.7, min_samples=8).fit_predict(points)
        return (
            clusters.ordering.order,
            clusters.predict(points + 0.1),
            labels,
            valleys.outliers.lof(points),
        )

    expected = run()
    monkeypatch.setattr(choice, "SEARCHES", [*choice.SEARCHES, NumPySearch])
    assert valleys.plan(points[:, :2]).search is not NumPySearch
    monkeypatch.setattr("valleys.search.tree.search.TreeSearch.__init__", pytest.fail)
    for found, wanted in zip(run(), expected, strict=True):
        assert_array_equal(found, wanted)


METHOD_FILE = """
import numpy as np
from valleys.extraction.clustering import from_labels

def runs(ordering, length=10):
    return from_labels(ordering, ordering.positions // length, "runs", {"length": length})
"""
REGISTRY_LINE = '"runs": Method("runs:runs", {"length": 1}, "Runs", implied_by=("length",)),'
SETTINGS_LINE = 'length: int | None = option("extraction", "N", "Rows in a run.")'
PROGRAM = """
import sys, types
from pathlib import Path

# These two copies, each with its one new line, stand in for the package's own.
for name in "methods", "settings":
    module = sys.modules[f"valleys.pipeline.{name}"] = types.ModuleType(f"valleys.pipeline.{name}")
    exec(Path(f"{name}.txt").read_text(), vars(module))

import numpy as np, valleys
from click.testing import CliRunner
from valleys.cli import main

np.save("in.npy", X := np.arange(40.0)[:, None])
assert "Rows in a run." in CliRunner().invoke(main, "cluster --help").output
CliRunner().invoke(main, "cluster in.npy --length 8 --save run.npz", catch_exceptions=False)
for clusters in (
    valleys.cluster(X, length=8),
    valleys.extract.runs(valleys.optics(X), 8),
    valleys.AutoCluster(length=8).fit(X).clusters_,
    valleys.OPTICS(cluster_method="runs", cluster_params={"length": 8}).fit(X).clusters_,
    valleys.load("run.npz"),
):
    assert (clusters.n_clusters, clusters.settings.length) == (5, 8)
# Unless a half were given runs of 4, it could not come near this.
assert clusters.stability().mean() > 0.6
assert "valleys.extract.runs(ordering, length=8)" in valleys.explore(clusters).html
"""


def test_a_new_method_and_a_new_option_reach_every_way_in(tmp_path):
    folder = Path(valleys.__file__).with_name("pipeline")
    for name, place, line in (
        ("methods", "METHODS = {", REGISTRY_LINE),
        ("settings", "    _: KW_ONLY", SETTINGS_LINE),
    ):
        source = (folder / f"{name}.py").read_text()
        (tmp_path / f"{name}.txt").write_text(source.replace(place, f"{place}\n    {line}"))
    (tmp_path / "runs.py").write_text(METHOD_FILE)

    ended = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True)

    assert ended.returncode == 0, ended.stderr.decode()
