"""Data frames in ``cluster``: the choices of the command, and a result for every row."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import valleys
from valleys.cli import main

GAPS = [0, 17, 89]


@pytest.fixture(scope="module")
def birds():
    """Two kinds that differ in millimetres, under noise in grams, and three rows with a gap."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ring": np.arange(90) + 500, "kind": np.repeat(["wren", "tit"], 45)})
    frame["year"] = rng.integers(2007, 2010, 90)
    frame["bill (mm)"] = rng.normal(np.repeat([30, 50], 45), 1).round(2)
    frame["mass (g)"] = rng.normal(4000, 500, 90).round(2)
    frame.loc[GAPS, "mass (g)"] = np.nan
    return frame.set_axis(rng.permutation(90))


@pytest.fixture(scope="module")
def clusters(birds):
    return valleys.cluster(birds)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.table, valleys.read])
def test_a_frame_gives_what_the_command_gives_for_its_file(birds, tmp_path, make):
    birds.to_csv(path := tmp_path / "birds.csv", index=False)
    CliRunner().invoke(main, ["cluster", str(path), "-o", str(tmp_path / "out.csv")])
    rows = pd.read_csv(tmp_path / "out.csv")

    found = valleys.cluster(make(path if make is valleys.read else birds.reset_index(drop=True)))

    assert_array_equal(found.labels, rows["cluster"].fillna(-1))
    assert_array_equal(found.strength, rows["strength"].fillna(0))
    assert_array_equal(found.ordering.reachability, rows["reachability"].fillna(np.inf))
    assert found.n_clusters == 2


def test_the_result_tells_what_was_chosen(clusters):
    selection = clusters.selection

    assert selection.columns == ("bill (mm)", "mass (g)")
    assert selection.left_out == {"ring": "row numbers", "kind": "categories", "year": "years"}
    assert selection.scaling.name == "adaptive"
    assert np.flatnonzero(~selection.kept).tolist() == GAPS
    assert valleys.cluster(np.eye(5)).selection is None


def test_rows_with_gaps_keep_their_place_in_all_that_follows(birds, clusters):
    kept, whole = clusters.selection.kept, valleys.cluster(birds.dropna())
    rows, ordering = np.flatnonzero(kept), clusters.ordering
    follow = [lambda each: each, lambda each: each.filled()]
    follow += [lambda each: valleys.extract.stable(each.ordering)]
    follow += [lambda each: valleys.extract.threshold(each.ordering, n_clusters=2)]

    for step in follow:
        assert_array_equal(step(clusters).labels[kept], step(whole).labels)
        assert_array_equal(step(clusters).labels[GAPS] >= 0, step is follow[1])
    assert_array_equal(ordering.order, [*rows[whole.ordering.order], *GAPS])
    assert_array_equal(ordering.plot[:-3], whole.ordering.plot)
    assert_array_equal(clusters.complete.labels, whole.labels)
    assert_array_equal(clusters.membership()[kept], whole.membership())
    assert_array_equal(clusters.stability(2), whole.stability(2))
    assert_array_equal(
        valleys.outliers.glosh(ordering)[kept], valleys.outliers.glosh(whole.ordering)
    )
    assert_array_equal(
        clusters.summary()["representative"], rows[whole.summary()["representative"]]
    )
    assert clusters.describe()[0].typical == tuple(rows[list(whole.describe()[0].typical)])
    assert "wren" in clusters.describe(birds)[clusters.labels[1]].line


def test_predict_takes_a_frame_or_an_array_in_the_frames_units(birds, clusters, tmp_path):
    valleys.save(clusters, tmp_path / "run.npz")
    for each in clusters, valleys.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(clusters)):
        assert_array_equal(each.labels, clusters.labels)
        assert_array_equal(each.predict(birds.iloc[:, ::-1]), clusters.labels)
        assert_array_equal(each.predict(birds.iloc[1:9, 3:].to_numpy()), clusters.labels[1:9])
        assert each.predict(birds[:1]).tolist() == [-1]
        assert each.membership(birds).shape == (90, 2)
    with pytest.raises(ValueError, match=r"no column 'mass \(g\)'"):
        clusters.predict(birds.iloc[:, :4])


def test_the_command_opens_a_result_of_a_frame(birds, clusters, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    valleys.save(clusters, "run.npz")
    birds.to_csv("new.csv")
    CliRunner().invoke(main, ["cluster", "run.npz", "-o", "old.csv"])
    CliRunner().invoke(main, ["predict", "run.npz", "new.csv", "-o", "predicted.csv"])

    for name in "old.csv", "predicted.csv":
        assert_array_equal(pd.read_csv(name)["cluster"].fillna(-1), clusters.labels)
    assert_allclose(pd.read_csv("old.csv")["mass (g)"], birds["mass (g)"])


def test_the_user_may_choose(birds):
    points = birds.dropna()[["year", "mass (g)"]].to_numpy()
    for options in {"scale": "none"}, {"max_eps": 500}:
        found = valleys.cluster(birds, columns=["year", "mass (g)"], **options)
        assert_array_equal(found.complete.ordering.points, points)
    assert valleys.cluster(birds, columns=[3]).selection.columns == ("bill (mm)",)
    for weights in "year", birds["year"]:
        found = valleys.cluster(birds, sample_weight=weights)
        assert_array_equal(found.complete.ordering.weights, points[:, 0])


def test_messages_speak_of_arguments_and_not_of_options():
    with pytest.raises(ValueError, match=r"columns=\['a_lat', 'a_lon'\]"):
        valleys.cluster(dict.fromkeys(["a_lat", "a_lon", "b_lat", "b_lon"], (1.5, 2.5)))
    with pytest.raises(ValueError, match="used as given"):
        valleys.cluster(np.eye(5), scale="standard")


def test_an_array_loads_no_library_for_tables():
    script = "import sys, valleys; valleys.cluster([[0], [1]]); sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
