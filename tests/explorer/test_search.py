"""The search box: what it finds, where that lies, and what it says of the rest."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import naive
from browsing import HOSTILE, command
from valleys import extract
from valleys.explorer import rows

TEXTS = [
    "I forgot my PIN, again",
    "shopping and topping up",
    "the pink card",
    "Café refund in Łódź",
    "it won\u2019t refund my pin",
    f"{'filler ' * 900}zebra refunded {HOSTILE}",
    "我的iPhone信用卡丢了",
    "Straße 12",
]
PLACES = np.array([0, 0.1, 0.2, 0.3, 5, 5.1, 5.2, 99])[:, None]
TICKETS = [48213.0, 7, 1000, 2.5, 30.48214, 60, 70, 80]


@pytest.fixture
def page(explorer):
    clusters = extract.threshold(naive.optics(PLACES, 2), 1)
    explorer.show(clusters, rows={"text": TEXTS, "ticket": TICKETS})
    return explorer.page


def test_words_are_found_and_marked_however_they_are_written(explorer, page):
    expected = {
        "pin": ["PIN", "pin"],
        "pin*": ["PIN", "pin", "pin"],
        "*ping": ["ping", "ping"],
        "shopp": ["shopp"],
        "lodz CAFE": ["Café", "Łódź"],
        "won't": ["won\u2019t"],
        "\u201cmy  pin\u201d": ["my PIN", "my pin"],
        "strasse": ["Straße"],
        "zebra": ["zebra"],
        "信用卡 iphone": ["iPhone", "信用卡"],
        "#48213": ["48213"],
        "48214": [],
        "(.*": [],
        '"': [],
    }
    found = {}

    for query in expected:
        page.fill("#search", query)
        found[query] = explorer.texts("#examples:not([hidden]) mark")

    assert found == expected
    assert page.text_content("#matches") == "0 rows"
    page.fill("#search", "zebra")
    assert page.text_content("#typical li").index("zebra") < 40 and not page.locator("img").count()


def test_the_table_counts_the_matches_and_a_click_on_a_cluster_keeps_the_search(explorer, page):
    page.fill("#search", "refund")
    page.get_by_role("button", name="Add 1 with longer words").click()

    assert explorer.texts("#table .label, #table .share") == ["1", "2", "0", "1"]
    assert explorer.texts("#typical .chip") == ["1", "1", "0"]
    explorer.row(1).click()
    assert page.input_value("#search") == "refund*"
    assert explorer.texts("#typical mark") == ["refund", "refund"]
    explorer.enter("refunds")
    assert explorer.texts("#table .given") == ["refunds", ""]
    page.fill("#search", "12")
    assert page.text_content("#spread") == "Found 1 in noise."
    page.get_by_role("button", name="End the search").click()
    assert explorer.texts("#table .size") == ["4", "3"] and page.input_value("#search") == ""


def test_the_matches_are_highlighted_and_can_be_kept(explorer, page):
    page.fill("#search", "forgot")
    assert len(explorer.colours("points")) == 1

    page.fill("#search", "pin")
    explorer.enter("found")

    assert_array_equal(np.flatnonzero(np.array(explorer.names()) == "found"), [0, 4])


def test_a_long_tables_names_are_found_and_what_is_left_out_is_told(explorer, monkeypatch):
    frame = pd.DataFrame({"x": PLACES[:, 0], "y": 0.5, "text": TEXTS})
    frame.to_csv("long.csv", index=False)
    monkeypatch.setattr(rows, "MOST_ROWS", 4)
    command("valleys explore long.csv -o page.html")
    explorer.open()

    explorer.page.fill("#search", "lodz")

    assert explorer.page.text_content("#matches") == "1 row"
    assert "Only text can be searched. --hover" in explorer.page.inner_text("#found")
