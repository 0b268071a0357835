"""What the methods find with no parameters, in any unit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import planted
import samples
import valleys
from valleys.subspace.histograms import Histograms

METHODS = ["hisc", "hico", "dish"]


def stored(name):
    truth = pd.read_csv(samples.REFERENCE / "inputs" / f"{name}.truth.csv")
    return planted.Planted(samples.reference_input(name), *truth[["label", "dim"]].to_numpy().T)


def along_axes(columns, seed):
    if seed is None:
        return stored(f"subspace{columns}d")
    return planted.along_axes(np.random.default_rng(seed), columns)


def right_levels(clusters, truth):
    return np.mean((clusters.ordering.levels == truth.dimensions)[truth.labels >= 0])


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
@pytest.mark.parametrize("columns", [3, 4, 6])
@pytest.mark.parametrize(
    ("method", "settings"), [("hisc", {}), ("dish", {}), ("dish", {"strategy": "apriori"})]
)
def test_axis_parallel_clusters_are_found(method, settings, columns, seed):
    truth = along_axes(columns, seed)
    clusters = getattr(valleys, method)(truth.points, **settings)

    assert right_levels(clusters, truth) >= 0.88
    assert adjusted_rand_score(truth.labels, clusters.labels) >= 0.9


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_hico_finds_tilted_clusters(seed):
    truth = stored("oriented3d") if seed is None else planted.oriented(np.random.default_rng(seed))
    clusters = valleys.hico(truth.points)

    assert right_levels(clusters, truth) >= 0.8
    assert adjusted_rand_score(truth.labels, clusters.labels) >= 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("factor", "offset"), [(1000, 0), (1e-9, 0), (3, 5000)])
def test_the_unit_does_not_matter(method, factor, offset):
    points = along_axes(4, 0).points
    plain, scaled = (getattr(valleys, method)(X) for X in (points, points * factor + offset))

    assert_array_equal(scaled.ordering.levels, plain.ordering.levels)
    assert_array_equal(scaled.labels, plain.labels)


@pytest.mark.parametrize("method", METHODS)
def test_the_reported_parameters_give_the_same_result(method):
    points = along_axes(3, 0).points
    chosen = getattr(valleys, method)(points)
    given = getattr(valleys, method)(points, **chosen.parameters)

    assert given.parameters == chosen.parameters
    assert_array_equal(given.ordering.order, chosen.ordering.order)
    assert_array_equal(given.labels, chosen.labels)


@pytest.mark.parametrize("third", [{}, {2: 0.7}], ids=["lines", "points"])
def test_hisc_finds_clusters_whose_nearest_rows_lie_within_the_jitter(third):
    layout = [(270, {0: 0.2, 1: 0.5} | third), (170, {0: 0.8, 1: 0.3} | third)]
    truth = planted.along_axes(np.random.default_rng(0), 3, layout, jitter=0.002)

    assert right_levels(valleys.hisc(truth.points), truth) >= 0.88


def test_hisc_tolerance_follows_a_given_alpha():
    points = along_axes(3, 0).points

    assert valleys.hisc(points, alpha=0.02).parameters["tolerance"] == 0.02
    assert valleys.hisc(points, alpha=0.02, tolerance=0.5).parameters["tolerance"] == 0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("jitter", [0, 1e-5, 0.003])
def test_other_thicknesses_are_found(method, jitter):
    truth = planted.along_axes(np.random.default_rng(0), 6, jitter=jitter)

    assert adjusted_rand_score(truth.labels, getattr(valleys, method)(truth.points).labels) >= 0.9


@pytest.mark.parametrize("method", METHODS)
def test_rounding_to_the_jitter_does_not_split_clusters_into_layers(method):
    truth = stored("subspace3d")
    clusters = getattr(valleys, method)((1000 * truth.points).round().astype(int))

    assert adjusted_rand_score(truth.labels, clusters.labels) >= 0.9


@pytest.mark.parametrize("method", METHODS)
def test_more_than_64_columns(method):
    rng = np.random.default_rng(0)
    wide = [{0, 69}, {3, 65, 66}, {68}]
    layout = [(90, {at: rng.random() for at in range(70) if at not in some}) for some in wide]
    truth = planted.along_axes(rng, 70, layout, noise=20)
    clusters = getattr(valleys, method)(truth.points)

    assert adjusted_rand_score(truth.labels, clusters.labels) >= 0.9
    assert clusters.dimensions.tolist() == [1, 2, 3]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("draw", "size"), [("uniform", (600, 3)), ("normal", (600, 3)), ("normal", (150, 30))]
)
def test_featureless_data_is_all_noise(method, draw, size):
    points = getattr(np.random.default_rng(0), draw)(size=size)

    assert getattr(valleys, method)(points).n_clusters == 0


@pytest.mark.parametrize("jitter", [1e-4, 0.001, 0.01])
def test_the_jitter_is_measured(jitter):
    points = planted.along_axes(np.random.default_rng(0), 4, jitter=jitter).points

    assert Histograms(points).jitter == pytest.approx(jitter, rel=0.15)
