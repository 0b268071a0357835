"""Each recipe of docs/recipes.md runs as printed, on small generated files, and does its job."""

import re
import shlex
import shutil
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import valleys
from valleys.cli import main

ROOT = Path(__file__).parents[1]
SECTIONS = (ROOT / "docs" / "recipes.md").read_text("utf-8").split("\n## ")[1:]
RECIPES = {text.partition("\n")[0]: text for text in SECTIONS if "```" in text}


def follow(title):
    """Run a recipe's code in the current folder, and return its variables."""
    variables = {"valleys": valleys}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", RECIPES[title], re.DOTALL):
        if language == "python":
            exec(code, variables)
            continue
        for line in code.splitlines():
            result = CliRunner().invoke(main, shlex.split(line)[1:])
            assert result.exit_code == 0, result.output
            print(result.output)
    return variables


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def groups(rng, n_groups, size, n_columns, spread):
    classes = np.arange(n_groups).repeat(size)
    return rng.normal(rng.normal(size=(n_groups, n_columns))[classes], spread), classes


def test_every_recipe_has_a_test():
    source = Path(__file__).read_text("utf-8")
    assert [title for title in RECIPES if f'follow("{title}")' not in source] == []


def test_places():
    follow("Places")
    for name in "districts.csv", "chains.csv":
        towns = pd.read_csv(name).set_index(["name", "state"]).sort_index().cluster
        boston, cambridge, chicago = (
            towns[town].item()
            for town in [("Boston", "MA"), ("Cambridge", "MA"), ("Chicago", "IL")]
        )
        assert boston == cambridge != chicago
    assert Path("districts.png").exists()
    assert Path("hot_spots.gpkg").exists()


def test_topics(rng):
    vectors, topics = groups(rng, 5, 200, 128, 1)
    words = np.array(["card", "refund", "transfer", "rate", "fraud"])
    tickets = pd.DataFrame({"vector": list(vectors)})
    tickets["text"] = [f"my question {n} is about a {word}" for n, word in enumerate(words[topics])]
    tickets[topics < 4][::2].to_parquet("april.parquet", index=False)
    tickets[1::2].to_parquet("may.parquet", index=False)
    may = follow("Topics, month by month")["may"]
    assert list(may.changes["change"]) == 4 * ["kept"] + ["new"]
    assert (pd.read_csv("labelled.csv").cluster_name == "Lost cards").sum() == 100


def test_segments(rng):
    kinds = np.arange(3).repeat(100)
    spent = np.exp(rng.normal(5 + 3 * np.eye(3)[kinds], 0.4)).round(2)
    pd.DataFrame(spent, columns=["fresh", "milk", "frozen"]).to_csv("customers.csv", index=False)
    segments = follow("Segments")["segments"]
    assert segments.n_noise == 0
    assert adjusted_rand_score(kinds, segments.labels) > 0.95


def test_odd_rows(rng, capsys):
    orders = pd.DataFrame({"amount": rng.uniform(20, 60, 500), "delay": rng.normal(5, 1, 500)})
    orders.loc[7, "amount"] = 4200
    orders.round(2).to_csv("orders.csv", index=False)
    follow("Odd rows")
    assert pd.read_csv("scored.csv").outlier_score.argmax() == 7
    assert "amount 4,200" in capsys.readouterr().out


def test_stops(rng):
    """Two ships lie at one berth for half an hour, sail out and back, and lie there again."""
    away = np.r_[np.zeros(30), 1:20, 20:0:-1, np.zeros(30)] * 0.004
    track = pd.DataFrame({"time": pd.date_range("2024-05-01", periods=len(away), freq="min")})
    ships = [
        track.assign(ship=ship, lat=rng.normal(40.6 + away, 3e-5), lon=-74.05) for ship in "AB"
    ]
    pd.concat(ships).to_csv("fixes.csv", index=False)
    stops = follow("Stops on tracks")["stops"]
    assert list(stops.group) == list("AABB")
    assert (stops.duration == pd.Timedelta("29min")).all()


def test_faces_and_duplicates(rng):
    faces, people = groups(rng, 40, 10, 128, 0.3)
    np.save("faces.npy", faces)
    texts = rng.normal(size=(100, 64))
    np.save("texts.npy", np.vstack([texts, rng.normal(texts[:3], 0.1)]))
    found = follow("Faces and duplicates")
    assert adjusted_rand_score(people, found["people"].labels) > 0.95
    assert found["copies"].n_noise == 97
    assert list(found["copies"].labels[:3]) == list(found["copies"].labels[100:])


def test_cells(rng):
    components, types = groups(rng, 4, 100, 30, 0.7)
    np.save("components.npy", components)
    found = follow("Cells")
    assert adjusted_rand_score(types, found["types"].labels) > 0.95
    assert found["positions"].shape == (400, 2)


def test_scans(rng):
    crowns = rng.normal(np.repeat([[5, 5, 12], [20, 8, 15], [12, 22, 10]], 200, axis=0), 1)
    forest = laspy.create(point_format=1)
    forest.xyz = np.vstack([crowns, rng.uniform(0, [30, 30, 0.2], (900, 3))])
    forest.classification = np.repeat([1, 2], [600, 900])
    forest.write("forest.laz")
    follow("Scans")
    labels = laspy.read("trees.laz").cluster
    assert adjusted_rand_score(np.arange(3).repeat(200), labels) > 0.95


def test_pipeline():
    digits = follow("In a Pipeline")["digits"]
    assert adjusted_rand_score(load_digits().target[1500:], digits) > 0.65


def test_duckdb():
    largest = follow("From DuckDB")["largest"].fetchall()
    assert {town for _, town, _ in largest[:2]} == {"Dallas", "Houston"}
