from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

import valleys


def test_a_saved_run_gives_what_a_refit_would_without_the_table(run, stops, monkeypatch):
    first = run.rows("cluster stops.csv --save run.npz")
    refitted = run.rows("cluster stops.csv --eps 40m")
    Path("stops.csv").unlink()
    monkeypatch.setattr(valleys, "optics", None, raising=False)

    pd.testing.assert_frame_equal(run.rows("cluster run.npz"), first)
    pd.testing.assert_frame_equal(run.rows("cluster run.npz --eps 40m"), refitted)
    assert "settled" in run.error("cluster run.npz --min-samples 9")
    assert "settled" in run.error("cluster run.npz --columns lat")


def test_a_saved_method_keeps_its_other_parameters(run, stops):
    run("cluster stops.csv --xi 0.3 --save run.npz")
    parameters = run.facts("cluster run.npz --min-cluster-size 20")["parameters"]
    assert (parameters["xi"], parameters["min_cluster_size"]) == (0.3, 20)


def test_an_ordering_saved_in_python_serves_the_command(run, birds):
    ordering = valleys.optics(birds, 5)
    valleys.save(ordering, "run.npz")

    rows = run.rows("cluster run.npz --eps 60")

    assert_array_equal(rows[birds.columns], birds)
    assert_array_equal(rows["cluster"], valleys.extract.threshold(ordering, 60).labels)


def test_predict_uses_the_saved_columns_and_scaling(run, birds):
    run("cluster birds.csv --save run.npz")
    Path("new.csv").write_text(
        "age;MASS (G);Bill (mm)\n3;4000;50,1\n9;4010;30,2\n4;4020;\n7;4000;900\n"
    )
    assert_array_equal(run.rows("predict run.npz new.csv")["cluster"], [1, 0, np.nan, -1])


def test_predict_knows_places_by_other_names(run, stops):
    fitted = run.rows("cluster stops.csv --save run.npz")["cluster"]
    Path("new.csv").write_text("Longitude,Latitude\n13.45,52.5\n30,45\n")
    assert run.rows("predict run.npz new.csv")["cluster"].tolist() == [fitted[100], -1]


def test_predict_says_what_does_not_fit(run, birds, stops):
    run("cluster birds.csv --save run.npz")
    assert "no column 'bill (mm)'" in run.error("predict run.npz stops.csv")
    assert "2 coordinates" in run.error("predict run.npz stops.csv --columns lat")
    assert "no saved result" in run.error("predict stops.csv run.npz")
    assert "would change the input" in run.error("predict run.npz birds.csv -o birds.csv")


def test_predict_keeps_to_the_threads_allowed(run, stops, monkeypatch):
    run("cluster stops.csv --save run.npz")
    asked, predict = [], valleys.Clusters.predict

    def noting(clusters, points, n_jobs=None):
        asked.append(n_jobs)
        return predict(clusters, points, n_jobs=n_jobs)

    monkeypatch.setattr(valleys.Clusters, "predict", noting)
    run("predict run.npz stops.csv -j 1")
    assert asked == [1]
