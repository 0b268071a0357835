"""by= gives each group what a fit of that group alone gives."""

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
from test_one_road import command

import valleys
from valleys.pipeline import group_alone

READINGS = [
    {},
    {"eps": 1.5},
    {"eps": 1, "min_samples": 3, "max_eps": 2},
    {"eps": 2, "min_samples": 0.2},
    {"share": 0.6},
    {"xi": 0.1},
    {"method": "maxima"},
    {"min_cluster_size": 12},
    {"fill_noise": True},
    {"algorithm": "hdbscan"},
    {"algorithm": "dbscan", "eps": 1.5},
    {"algorithm": "deliclu"},
    {"metric": "manhattan", "eps": 2},
    {"metric": "earth", "eps": "150km"},
    {"metric": "canberra", "eps": 0.2},
    {"metric": "seuclidean", "eps": 0.3},
]
ARRAYS = "reachability", "core_distances", "border_distances"


def overlapping(rng, sizes=(60, 45, 270, 17, 60), columns=2):
    """Shuffled groups that lie on top of each other. Whole numbers make ties and copies."""
    by = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = rng.uniform(0, 40, (len(sizes), 3, columns))
    rows = centres[by, rng.integers(3, size=len(by))] + rng.normal(0, 1.5, (len(by), columns))
    return rows.round(), by


def each_alone(X, by, **asked):
    for key in np.unique(by):
        rows = np.flatnonzero(by == key)
        own = {name: each[rows] if np.ndim(each) else each for name, each in asked.items()}
        yield rows, valleys.cluster(X.iloc[rows] if hasattr(X, "iloc") else X[rows], **own)


def end_to_end(alone, labels_of=lambda rows, clusters: clusters.labels):
    labels, first = np.full(sum(len(rows) for rows, _ in alone), -1), 0
    for rows, clusters in alone:
        own = labels_of(rows, clusters)
        labels[rows], first = np.where(own < 0, -1, own + first), first + clusters.n_clusters
    return labels


@pytest.mark.parametrize("asked", READINGS, ids=str)
@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), is_weighted=st.booleans())
def test_each_group_is_clustered_as_if_alone(asked, seed, is_weighted):
    X, by = overlapping(rng := np.random.default_rng(seed))
    if is_weighted and asked.get("algorithm") != "deliclu":
        asked = asked | {"sample_weight": rng.integers(0, 4, len(X))}

    clusters, alone = valleys.cluster(X, by=by, **asked), [*each_alone(X, by, **asked)]

    ordering = clusters.ordering
    assert_array_equal(clusters.labels, end_to_end(alone))
    assert_array_equal(ordering.order, np.hstack([rows[c.ordering.order] for rows, c in alone]))
    assert_array_equal(clusters.tree.size, np.hstack([own.tree.size for _, own in alone]))
    for rows, own in alone:
        assert_allclose(clusters.strength[rows], own.strength)
        for name in ARRAYS:
            assert_array_equal(getattr(ordering, name)[rows], getattr(own.ordering, name))
        for name in "predecessor", "border_source":
            expected = np.append(rows, -1)[getattr(own.ordering, name)]
            assert_array_equal(getattr(ordering, name)[rows], expected)


def test_groups_of_one_size_differ_in_min_samples_if_one_is_all_copies():
    X, by = overlapping(np.random.default_rng(0), (240, 240, 240))
    X += np.random.default_rng(1).random(X.shape)
    X[by == 1] = X[by == 1][:40].repeat(6, axis=0)

    fits = valleys.cluster(X, by=by, eps=1).ordering.groups.fits

    expected = [own.ordering.min_samples for _, own in each_alone(X, by, eps=1)]
    assert [fit.min_samples for fit in fits] == expected
    assert expected[0] != expected[1]


def birds():
    """Each site has its own units, so that one scaling would suit none."""
    X, by = overlapping(np.random.default_rng(1), (60, 45, 17, 80), 3)
    X += np.random.default_rng(2).normal(0, 0.1, X.shape)
    units = np.array([[1, 1, 1], [1, 900, 1], [500, 1, 30], [1, 1, 0.001]])
    table = pd.DataFrame(X * units[by], columns=["bill", "wing", "mass"])
    table.loc[5] = np.nan
    return table, by * 10.5


def topics():
    return overlapping(np.random.default_rng(3), (90, 70), 40)


@pytest.mark.parametrize(
    ("make", "asked"),
    [
        (birds, {}),
        (birds, {"share": 0.7}),
        (birds, {"fill_noise": True}),
        (topics, {"layout": True}),
    ],
)
def test_a_saved_result_predicts_and_is_judged_within_the_groups(make, asked, tmp_path):
    X, by = make()
    new, alone = X * 1.01, [*each_alone(X, by, **asked)]
    fresh = valleys.cluster(X, by=by, **asked)
    valleys.save(fresh, tmp_path / "run.npz")

    def predicted(rows, own):
        return own.predict(new.iloc[rows] if hasattr(new, "iloc") else new[rows])

    for clusters in fresh, valleys.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(fresh)):
        assert_array_equal(clusters.labels, end_to_end(alone))
        assert_array_equal(clusters.predict(new, by=by), end_to_end(alone, predicted))
        assert_array_equal([a.labels for a in clusters.layers], [a.labels for a in fresh.layers])
    assert_allclose(clusters.stability(2), np.hstack([own.stability(2) for _, own in alone]))
    extents = np.hstack([own.summary()["extent"] for _, own in alone])
    assert_allclose(clusters.summary()["extent"], extents)
    shares, groups = clusters.membership(), clusters.summary()["group"]
    for rows, own in alone:
        assert_allclose(shares[rows][:, groups == by[rows[0]]], own.membership())
        assert not shares[rows][:, groups != by[rows[0]]].any()


@pytest.mark.parametrize("limit", ["_WORTH_PROCESSES", "_ROWS_FOR_THREAD"])
def test_groups_side_by_side_give_what_one_thread_does(limit, monkeypatch):
    monkeypatch.setattr(group_alone, limit, 2)
    table, by = birds()
    expected = valleys.cluster(table, by=by, n_jobs=1)

    clusters = valleys.cluster(table, by=by, n_jobs=2)

    assert_array_equal([a.labels for a in clusters.layers], [a.labels for a in expected.layers])
    assert_array_equal(clusters.predict(table, by=by), expected.predict(table, by=by))


def test_no_earlier_result_is_carried_over_groups():
    X, by = overlapping(np.random.default_rng(0))

    for then, now in (by, None), (None, by):
        with pytest.raises(ValueError, match="cannot be combined with by"):
            valleys.cluster(X, by=now, previous=valleys.cluster(X, by=then, eps=1))


def test_the_layers_hold_each_groups_own():
    X, by = overlapping(np.random.default_rng(0), (200, 300))
    clusters = valleys.cluster(X, by=by)

    assert clusters in clusters.layers
    for rows, own in each_alone(X, by):
        counts = {len({*layer.labels[rows]} - {-1}) for layer in clusters.layers}
        assert counts == {layer.n_clusters for layer in own.layers}


def test_merged_groups_are_their_only_layer():
    X, by = overlapping(np.random.default_rng(0), (200, 300))
    clusters = valleys.cluster(X, by=by)
    merged = clusters.merged([0, 1])

    assert len(clusters.layers) > 1
    assert merged.layers == [merged]


@pytest.mark.parametrize("method", ["auto", "xi", "stable", "gradient"])
def test_any_method_reads_a_grouped_ordering_by_its_groups(method):
    X, by = overlapping(np.random.default_rng(0))
    ordering = valleys.cluster(X, by=by, eps=1).ordering

    clusters = valleys.extract.METHODS[method](ordering)

    assert_array_equal(clusters.labels, end_to_end([*each_alone(X, by, method=method)]))
    assert_array_equal(
        valleys.cluster(X, by=by, **clusters.settings.given()).labels, clusters.labels
    )
    rows, own = next(each_alone(X, by, eps=1))
    assert_allclose(valleys.outliers.glosh(ordering)[rows], valleys.outliers.glosh(own.ordering))


def test_a_matrix_and_sparse_rows_are_grouped_as_their_points_are():
    X, by = overlapping(np.random.default_rng(0))
    expected = valleys.cluster(X, 4, by=by, eps=2)

    for rows, metric in (cdist(X, X), "precomputed"), (csr_array(X), None):
        clusters = valleys.cluster(rows, 4, by=by, eps=2, metric=metric)
        assert_array_equal(clusters.labels, expected.labels)
        assert_array_equal(clusters.predict(rows, by=by), expected.predict(X, by=by))


@pytest.mark.parametrize("asked", [*READINGS, {"n_clusters": 3}, {"layout": True}], ids=str)
def test_tiny_groups_and_rows_of_none_cost_the_others_nothing(asked):
    X, by = overlapping(np.random.default_rng(0), (60, 1, 2, 3, 5))
    keys = np.array(["a", "b", "c", "d", None])[by]

    clusters = valleys.cluster(X, by=keys, **asked)

    assert_array_equal(clusters.labels[by == 0], valleys.cluster(X[by == 0], **asked).labels)
    assert (clusters.labels[by == 4] == -1).all()
    assert np.isinf(clusters.ordering.plot[[0, 60, 61, 63, 66, 70]]).all()
    assert len(clusters.stability(2)) == clusters.n_clusters


def test_groups_that_are_all_too_small_are_noise():
    clusters = valleys.cluster(np.eye(6), 4, by=[0, 0, 0, 1, 1, 1])

    assert (clusters.n_noise, len(clusters.summary()["group"])) == (6, 0)
    assert_array_equal(clusters.predict(np.eye(6), by=[0] * 6), -1)


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        ([10, 9, -1, 9], [-1, 9, 10]),
        (["10", " 9", "", "9.0"], [9, 10]),
        ([10.0, np.nan, 2.5, 2.5], [2.5, 10]),
        (["007", "7", "NA", None], ["007", "7", "NA"]),
        (pd.Categorical(["b", "a", None, "a"]), ["a", "b"]),
        (
            pd.to_datetime(["2024-02-01", None, "2024-01-01", None]).date,
            ["2024-01-01", "2024-02-01"],
        ),
        ([True, False, True, None], ["false", "true"]),
    ],
)
def test_groups_go_by_their_values_however_those_are_stored(cells, keys):
    clusters = valleys.cluster({"x": [0.5, 1.5, 2.5, 4.5], "g": cells}, 1, by="g", eps=9)

    assert (clusters.summary()["group"].tolist(), clusters.selection.columns) == (keys, ("x",))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"by": "ship"}, "An array has no column 'ship'"),
        ({"by": [0, 1]}, "a value for each of the 9 rows"),
        ({"by": [None] * 9}, "No row has a group"),
        ({"by": [0] * 9, "algorithm": "hisc"}, "cannot be clustered with hisc"),
        ({"by": [0] * 9, "min_samples": -2}, "min_samples"),
        ({"by": ["a"] * 9, "method": "threshold", "n_clusters": 7}, "In the group a: No height"),
    ],
)
def test_what_cannot_be_grouped_is_refused(asked, message):
    with pytest.raises(ValueError, match=message):
        valleys.cluster(np.eye(9), **asked)


def test_the_command_gives_each_ships_stops(tmp_path):
    """Three ships lie at one berth at one time, and again a day later."""
    ship, stop, fix = np.indices((3, 2, 7)).reshape(3, -1)
    times = pd.Timestamp("2024-01-01 08:00") + pd.to_timedelta(stop * 1440 + fix * 20, "min")
    table = pd.DataFrame({"ship": ship * 7 + 100, "t": times, "lat": 52 + fix / 1e5, "lon": 4.1})
    table.to_csv(tmp_path / "in.csv", index=False)
    table[::-1].replace({"ship": {114: 5}}).to_csv(tmp_path / "new.csv", index=False)
    line = "cluster in.csv --by ship --time t --eps 200m --within 1h"

    text = command(tmp_path, f"{line} --save run.npz -o out.csv --plot run.png")
    facts = json.loads(command(tmp_path, "cluster run.npz --json"))
    command(tmp_path, "predict run.npz new.csv -o new_out.csv")

    labels = 2 * ship + stop
    assert_array_equal(pd.read_csv(tmp_path / "out.csv")["cluster"], labels)
    assert_array_equal(
        pd.read_csv(tmp_path / "new_out.csv")["cluster"][::-1], np.where(ship == 2, -1, labels)
    )
    assert "3 by ship" in text
    assert "2:00:00" in text
    assert (facts["by"], facts["n_groups"], facts["columns"]) == ("ship", 3, ["lat", "lon"])
    told = [facts["clusters"][3][name] for name in ("group", "first", "duration")]
    assert told == [107, "2024-01-02T08:00:00", 7200]
    model = valleys.AutoCluster(by="ship", time="t", eps="200m", within="1h").fit(table)
    assert_array_equal(model.predict(table), labels)
    assert_array_equal(model.clusters_.summary()["duration"], np.timedelta64(2, "h"))
