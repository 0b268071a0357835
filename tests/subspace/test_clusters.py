"""What the result tells a user."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import planted
import valleys

METHODS = ["hisc", "hico", "dish"]


@pytest.fixture(scope="module")
def frame():
    points = planted.along_axes(np.random.default_rng(0), 3).points
    return pd.DataFrame(points, columns=["speed", "load", "heat"])


@pytest.mark.parametrize("method", ["hisc", "dish"])
def test_narrow_columns_and_parents_are_named(method, frame):
    subspaces = getattr(valleys, method)(frame).subspaces
    found = [
        (one.dimension, one.columns, sorted(subspaces[label].columns for label in one.parents))
        for one in subspaces
    ]

    assert sorted(found) == [
        (1, ("load", "heat"), [("heat",), ("load",)]),
        (1, ("speed", "heat"), []),
        (1, ("speed", "heat"), [("heat",)]),
        (2, ("heat",), []),
        (2, ("load",), []),
    ]


def test_members_obey_their_equations():
    points = planted.oriented(np.random.default_rng(0)).points
    clusters = valleys.hico(points)

    assert [(one.dimension, len(one.parents)) for one in clusters.subspaces] == (
        [(1, 1)] * 3 + [(2, 0)] * 2
    )
    for one in clusters.subspaces:
        members = pd.DataFrame(points[clusters.labels == one.label], columns=one.names)
        assert_allclose(one.basis @ one.basis.T, np.eye(one.dimension), atol=1e-12)
        assert np.abs(members.to_numpy() @ one.coefficients.T - one.constants).max() < 0.01
        assert len(one.equations) == 3 - one.dimension
        for equation in one.equations:
            column, right = equation.split(" = ")
            assert_allclose(members[column], members.eval(right), atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_tree_and_summary_agree_with_the_labels(method, frame):
    clusters = getattr(valleys, method)(frame)
    tree, clustered = clusters.tree, clusters.labels >= 0

    assert_array_equal(clusters.summary()["size"], np.bincount(clusters.labels[clustered]))
    assert_array_equal(tree.label[clusters.nodes[clustered]], clusters.labels[clustered])
    assert (tree.parent < np.arange(len(tree))).all()
    assert tree.size[tree.parent < 0].sum() == clustered.sum()
    assert_array_equal(clusters.strength > 0, clustered)


@pytest.mark.parametrize("method", METHODS)
def test_predict_puts_new_rows_in_the_lowest_flat(method, frame):
    clusters = getattr(valleys, method)(frame)
    on_line, on_plane, off = clusters.predict([[0.5, 0.6, 0.3], [0.5, 0.1, 0.3], [0.5, 0.1, 0.9]])

    assert (clusters.dimensions[on_line], clusters.dimensions[on_plane], off) == (1, 2, -1)
    assert_array_equal(clusters.predict(frame), clusters.labels)
    with pytest.raises(ValueError, match="columns"):
        clusters.predict(frame[["load", "speed", "heat"]])


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_result_says_the_same(method, frame, tmp_path):
    clusters = getattr(valleys, method)(frame)
    valleys.save(clusters, tmp_path / "run.npz")
    loaded = valleys.load(tmp_path / "run.npz")

    assert repr(loaded.subspaces) == repr(clusters.subspaces)
    assert_array_equal(loaded.ordering.levels, clusters.ordering.levels)
    assert_array_equal(loaded.predict(frame), clusters.predict(frame))


def test_an_exact_equation_has_no_terms_that_come_from_rounding():
    x, y, z = np.random.default_rng(0).normal(5, 1, (3, 200))

    (subspace,) = valleys.hico(np.c_[x, y, z, 0.5 * x + 0.25 * y]).subspaces

    assert subspace.equations == ("x3 = 0.5*x0 + 0.25*x1 + 0",)
