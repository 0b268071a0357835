"""Function, estimator, command, pickle and saved file give the same result."""

import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import valleys
from valleys.cli import main

# The same wishes, in Python and for the command.
READINGS = [
    ({}, ""),
    ({"min_samples": 9}, "--min-samples 9"),
    ({"n_clusters": 2}, "--n-clusters 2"),
    ({"min_cluster_size": 20}, "--min-cluster-size 20"),
    ({"fill_noise": True}, "--fill-noise"),
    ({"layout": True}, "--layout yes"),
    ({"share": 0.6}, "--share 60%"),
    ({"xi": 0.2, "min_cluster_size": 8}, "--xi 0.2 --min-cluster-size 8"),
    ({"method": "maxima", "parameters": {"ratio": 0.5}}, "--method maxima --set ratio=0.5"),
    ({"algorithm": "hdbscan"}, "--algorithm hdbscan"),
    ({"algorithm": "deliclu"}, "--algorithm deliclu"),
]


def groups(rng, columns):
    """Three or four groups, with some repeated rows and some strays."""
    centres = 12 * rng.normal(size=(rng.integers(3, 5), columns))
    rows = centres[rng.integers(len(centres), size=120)] + rng.normal(size=(120, columns))
    return np.vstack([rows, rows[:15], rng.normal(0, 30, (4, columns))]).round(3)


def measurements(rng):
    table = pd.DataFrame(groups(rng, 3) * [1, 40, 900], columns=["bill", "wing", "mass"])
    table.loc[rng.integers(len(table), size=3), "wing"] = np.nan
    return table.assign(kind="wren"), {}, ""


def weighted_places(rng):
    table = pd.DataFrame(groups(rng, 2) / 1000 + [52, 13], columns=["lat", "lon"])
    table["visits"] = rng.integers(1, 4, len(table))
    return table, {"sample_weight": "visits"}, "--weight visits"


def vectors(rng):
    table = pd.DataFrame(groups(rng, 40)).add_prefix("pc")
    return table, {"metric": "cosine"}, "--metric cosine"


def distances(rng):
    points = groups(rng, 2)[:60].repeat(2, axis=0)
    table = pd.DataFrame(cdist(points, points)).add_prefix("to")
    return table, {"metric": "precomputed"}, "--metric precomputed"


def command(folder, line):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        ended = CliRunner().invoke(main, shlex.split(line))
    assert ended.exit_code == 0, ended.output
    return ended.stdout


@pytest.mark.parametrize("make", [measurements, weighted_places, vectors, distances])
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), reading=st.sampled_from(READINGS))
def test_every_way_in_gives_the_same_labels_and_layers(tmp_path_factory, make, seed, reading):
    folder, (table, asked, flags) = (
        tmp_path_factory.mktemp("road"),
        make(np.random.default_rng(seed)),
    )
    asked, line = asked | reading[0], f"cluster in.parquet {flags} {reading[1]}"
    table.to_parquet(folder / "in.parquet")
    if make is distances and "algorithm" in asked:
        asked["algorithm"], line = "hdbscan", line.replace("deliclu", "hdbscan")

    expected = valleys.cluster(table, **asked)
    valleys.save(expected, folder / "python.npz")
    command(folder, f"{line} --save command.npz -o out.parquet")

    assert_array_equal(
        pd.read_parquet(folder / "out.parquet")["cluster"].fillna(-1), expected.labels
    )
    for found in (
        pickle.loads(pickle.dumps(expected)),
        valleys.AutoCluster(**asked).fit(table).clusters_,
        valleys.load(folder / "python.npz"),
        valleys.load(folder / "command.npz"),
        valleys.cluster(table, **expected.settings.given()),
    ):
        assert_array_equal(found.labels, expected.labels)
        assert_array_equal(
            [one.labels for one in found.layers], [one.labels for one in expected.layers]
        )
        assert found.settings == expected.settings


@pytest.fixture
def ships(tmp_path):
    """Forty stops of six fixes each, far apart in time. Each lies within a few metres."""
    rng, stop = np.random.default_rng(0), np.arange(40).repeat(6)
    table = pd.DataFrame(rng.uniform(-60, 60, (40, 2))[stop], columns=["lat", "lon"])
    table += rng.normal(0, 2e-5, table.shape)
    table["t"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        stop * 600 + np.arange(240) % 6 * 20, "min"
    )
    table.to_csv(tmp_path / "in.csv", index=False)
    return table


def test_a_cut_in_space_and_time_is_the_same_however_it_is_asked_for(ships, tmp_path):
    command(tmp_path, "cluster in.csv --time t --eps 200m --within 1h -o out.csv")
    ordering = valleys.cluster(ships, time="t", metric_params={"speed": 200 / 3600}).ordering

    for clusters in (
        valleys.cluster(ships, time="t", eps="0.2km", within="1h"),
        valleys.cluster(ships, time="t", eps=200, within=pd.Timedelta(hours=1)),
        valleys.extract.threshold(ordering, 200),
    ):
        assert clusters.n_clusters == 40
        assert_array_equal(clusters.labels, pd.read_csv(tmp_path / "out.csv")["cluster"])
        assert clusters.summary()["extent"].max() < 20  # The time counts for nothing here.


def test_a_users_column_does_not_replace_one_of_the_summary(tmp_path):
    bills = np.random.default_rng(0).normal(np.repeat([20, 60], [30, 50]), 2)
    pd.DataFrame({"bill": bills, "size": 2}).to_csv(tmp_path / "in.csv", index=False)

    lines = [line.split() for line in command(tmp_path, "cluster in.csv -c bill,size").splitlines()]

    at = next(at for at, cells in enumerate(lines) if cells[:2] == ["cluster", "size"])
    assert (lines[at + 1][1], lines[at + 1][-1], lines[at][-1]) == ("50", "2", "size_2")


def test_settings_cannot_be_changed_afterwards():
    parameters = {"ratio": 0.5}
    clusters = valleys.cluster(np.eye(9), method="maxima", parameters=parameters)
    parameters["ratio"] = 0.1

    assert clusters.settings.parameters == {"ratio": 0.5}
    with pytest.raises(AttributeError):
        clusters.settings.method = "xi"
