"""Edits go from the page to Python and the command in a file, and saved ones come into the page."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import valleys
from browsing import HOSTILE, POINTS, command
from valleys.cli import main


def pairs(rows, name):
    return [(row["cluster"], row.get(name, "")) for row in rows]


def assert_edits_give_the_download(explorer):
    shown, file = pairs(explorer.download(), "name"), explorer.save("#download-edits")
    command(f"valleys cluster run.npz --edits {file} -o out.csv --save edited.npz")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as written:
        assert pairs(csv.DictReader(written), "cluster_name") == shown
    for edited in valleys.load("run.npz").edited(file), valleys.load("edited.npz").edited(file):
        found = [(str(label), edited.names.get(label, "")) for label in edited.labels.tolist()]
        assert found == [(label or "-1", name) for label, name in shown]
    exec(explorer.code()[0], names := {})
    assert names["labels"].tolist() == edited.labels.tolist() and names["names"] == edited.names


@pytest.fixture
def run(explorer):
    frame = pd.DataFrame(POINTS[::3], columns=["x", "y"])
    frame.loc[[0, 77], "x"] = None
    frame.to_csv("in.csv", index=False)
    command("valleys cluster in.csv --ranges 0:40,50:90,90:150,160:200,210:290 --save run.npz")


@pytest.mark.usefixtures("run")
def test_each_kind_of_edit_comes_back_row_for_row(explorer):
    command("valleys explore run.npz -o page.html")
    explorer.open()

    explorer.tick(3, 1)
    explorer.enter(HOSTILE)
    assert_edits_give_the_download(explorer)
    assert json.loads(Path("edits.json").read_bytes())["clusters"] == [
        {"label": 1, "name": HOSTILE, "of": [1, 3]}
    ]
    explorer.select(280, 295)
    explorer.page.click("#amend")
    assert explorer.texts("#table .label") == ["1", "4", "2", "0", "5"]
    assert_edits_give_the_download(explorer)
    explorer.type_height(1)
    explorer.row(0).click()
    explorer.enter("cut")
    assert_edits_give_the_download(explorer)
    explorer.page.select_option("#method", label="Xi (steep walls)")
    explorer.tick(0, 1)
    explorer.enter("")
    assert_edits_give_the_download(explorer)
    explorer.row(0).click()
    explorer.keep("mine")
    assert_edits_give_the_download(explorer)


@pytest.mark.usefixtures("run")
def test_saved_names_and_merges_are_on_show_and_later_edits_add_to_them(explorer):
    command("valleys explore run.npz --merge 4,0 --name 4=ends --name 2=middle -o page.html")
    explorer.open()

    assert explorer.texts("#table .label, #table .given")[:4] == ["4", "ends", "2", "middle"]
    assert {"ends", "middle"} <= {*explorer.written("bars")}
    explorer.row(2).click()
    explorer.enter("")
    explorer.tick(3, 4)
    explorer.enter("all ends")

    assert explorer.texts("#table .label") == ["3", "2", "1"]
    assert_edits_give_the_download(explorer)


@pytest.mark.usefixtures("run")
def test_rows_with_gaps_that_were_filled_in_follow_their_clusters(explorer):
    command("valleys cluster in.csv --fill-noise --save run.npz")
    command("valleys explore run.npz -o page.html")
    explorer.open()
    label = int(explorer.download()[0]["cluster"])

    explorer.tick(label, int(label == 0))
    explorer.enter("with the gap")

    assert explorer.download()[0]["name"] == "with the gap"
    assert_edits_give_the_download(explorer)


@pytest.mark.usefixtures("run")
def test_edits_of_another_run_and_other_files_are_refused(explorer):
    command("valleys explore run.npz -o page.html")
    explorer.open()
    explorer.row(0).click()
    explorer.enter("first")
    edits = json.loads(Path(explorer.save("#download-edits")).read_bytes())

    refused = CliRunner().invoke(main, "cluster in.csv --min-samples 9 --edits edits.json")

    assert refused.exit_code and "belongs to another run: it was made on run.npz" in refused.output
    for text, message in [
        (Path("in.csv").read_text(), "is no file of edits"),
        ("[]", "is no file of edits"),
        (json.dumps(edits | {"clusters": [{"label": 9, "name": "", "of": [9]}]}), "is damaged"),
        (json.dumps(edits | {"extraction": {"method": "dish", "labels": "0"}}), "other clusters"),
    ]:
        Path("bad.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            valleys.load("run.npz").edited("bad.json")
