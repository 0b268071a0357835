"""known= keeps each class together and apart from the others, and still finds the rest."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.neighbors import kneighbors_graph
from test_one_road import command

import valleys
from valleys.explain import spreading


def blobs(count=4):
    """Far blobs of 60 rows, and a last row that is noise."""
    X = np.random.default_rng(0).normal(
        30 * np.arange(count).repeat(60)[:, None], size=(60 * count, 2)
    )
    return np.vstack([X, [500, -500]])


def rings(size):
    """Two rings that a wide cut takes as one cluster, with the class of two rows of each."""
    X, ring = make_circles(size, noise=0.05, factor=0.5, random_state=0)
    known = np.full(size, -1)
    for each in 0, 1:
        known[np.flatnonzero(ring == each)[:2]] = each
    return X, ring, known


@pytest.mark.parametrize(
    "asked",
    [{}, {"eps": 3}, {"eps": 0.1, "min_samples": 50}, {"algorithm": "hdbscan"}, {"layout": True}],
    ids=str,
)
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), share=st.sampled_from([0.02, 0.1, 1]), fills=st.booleans())
def test_any_classes_are_kept_together_and_apart(asked, seed, share, fills):
    """The classes are random, so copies of one row may differ in theirs."""
    rng, X = np.random.default_rng(seed), blobs().round()
    known = np.where(rng.random(len(X)) < share, rng.integers(70, size=len(X)), -1)
    known[0] = 3

    clusters = valleys.cluster(X, known=known, fill_noise=fills, **asked)

    names = [clusters.names[label] for label in clusters.labels[known >= 0]]
    assert names == [str(each) for each in known[known >= 0]]
    assert len({*clusters.names.values()}) == len(clusters.names)
    assert_array_equal(clusters.numbers, np.arange(clusters.n_clusters))
    assert_array_equal(clusters.summary()["size"], np.bincount(clusters.labels + 1)[1:])


def test_clusters_are_joined_by_a_class_and_the_others_are_still_found():
    X, known = blobs(), np.full(241, None)
    known[[0, 120, 240]], known[70] = "wren", "crow"

    clusters = valleys.cluster(X, known=known)

    assert clusters.names == {0: "crow", 1: "wren"}
    assert_array_equal(clusters.labels, [*np.repeat([1, 0, 1, 2], 60), 1])
    # The far row does not widen the reach of the others.
    assert_array_equal(clusters.predict([[0, 0], [60, 60], [90, 90], [-40, 0]]), [1, 1, 2, -1])
    assert clusters.membership().shape == (241, 3)
    assert clusters.layers == [clusters]
    assert clusters.stability(4)[2] > 0.9


def test_a_class_that_only_one_row_vouches_for_is_not_stable():
    X, known = np.random.default_rng(0).normal(size=(400, 2)), np.full(400, -1)
    known[np.argsort(X[:, 0])[[10, -10]]] = 0, 1
    few = valleys.cluster(X, known=known).stability(10)
    known[::4] = X[::4, 0] > 0

    assert few.max() < 0.8 < valleys.cluster(X, known=known).stability(10).min()


@pytest.mark.parametrize("most", [5000, 400])
def test_a_cluster_is_divided_where_it_is_sparse_in_any_order_of_rows(most, monkeypatch):
    monkeypatch.setattr(spreading, "_MOST_NODES", most)
    X, ring, known = rings(1000)
    X, shuffle = X.round(2), np.random.default_rng(0).permutation(1000)

    labels = valleys.cluster(X, known=known, eps=1).labels

    assert np.mean(labels == ring) > 0.99
    assert_array_equal(
        valleys.cluster(X[shuffle], known=known[shuffle], eps=1).labels, labels[shuffle]
    )


def test_a_border_through_even_density_does_not_follow_the_order_of_rows():
    X = np.indices((20, 20)).reshape(2, -1).T[np.r_[:400, :50]]
    known, shuffle = np.full(450, -1), np.random.default_rng(0).permutation(450)
    known[[0, 399, 19, 400]] = 0, 1, 2, 1

    labels = valleys.cluster(X, known=known, eps=2).labels

    shuffled = valleys.cluster(X[shuffle], known=known[shuffle], eps=2, n_jobs=1)
    assert_array_equal(shuffled.labels, labels[shuffle])


def test_distances_and_sparse_rows_are_divided_as_their_points_are():
    X, _, known = rings(300)
    labels = valleys.cluster(X, known=known, eps=1).labels
    graph = kneighbors_graph(X, 60, mode="distance")

    for rows, metric in (cdist(X, X), "precomputed"), (graph, "precomputed"), (csr_array(X), None):
        assert_array_equal(valleys.cluster(rows, known=known, eps=1, metric=metric).labels, labels)


def test_the_iteration_solves_its_equations():
    rng = np.random.default_rng(0)
    graph = (edges := rng.random((30, 30)) ** 20) + edges.T
    steps, starts = 0.99 * graph / graph.sum(axis=1, keepdims=True), np.eye(30)[:, :3]

    expected = np.linalg.solve(np.eye(30) - steps, starts)

    assert_allclose(spreading._count_visits(steps, starts, 0.99), expected, rtol=0.02)


@pytest.mark.parametrize("unknown", [-1, -1.0, None, np.nan, "", "-1", "NA", pd.NA])
def test_each_mark_of_no_class(unknown):
    known = [unknown] * 121
    assert valleys.cluster(blobs(2), known=known).names == {}
    known[60] = 7
    assert valleys.cluster(blobs(2), known=known).names == {0: "7"}


@pytest.mark.parametrize("other", ["by", "previous", "algorithm"])
def test_what_known_cannot_be_combined_with(other):
    X = blobs(2)
    values = {"by": [0] * 121, "previous": valleys.cluster(X), "algorithm": "hisc"}

    with pytest.raises(ValueError, match=f"known= cannot be combined with {other}"):
        valleys.cluster(X, known=[1] * 121, **{other: values[other]})


def test_a_known_row_with_a_gap_is_not_filled_into_another_class():
    table = pd.DataFrame(blobs(2), columns=["bill", "wing"]).assign(kind=None)
    table.loc[[0, 1, 60], "kind"], table.loc[[1, 2], "bill"] = ["crow", "wren", "wren"], np.nan

    assert_array_equal(valleys.cluster(table, known="kind", fill_noise=True).labels[:3], [0, -1, 0])


def test_every_way_in_takes_the_column_as_classes_and_not_as_a_coordinate(tmp_path):
    table = pd.DataFrame(blobs(3), columns=["bill", "wing"]).assign(ring=np.nan)
    table.loc[[1, 2, 61, 62], "ring"], table.loc[5, "bill"] = [20, 20, 10, 30], np.nan
    table.to_csv(tmp_path / "in.csv", index=False)
    table[["bill", "wing"]].to_csv(tmp_path / "new.csv", index=False)
    expected = valleys.cluster(table, known="ring")

    line = "cluster in.csv --known ring --save run.npz -o out.csv --stability --json"
    facts = json.loads(command(tmp_path, line))
    command(tmp_path, "predict run.npz new.csv -o new_out.csv")

    assert (facts["columns"], facts["n_known"], facts["n_classes"]) == (["bill", "wing"], 4, 3)
    assert [each["name"] for each in facts["clusters"][:3]] == ["10", "20", "30"]
    for name in "out.csv", "new_out.csv":
        written = pd.read_csv(tmp_path / name)
        assert_array_equal(written["cluster"].fillna(-1), expected.labels)
        assert written["cluster_name"][30] == 20
    for found in (
        pickle.loads(pickle.dumps(expected)),
        valleys.AutoCluster(known="ring").fit(table).clusters_,
        valleys.load(tmp_path / "run.npz"),
    ):
        assert_array_equal(found.labels, expected.labels)
        assert_array_equal(found.stability(2), expected.stability(2))
        assert (found.names, found.settings) == (expected.names, expected.settings)
    plain = valleys.extract.auto(expected.ordering)
    assert_array_equal(valleys.cluster(table, **plain.settings.given()).labels, plain.labels)
    later = valleys.cluster(table, previous=expected)
    assert (later.names, later.labels[30]) == (expected.names, 1)
