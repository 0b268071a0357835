"""Numbers that stand for no value: guessed, declared by the user, or taken as they are."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import valleys
from valleys.cli import main


def left_out(table, **settings):
    return np.flatnonzero(~valleys.cluster(table, **settings).selection.kept).tolist()


@pytest.fixture
def readings():
    values = np.random.default_rng(0).normal(20, 1, (40, 2)).round(2)
    values[3, 0], values[5, 1] = 9999, 17
    return pd.DataFrame(values, columns=["heat", "wind"])


@pytest.mark.parametrize(
    ("missing", "rows"), [(None, [3]), ([], []), (17, [5]), ([17, 9999], [3, 5])]
)
def test_the_users_codes_hold_by_every_way_in(readings, tmp_path, monkeypatch, missing, rows):
    monkeypatch.chdir(tmp_path)
    readings.to_csv("in.csv", index=False)
    typed = (
        [] if missing is None else ["--missing", ",".join(map(str, np.ravel(missing))) or "none"]
    )

    assert left_out(readings, missing=missing) == rows
    assert left_out(valleys.read("in.csv", missing=missing)) == rows
    for line in (
        ["cluster", "in.csv", "--save", "run.npz", *typed],
        ["predict", "run.npz", "in.csv"],
    ):
        done = CliRunner().invoke(main, [*line, "-o", "out.csv"])
        assert done.exit_code == 0, done.output
        assert np.flatnonzero(pd.read_csv("out.csv").iloc[:, 2].isna()).tolist() == rows


@pytest.mark.parametrize(("typed", "is_top"), [("none", True), ("9999", False)])
def test_a_code_is_no_outlier(readings, tmp_path, typed, is_top):
    readings.to_csv(path := tmp_path / "in.csv", index=False)

    done = CliRunner().invoke(main, ["outliers", str(path), "--missing", typed, "-o", "-"])

    assert (pd.read_csv(io.StringIO(done.stdout)).iloc[:, 2].argmax() == 3) == is_top


def test_predict_repeats_the_codes(readings):
    new = pd.DataFrame({"heat": [20.0, 20.01], "wind": [20.0, 20.0]})
    assert valleys.cluster(readings, eps=2, missing=20.01).predict(new).tolist() == [0, -1]


def test_the_codes_hold_for_weights_too(readings):
    weighed = readings.assign(count=[-1, *[1] * 39])
    assert left_out(weighed, sample_weight="count", missing=-1) == [0]


def test_a_code_must_be_a_number_in_a_frame(readings):
    with pytest.raises(ValueError, match="list of numbers"):
        valleys.cluster(readings, missing="none")
    with pytest.raises(ValueError, match="data frame"):
        valleys.cluster(readings.to_numpy(), missing=9999)


def test_ships_with_no_position_are_no_points():
    lat, lon = np.random.default_rng(0).normal([[55], [11]], 0.01, (2, 30))
    lat[[1, 2]], lon[[2, 4]] = 91, 181

    assert left_out({"lat": lat, "lon": lon}) == [1, 2, 4]
    assert np.isnan(valleys.outliers.find({"lat": lat, "lon": lon}).scores[[1, 2, 4]]).all()
    assert left_out({"lat": lat, "lon": np.where(lon == 181, lon, lon + 170)}) == [1, 2]


@pytest.mark.parametrize(
    ("name", "cell", "is_code"),
    [
        ("paid", "$9,999.99", False),
        ("paid", "-999 €", False),
        ("amount", "9999.99", False),
        ("amount", "-9999.99", True),
        ("income", "999999", True),
        ("heat", "9999.99", True),
        ("heat", "9.96921e+36", True),
    ],
)
def test_money_is_no_code(name, cell, is_code):
    assert left_out({name: [cell, *(f"{20 + row / 4}" for row in range(30))]}) == [0] * is_code
