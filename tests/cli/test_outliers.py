import pytest
from numpy.testing import assert_array_equal

import valleys


@pytest.mark.parametrize(
    ("flags", "column", "score"),
    [
        ("--n-neighbors 7", "lof", lambda X: valleys.outliers.lof(X, 7, metric="earth")),
        ("--method optics-of --min-samples 7", "optics_of",
         lambda X: valleys.outliers.optics_of(X, 7, metric="earth")),
        ("--method glosh --min-samples 7", "glosh",
         lambda X: valleys.outliers.glosh(valleys.optics(X, 7, metric="earth"))),
    ],
)  # fmt: skip
def test_scores_are_the_librarys(run, stops, flags, column, score):
    scores = run.rows(f"outliers stops.csv {flags}")[column]

    assert_array_equal(scores[:121], score(stops[["lat", "lon"]][:121]))
    assert scores.isna().tolist() == [False] * 121 + [True]


@pytest.mark.parametrize("method", ["lof", "optics-of", "glosh"])
def test_the_far_row_comes_first_from_a_table_and_from_a_saved_run(run, stops, method):
    run("cluster stops.csv --save run.npz")
    for file in ("stops.csv", "run.npz"):
        assert run.facts(f"outliers {file} --method {method}")["highest"][0]["row"] == 121


def test_a_saved_run_keeps_its_metrics_parameters(run, birds):
    metric = "--metric minkowski --set p=1"
    run(f"cluster birds.csv {metric} --save run.npz")
    assert run.rows("outliers run.npz").equals(run.rows(f"outliers birds.csv {metric}"))


def test_a_parameter_of_another_method_is_refused(run, stops):
    assert "no effect on lof" in run.error("outliers stops.csv --method lof --min-samples 5")
