"""The input's rows in the page: shown, searched, described and downloaded."""

import csv
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

import naive
import valleys
from browsing import HOSTILE, command
from valleys import extract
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


def test_the_download_carries_the_tables_index_and_whole_cells_as_text(explorer, clusters):
    notes = ["=1+1", "-3.5", 'a "b",\nc', "long " * 100, *TEXTS[4:]]
    frame = pd.DataFrame({"name": notes, "cluster": GROUPS}, pd.RangeIndex(500, 620, name="key"))
    explorer.show(clusters, rows=frame)

    found = explorer.download()

    assert [*found[0]] == ["row", "cluster", "key", "table_name", "table_cluster"]
    assert [row["table_name"] for row in found] == ["'=1+1", *notes[1:]]
    assert [int(row["key"]) for row in found] == frame.index.tolist()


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

    shown, (python, line) = explorer.download(), explorer.code()

    if regrouped:
        page.click("#show-code")
        with page.expect_download() as download:
            page.click("#ranges")
        download.value.save_as(download.value.suggested_filename)
    command(line)
    again = [(row["cluster"], row["cluster_name"]) for row in read(shlex.split(line)[-1])]
    assert again == [(row["cluster"], row["name"]) for row in shown]
    assert len({name for _, name in again} - {""}) == 2
    assert python.startswith("import valleys\n")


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

        assert explorer.page.text_content("#table .about") == expected


def test_a_page_without_cells_describes_nothing_by_them(explorer):
    pd.DataFrame(PLACES, columns=["lat", "lon"]).assign(text=TEXTS).to_csv("in.csv", index=False)

    for options, tells in ("", True), ("--hover none", False), ("--hover lat", False):
        command(f"valleys explore in.csv {options} -o page.html")
        explorer.open()

        assert ("declined" in Path("page.html").read_text("utf-8")) == tells


def test_a_search_highlights_and_lists_the_matching_rows_which_can_be_kept(explorer, clusters):
    explorer.show(clusters, rows={"text": TEXTS})
    page, everything = explorer.page, explorer.colours("points")

    page.fill("#search", "declined CAFE")

    assert page.text_content("#matches") == f"{np.sum(GROUPS == 2)} rows"
    assert len(explorer.colours("points")) == 1 < len(everything)
    assert {*page.locator("#typical li").all_text_contents()} == {*np.array(TEXTS)[GROUPS == 2]}
    explorer.keep("found")
    assert_array_equal(np.array(explorer.names()) == "found", GROUPS == 2)
    for query, count in ('"day 11"', "11 rows"), ("(.*", "0 rows"):
        page.fill("#search", query)
        assert page.text_content("#matches") == count
