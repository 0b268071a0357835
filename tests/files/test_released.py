"""Files that the released commits wrote: format 1 by f675222, and format 2 by 61da944."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import valleys
from valleys.cli import main

FOLDER = Path(__file__).with_name("released")
FILES = sorted(path.stem for path in FOLDER.glob("*.npz"))
RENAMED = {"looseness": "outlier_scores", "is_stray": "is_outlier"}


def load(name):
    return valleys.load(FOLDER / f"{name}.npz")


def rows_by_command(tmp_path, *words):
    ended = CliRunner().invoke(main, [*map(str, words), "-o", str(tmp_path / "rows.csv")])
    assert ended.exit_code == 0, ended.output
    return pd.read_csv(tmp_path / "rows.csv", dtype={"ring": str, "id": str})


@pytest.mark.parametrize("name", FILES)
def test_every_array_comes_back_also_after_saving_again(name, tmp_path):
    with np.load(FOLDER / f"{name}.npz") as file:
        arrays = dict(file)
    assert json.loads(arrays.pop("header").item())["version"] == int(name[0])
    valleys.save(load(name), tmp_path / "again.npz")

    for result in load(name), valleys.load(tmp_path / "again.npz"):
        for path, array in arrays.items():
            first, *names = path.split(".")
            if first == "result" and names[-1] != "bodies":
                value = getattr(result, "complete", result)
                for each in names:
                    value = getattr(value, RENAMED.get(each, each))
                assert_array_equal(value, array, path)


@pytest.mark.parametrize("name", [name for name in FILES if "ordering" not in name])
def test_all_that_follows_a_fit_works(name, tmp_path):
    clusters = load(name).complete
    points = clusters.ordering.in_own_units(clusters.ordering.given.points)
    rows = rows_by_command(tmp_path, "cluster", FOLDER / f"{name}.npz")

    assert_array_equal(rows["cluster"].dropna(), clusters.labels)
    assert_array_equal(clusters.predict(points), clusters.labels)
    assert any(layer is clusters for layer in clusters.layers)
    assert len(clusters.describe()) == len(clusters.stability(2)) == clusters.n_clusters


@pytest.mark.parametrize("name", ["1-scaled", "2-scaled", "2-filled"])
def test_the_command_keeps_the_table_and_its_scaling(name, tmp_path):
    again, new = tmp_path / "again.npz", tmp_path / "new.csv"
    new.write_text("mass,bill\n3900,45\n3000,60\n")
    first = rows_by_command(tmp_path, "cluster", FOLDER / f"{name}.npz", "--save", again)

    assert first["ring"].tolist() == [f"{row:03}" for row in range(45)]
    assert first["cluster"].isna().to_numpy().nonzero()[0].tolist() == [7]
    pd.testing.assert_frame_equal(rows_by_command(tmp_path, "cluster", again), first)
    for run in FOLDER / f"{name}.npz", again:
        predicted = rows_by_command(tmp_path, "predict", run, new)["cluster"]
        assert predicted.tolist() == first["cluster"][[20, 40]].tolist()


def test_cells_stay_as_they_were_read(tmp_path):
    rows = rows_by_command(tmp_path, "cluster", FOLDER / "1-places.npz")

    assert rows.iloc[0, :4].tolist() == ["007", "Müller Park", 52.5201, 13.4051]
    assert load("1-places").predict([[48.1371, 11.5755]]).tolist() == [1]


def test_what_version_2_kept_in_other_places_is_found():
    assert load("2-filled").settings.fill_noise
    assert load("2-filled").parameters == {"eps": 0.12}
    # The layout alone would cut this ring into arcs.
    assert valleys.extract.auto(load("2-layout").ordering).n_clusters == 1
