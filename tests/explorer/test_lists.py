"""What the page tells of changes since a previous run, of groups and of outliers."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import valleys
from browsing import HOSTILE, command


def blobs(centres, seed=0):
    points = np.random.default_rng(seed).normal(size=(40 * len(centres), 2))
    return pd.DataFrame(points + np.repeat(centres, 40)[:, None], columns=["x", "y"])


def open_tab(explorer, name):
    explorer.page.locator("#tabs").get_by_text(name).click()


def assert_the_code_gives_the_labels(explorer):
    shown, (python, lines) = explorer.labels(), explorer.code()
    if "edits.json" in python:
        explorer.page.click("#show-code")
        explorer.save("#needed-edits")
        explorer.page.keyboard.press("Escape")
    exec(python, names := {})
    assert_array_equal(names["labels"], shown)
    for line in lines.splitlines():
        command(line)
    with Path(shlex.split(lines)[-1]).open(encoding="utf-8-sig") as file:
        assert [int(row["cluster"]) for row in csv.DictReader(file)] == shown


@pytest.fixture
def later(explorer):
    """Cluster 0 is gone, 1 and 2 are kept, and 3 is new."""
    blobs([0, 30, 60]).to_csv("then.csv", index=False)
    blobs([90, 30, 60], seed=1).to_csv("now.csv", index=False)
    command("valleys cluster then.csv --eps 5 --name 0=lost --name 2=old --save then.npz")
    command("valleys explore now.csv --previous then.npz -o page.html")
    explorer.open()


@pytest.mark.usefixtures("later")
def test_changes_are_listed_and_lead_to_their_clusters(explorer):
    assert explorer.texts("#table .label") == ["1", "2", "3"]
    assert explorer.texts("#table :is(.tag, .given):not(:empty)") == ["old", "new"]
    assert_the_code_gives_the_labels(explorer)
    explorer.page.select_option("#method", label="Xi (steep walls)")
    assert_the_code_gives_the_labels(explorer)

    open_tab(explorer, "Changes")

    assert explorer.texts("#entries :is(.tag, .title, .figure)")[:6] == [
        *["gone", "0 lost", "33.3% → 0.0%"],
        *["new", "3 ", "0.0% → 33.3%"],
    ]
    explorer.page.locator("#entries button").nth(1).click()
    assert explorer.texts("#selection h2 > *") == ["Cluster 3", "40 rows"]


@pytest.mark.usefixtures("later")
def test_edits_of_a_carried_result_reach_the_next_run_and_reuse_no_number(explorer):
    explorer.tick(2, 3)
    explorer.enter("both")
    explorer.select(0, 5)
    explorer.page.click("#amend")
    explorer.page.click("#move")
    assert explorer.texts("#table .label") == ["2", "1", "4"]
    assert_the_code_gives_the_labels(explorer)

    run = valleys.cluster(valleys.read("now.csv"), previous=valleys.load("then.npz"))
    following = valleys.cluster(blobs([90, 30, 60, 120], 2), previous=run.edited("edits.json"))

    assert following.labels[40::40].tolist() == [1, 2, 5] and following.names == {2: "both"}


def test_groups_are_told_in_the_table_the_plot_and_their_own_list(explorer):
    ships = ["Ada"] * 160 + [HOSTILE] * 80
    blobs([0, 9, 100, 109, 0, 9]).assign(ship=ships).to_csv("in.csv", index=False)
    command("valleys explore in.csv --by ship -o page.html")
    explorer.open()

    assert sorted(explorer.texts("#table .tag")) == [HOSTILE] * 2 + ["Ada"] * 4
    assert "Ada" in explorer.written("bars")
    explorer.page.mouse.move(*explorer.place("bars", 0.9, 0.1))
    assert explorer.tooltip()["Group"] == "Ada"
    open_tab(explorer, "Groups")
    assert explorer.texts("#entries .figure") == ["2 clusters in 80 rows", "4 clusters in 160 rows"]
    explorer.page.locator("#entries button").last.click()
    assert explorer.span() == (80, 240)
    valleys.explore(valleys.cluster(pd.read_csv("in.csv"), by="ship", share=0.8))
    for change in lambda: explorer.page.press("#layer", "Home"), lambda: explorer.type_height(1):
        change()
        assert_the_code_gives_the_labels(explorer)


def test_known_classes_name_their_clusters_and_the_code_repeats_them(explorer):
    frame = blobs([0, 30, 60]).assign(kind=[*["ends"] * 3, *[None] * 114, *["ends"] * 3])
    frame.to_csv("in.csv", index=False)
    command("valleys explore in.csv --known kind -o page.html")
    explorer.open()

    assert explorer.texts("#table :is(.given, .size)") == ["ends", "80", "", "40"]
    assert_the_code_gives_the_labels(explorer)


def test_own_columns_are_told_as_categories_and_dates(explorer):
    frame = blobs([0, 30]).assign(kind=np.repeat(["gull", "tern"], 40))
    explorer.show(valleys.cluster(frame, metric="gower"))
    assert "kind: all gull" in explorer.page.text_content("#table")

    frame["t"] = pd.date_range("2024-01-01", periods=80, freq="D")
    explorer.show(valleys.cluster(frame, time="t", eps=5, within="9d", columns=["x", "y"]))
    assert "t 2024-01-0" in explorer.page.text_content("#table")


def test_outliers_are_listed_with_reasons_that_quote_no_hidden_cell(explorer):
    frame = blobs([0, 30]).rename(columns={"x": "mass_g", "y": "wing_mm"}).round(2)
    frame.loc[0, "mass_g"], frame.loc[57, "wing_mm"] = None, 777.5
    frame.assign(bird=[f"bird {row}" for row in range(80)]).to_csv("in.csv", index=False)
    command("valleys explore in.csv -o page.html")
    explorer.open()

    open_tab(explorer, "Outliers")
    explorer.page.locator("#entries button").first.click()

    assert explorer.texts("#entries .title")[0] == "Row 58: bird 57"
    assert explorer.page.text_content("#about").startswith("wing 777.5 mm")
    explorer.keep("odd")
    assert np.flatnonzero(np.array(explorer.names()) == "odd").tolist() == [57]
    command("valleys explore in.csv --hover bird -o page.html")
    assert "wing 777.5" not in Path("page.html").read_text("utf-8")
