"""The input's rows in the page: shown, searched, described and downloaded."""

import csv
import json
import shlex
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

import naive
import valleys
from browsing import HOSTILE, command
from valleys import extract
from valleys.cli import main
from valleys.explorer import rows

RNG = np.random.default_rng(0)
GROUPS = RNG.integers(3, size=120)
PLACES = (np.array([[50, 8], [52, 13], [48, 11]])[GROUPS] + RNG.normal(0, 0.05, (120, 2))).round(5)
TOPICS = ["card has not arrived", "exchange rate is wrong", "café payment was declined"]
TEXTS = [f"Hello, my {TOPICS[group]} since day {row}" for row, group in enumerate(GROUPS)]
GAPS = [0, 7, 8, 60]


@pytest.fixture(scope="module")
def clusters():
    return extract.threshold(naive.optics(PLACES, 5), 0.5)


def read(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("file", ["stops.csv", "stops.xlsx"])
def test_empty_rows_keep_their_place_in_the_download_and_are_mentioned(explorer, file):
    lines = [[None, None] if row in GAPS else place for row, place in enumerate(PLACES.tolist())]
    pd.DataFrame(lines, columns=["lat", "lon"]).to_csv("stops.csv", index=False)
    book = openpyxl.Workbook()
    for line in [["lat", "lon"], *lines]:
        book.active.append(line)
    book.save("stops.xlsx")
    command(f"valleys explore {file} --eps 50km -o page.html")
    explorer.open()

    found = explorer.download()

    assert [
        [float(row[name]) if row[name] else None for name in ("lat", "lon")] for row in found
    ] == lines
    assert [at for at, row in enumerate(found) if not row["cluster"]] == GAPS
    assert (
        len(
            {
                (row["cluster"], group)
                for row, group in zip(found, GROUPS, strict=True)
                if row["lat"]
            }
        )
        == 3
    )
    assert explorer.page.inner_text("#left-out") == "4 more without coordinates"


def test_a_frame_with_gaps_gives_a_line_for_each_of_its_rows(explorer):
    frame = pd.DataFrame(PLACES, columns=["lat", "lon"]).assign(text=TEXTS)
    frame.loc[GAPS, "lat"] = None
    explorer.show(clusters := valleys.cluster(frame), rows=frame)

    found = explorer.download()

    assert [row["text"] for row in found] == TEXTS
    assert [int(row["cluster"] or -1) for row in found] == clusters.labels.tolist()
    explorer.row(0).click()
    for line in explorer.page.locator("#typical li").all_text_contents():
        assert clusters.labels[TEXTS.index(line.split(" · ")[0])] == 0


def test_the_points_own_columns_are_downloaded_with_their_gaps_empty(explorer):
    frame = pd.DataFrame(PLACES, columns=["a", "b"]).assign(c=GROUPS + 0.5)
    frame.loc[GAPS, "a"] = None
    explorer.show(valleys.cluster(frame))

    found = explorer.download()

    assert [at for at, row in enumerate(found) if not row["a"]] == GAPS
    assert [float(found[9][name]) for name in "abc"] == pytest.approx(frame.loc[9].tolist())


def test_the_download_carries_the_tables_index_and_whole_cells_as_text(explorer, clusters):
    notes = ["=1+1", "-3.5", 'a "b",\nc', "long " * 100, *TEXTS[4:]]
    frame = pd.DataFrame({"name": notes, "cluster": GROUPS}, pd.RangeIndex(500, 620, name="key"))
    explorer.show(clusters, rows=frame)

    found = explorer.download()

    assert [*found[0]] == ["row", "cluster", "key", "name", "table_cluster"]
    assert [row["name"] for row in found] == ["'=1+1", *notes[1:]]
    assert [int(row["key"]) for row in found] == frame.index.tolist()
    explorer.row(0).click()
    explorer.enter("first")
    assert [*explorer.download()[0]][:5] == ["row", "cluster", "cluster_name", "key", "name"]


def test_a_long_table_gives_its_key_and_no_cell_is_downloaded_in_part(explorer, monkeypatch):
    frame = pd.DataFrame(PLACES, columns=["lat", "lon"]).assign(note=[50 * text for text in TEXTS])
    frame.assign(stop_id=[f"S{row}" for row in range(120)]).to_csv("stops.csv", index=False)
    monkeypatch.setattr(rows, "MOST_ROWS", 100)
    monkeypatch.setattr(rows, "WHOLE_BYTES", 100)

    for options in "", "--hover note,stop_id":
        command(f"valleys explore stops.csv {options} -o page.html")
        explorer.open()

        assert [[*row.values()][2:] for row in explorer.download()] == [
            [f"S{row}"] for row in range(120)
        ]
        explorer.page.fill("#search", "day")
        assert "only the first 200 characters are searched" in explorer.page.inner_text("#found")


@pytest.mark.parametrize("regrouped", [False, True], ids=["renamed", "picked"])
def test_the_command_gives_the_same_labels_and_names_and_spares_the_download(explorer, regrouped):
    count = 3000 if regrouped else 120  # So many scattered rows do not fit on a command line.
    points = np.random.default_rng(0).normal(size=(count, 2)) + 9 * (np.arange(count) % 2)[:, None]
    word = np.random.default_rng(0).choice(["yes", "no"], count)
    pd.DataFrame(points, columns=["x", "y"]).assign(word=word).to_csv("labels.csv", index=False)
    command("valleys explore labels.csv -o page.html")
    explorer.open()
    page = explorer.page
    for label, name in enumerate(["=SUM(A1) $HOME `id`", HOSTILE]):
        page.fill("#search", "yes") if regrouped and label else explorer.row(label).click()
        page.fill("#name", name)
        page.click("#amend")
    if regrouped:
        page.click("#move")

    shown, (python, line) = explorer.download(), explorer.code()

    if regrouped:
        page.click("#show-code")
        explorer.save("#needed-edits")
    command(line)
    again = [(row["cluster"], row["cluster_name"]) for row in read(shlex.split(line)[-1])]
    assert again == [(row["cluster"], row["name"]) for row in shown]
    assert len({name for _, name in again} - {""}) == 2
    exec(python, names := {})
    assert [*map(str, names["labels"])] == [row["cluster"] for row in shown]
    assert [*names["names"].values()] == ["=SUM(A1) $HOME `id`", HOSTILE]


@pytest.mark.parametrize(
    "make",
    [
        lambda frame: frame,
        lambda frame: frame.rename(columns=lambda at: at if at == "text" else f"{at} score"),
        lambda frame: frame["text"],
        lambda frame: pl.Series("text", TEXTS),
        lambda frame: TEXTS,
    ],
    ids=["numbered columns", "named columns", "series", "Polars", "list"],
)
def test_the_card_shows_the_text_first_and_fits_the_window(explorer, clusters, make):
    frame = pd.DataFrame(RNG.normal(size=(120, 64))).assign(text=TEXTS)
    explorer.show(clusters, rows=make(frame))

    explorer.page.mouse.move(*explorer.place("bars", 0.5, 0.1))

    card = explorer.tooltip()
    assert [*card.items()][3] == ("text", TEXTS[int(card["Row"])])
    assert explorer.page.locator("#tooltip").bounding_box()["height"] < 320


@pytest.mark.parametrize("source", ["wide.npy --layout yes", "wide.npy --eps 2", "run.npz"])
def test_the_code_keeps_to_the_layout_or_its_absence(explorer, source):
    np.save("wide.npy", RNG.normal(size=(3, 200))[GROUPS] + RNG.normal(0, 0.1, (120, 200)))
    command("valleys cluster wide.npy --layout yes --save run.npz")
    command(f"valleys explore {source} -o page.html")
    explorer.open()

    for method in "Threshold", "Xi (steep walls)":
        explorer.page.select_option("#method", label=method)
        shown, (python, line) = explorer.labels(), explorer.code()

        command(line)
        assert [int(row["cluster"]) for row in read(shlex.split(line)[-1])] == shown
        exec(python, names := {})
        assert_array_equal(names["labels"], shown)


def test_clusters_are_described_in_the_table_and_on_the_map_with_typical_rows(explorer, clusters):
    explorer.show(clusters, rows={"text": TEXTS})
    descriptions = clusters.describe({"text": TEXTS})

    for one in descriptions:
        assert explorer.row(one.label).locator(".about").text_content() == one.line
    written = [*explorer.written("points")]
    assert len(written) == 3
    assert all(
        any(name.startswith(text.rstrip("…")) for name in descriptions.names) for text in written
    )
    explorer.row(1).click()
    expect(explorer.page.locator("#typical li")).to_have_text(
        [TEXTS[row] for row in descriptions[1].typical]
    )


def test_a_cluster_made_in_the_page_borrows_only_from_one_like_it(explorer, clusters):
    explorer.show(clusters, rows={"text": TEXTS})
    size, line = np.sum(clusters.labels == 0), clusters.describe({"text": TEXTS})[0].line

    for stop, expected in (size - 3, f"≈ {line}"), (120, ""):
        explorer.select(0, stop)
        explorer.keep("")
        if not expected:
            explorer.page.click("#move")

        expect(explorer.page.locator("#table .about")).to_have_text(expected)


def test_a_page_without_cells_describes_nothing_by_them(explorer):
    pd.DataFrame(PLACES, columns=["lat", "lon"]).assign(text=TEXTS).to_csv("in.csv", index=False)

    for options, tells in ("", True), ("--hover none", False), ("--hover lat", False):
        command(f"valleys explore in.csv {options} -o page.html")
        explorer.open()

        assert ("declined" in Path("page.html").read_text("utf-8")) == tells


def printed_descriptions(*arguments):
    found = json.loads(CliRunner().invoke(main, ["cluster", *arguments, "--json"]).stdout)
    return {one["label"]: sorted(one["description"].split("; ")) for one in found["clusters"]}


def shown_descriptions(explorer, labels):
    lines = {label: explorer.row(label).locator(".about").text_content() for label in labels}
    return {label: sorted(line.split("; ")) for label, line in lines.items()}


def test_a_map_in_a_national_grid_is_described_by_its_places_and_cut_in_metres(explorer):
    east, north = (1e5 * (GROUPS + 3 + RNG.normal(0, 0.01, 120)) for _ in "xy")
    points = geopandas.points_from_xy(east, north, crs="EPSG:27700")
    geopandas.GeoDataFrame(geometry=points).to_file("sites.gpkg")
    command("valleys explore sites.gpkg -o page.html")
    explorer.open()

    printed = printed_descriptions("sites.gpkg")

    assert shown_descriptions(explorer, printed) == printed and "mostly within" in printed[0][0]
    assert explorer.page.inner_text("#eps-name") == "Height (m)"
    assert explorer.type_height("5km") == 5000


@pytest.mark.parametrize("questions", [25, 60])
def test_a_survey_is_described_as_the_command_describes_it(explorer, questions):
    answers = RNG.integers(1, 5, (3, questions))[GROUPS] + (RNG.random((120, questions)) < 0.2)
    frame = pd.DataFrame(answers, columns=[f"q{at + 1}" for at in range(questions)])
    frame.mask(np.isin(np.arange(120), GAPS)[:, None] & (answers > 0)).to_csv(
        "survey.csv", index=False
    )
    command("valleys explore survey.csv -o page.html")
    explorer.open()

    printed = printed_descriptions("survey.csv")

    assert shown_descriptions(explorer, printed) == printed and printed[0][0].startswith("q")


def test_a_frame_of_places_is_described_without_its_rows(explorer):
    explorer.show(clusters := valleys.cluster(pd.DataFrame(PLACES, columns=["lat", "lon"])))

    assert sorted(explorer.texts("#table .about")) == sorted(clusters.describe().lines)
    assert explorer.type_height("5km") == 5000


def test_typical_rows_differ_and_show_the_measurements_that_set_them_apart(explorer):
    mass = np.repeat([3.5, 3.6, 3.8, 8.1, 8.2, 8.4], [30, 20, 10] * 2)
    frame = pd.DataFrame({f"{letter}_kind": "same" for letter in "abcde"}, range(120))
    frame = frame.assign(**{f"{letter}_cm": 2.5 for letter in "abcde"}, mass=mass)
    explorer.show(extract.threshold(naive.optics(mass[:, None], 25), 1), rows=frame)

    for select in explorer.row(0).click, lambda: explorer.select(0, 59):
        select()

        lines = explorer.texts("#typical li")
        assert len(lines) == len({*lines}) >= 2 and all("mass 3." in line for line in lines)


def test_names_on_the_charts_tell_the_clusters_apart(explorer, clusters):
    ends = np.array(["by cheque", "automatically", "with a phone"])[GROUPS]
    texts = [f"top up {end}" if row % 3 else "top up" for row, end in enumerate(ends)]
    others = {"text": [f"{text}, day {row}" for row, text in enumerate(texts)]}
    towns = {"town": [f"Town {row}" for row in range(120)], "population": np.arange(120) + 0.5}
    states = {"state": np.where(GROUPS, "CA", "IL"), "lat": PLACES[:, 0], "lon": PLACES[:, 1]}
    largest = {f"Town {np.flatnonzero(group == GROUPS)[-1]}" for group in range(3)}

    for cells in others, states, states | towns:
        explorer.show(clusters, rows=cells)

        assert len(written := {*explorer.written("points")}) == 3
    assert written == largest


def test_nothing_is_cut_off_or_covered_in_a_small_window(explorer):
    frame = pd.DataFrame({"x": np.repeat(np.arange(40) * 9.0, 3), "y": 0, "text": TEXTS})
    frame.loc[0, "x"] = None
    page, clusters = explorer.page, valleys.cluster(frame, 2, eps=1)
    explorer.show(clusters, rows=frame, title="A long name, as a file of a real survey has.csv")

    note = page.locator("#left-out").bounding_box()
    assert (
        page.evaluate(
            "([x, y]) => document.elementFromPoint(x, y).id",
            [note["x"] + note["width"] - 9, note["y"] + 9],
        )
        == "left-out"
    )
    box = page.locator("#list").bounding_box()
    page.mouse.click(box["x"] + 150, box["y"] + box["height"] - 15)

    row = page.locator("#table [aria-selected=true]").bounding_box()
    assert row["y"] + row["height"] <= page.locator("#selection").bounding_box()["y"] + 1
