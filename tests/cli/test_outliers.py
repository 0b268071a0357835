from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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


@pytest.mark.parametrize("method", ["auto", "lof", "optics-of", "glosh"])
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


@pytest.fixture
def sales(run):
    """Write sales.csv, with a slip in row 1, a burst in rows 11 to 30, and an empty row 41."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"amount": rng.uniform(20, 60, 900), "delay": rng.normal(5, 1, 900)})
    table.loc[0, "amount"], table.loc[10:29, "delay"] = 9999.99, rng.normal(30, 1, 20)
    table.loc[40], table.loc[50, "delay"] = np.nan, np.nan
    table.round(2).to_csv("sales.csv", index=False)
    return table.round(2)


def test_function_command_and_saved_file_give_the_same_scores(run, sales):
    odd = valleys.outliers.find(sales)
    valleys.save(odd, "python.npz")

    lines = ["outliers sales.csv --save odd.npz --plot odd.png", "predict odd.npz sales.csv"]
    for line in [*lines, "predict python.npz sales.csv"]:
        assert_allclose(run.rows(line)["outlier_score"], odd.scores, rtol=1e-12)
    assert_array_equal(valleys.load("odd.npz").predict(sales), odd.scores)
    assert run.facts("outliers rows.csv")["columns"] == ["amount", "delay"]
    assert Path("odd.png").stat().st_size


def test_the_summary_gives_reasons_with_rows_that_count_from_one(run, sales):
    text = " ".join(run("outliers sales.csv --top 35").stdout.split())
    facts = run.facts("outliers sales.csv --top 2")

    assert " 1 amount 9,999.99, where rows like it have " in text
    assert "20 rows together: delay" in text
    assert "more" not in text.replace("more columns", "")
    assert [sorted(each["rows"]) for each in facts["reasons"]] == [[1], list(range(11, 31))]
    assert facts["highest"][1]["reason"] == facts["reasons"][1]["text"]


def test_what_suits_only_one_kind_of_score_is_refused(run, sales):
    run("outliers sales.csv --save odd.npz")

    assert "Give --method" in run.error("outliers sales.csv --min-samples 5")
    assert "--save needs the default" in run.error("outliers sales.csv --method lof --save x.npz")
    assert "only valleys predict" in run.error("cluster odd.npz")


def test_a_run_that_was_laid_out_is_scored_by_its_own_rows(run, sales):
    run("cluster sales.csv --layout yes --save run.npz")

    assert run.rows("outliers run.npz").equals(run.rows("outliers sales.csv"))
