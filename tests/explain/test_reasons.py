"""The reasons for outliers, on planted faults."""

import json

import numpy as np
import pandas as pd
import pytest

from valleys.outliers import find


def people(seed=0, rows=3000):
    rng = np.random.default_rng(seed)
    height, tier = rng.normal(170, 9, rows), rng.integers(2, size=rows)
    return pd.DataFrame(
        {
            "amount": (rng.uniform(20, 60, rows) + 400 * tier).round(2),
            "visits": rng.normal(10 + 30 * tier, 2),
            "height_cm": height.round(1),
            "weight_kg": (height - 100 + rng.normal(0, 1.5, rows)).round(1),
            "age": rng.uniform(18, 80, rows).round(),
        }
    )


def test_a_reason_has_the_value_and_the_range_of_rows_like_it():
    frame = people()
    frame.loc[7, ["amount", "visits"]] = 9999.99, 10

    reason = find(frame).reasons()[0]

    [facts] = reason.facts
    assert reason.rows == (7,)
    assert reason.text.startswith("amount 9,999.99, where rows like it have ")
    assert 20 <= facts["usual_low"] < 30 < 50 < facts["usual_high"] <= 60


@pytest.mark.parametrize("seed", range(4))
def test_the_planted_columns_are_named_and_no_others(seed):
    frame, rng = people(seed), np.random.default_rng(seed)
    planted = {row: {*rng.choice(frame.columns, 1 + row % 2, replace=False)} for row in range(6)}
    for row, columns in planted.items():
        for column in columns:
            frame.loc[row, column] += rng.choice([-1, 1]) * (9 + row) * frame[column][9:].std()

    reasons = find(frame).reasons(6)

    assert {each.rows[0]: {*each.columns} for each in reasons} == planted


def test_a_pair_that_is_odd_only_together_is_named_as_one():
    frame = people()[["height_cm", "weight_kg"]]
    frame.loc[3] = 155, 88

    reason = find(frame).reasons()[0]

    assert reason.rows == (3,)
    assert ("near 155 cm" in reason.text) != ("near 88 kg" in reason.text)
    assert "155 cm" in reason.text
    assert "88 kg" in reason.text


@pytest.mark.parametrize("columns", [["age"], ["age", "visits"]])
@pytest.mark.parametrize(("size", "spread"), [(5, 0), (40, 3), (150, 3)])
def test_a_burst_is_one_group_beside_a_lone_row(columns, size, spread):
    frame = people()
    frame.loc[: size - 1, columns] = np.random.default_rng(0).normal(
        250, spread, (size, len(columns))
    )
    frame.loc[999, "height_cm"] = 17

    found = {frozenset(each.rows): each for each in find(frame).reasons(3)}

    burst = found[frozenset(range(size))]
    assert burst.text.startswith(f"{size} rows together: ")
    assert sorted(burst.columns) == columns
    assert found[frozenset([999])].columns == ("height_cm",)


def test_the_rows_of_a_plain_tail_are_no_burst():
    reasons = find(np.random.default_rng(0).normal(size=(5000, 3))).reasons(20)

    assert [len(each.rows) for each in reasons] == [1] * 20


def test_places_are_explained_by_their_distance():
    rng = np.random.default_rng(0)
    places = np.r_[rng.normal([48, 11], 0.001, (6, 2)), rng.normal([52.5, 13.4], 0.05, (900, 2))]

    reason = find(pd.DataFrame(places, columns=["lat", "lon"])).reasons()[0]

    assert sorted(reason.rows) == list(range(6))
    assert 500e3 < reason.facts[0]["distance"] < 540e3
    assert " km, where " in reason.text


def test_rows_count_in_the_table_and_names_stay_on_one_line():
    frame = pd.DataFrame({"a\n\x1b[2J<b>": [None, 1, 2, 3, 2, 1, 0, 800]})

    reasons = find(frame).reasons(1)

    assert repr(reasons).split("\n")[1].split()[0] == "7"
    assert reasons[0].text.startswith("a [2J<b> 800, where most rows have 0 to 3")
    assert "<b>" not in reasons._repr_html_()
    assert json.loads(json.dumps(reasons.to_json()))[0]["rows"] == reasons.to_frame().rows[0] == [7]


def test_a_category_is_named_where_it_forms_the_distance():
    frame = people(rows=900)[["amount", "visits"]]
    frame["plan"] = np.where(frame.visits > 25, "gold", "basic")
    frame.loc[5] = 40, 10, "gold"

    reason = find(frame, columns=list(frame)).reasons()[0]

    assert reason.rows == (5,)
    assert reason.text.startswith("plan gold, where rows ")
    assert reason.facts == ({"column": "plan", "values": ["gold"], "usual_values": ["basic"]},)


def test_among_hundreds_of_columns_only_a_wild_one_is_named():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 400))
    points[0, 17], points[1:9] = 200, rng.normal(rng.normal(0, 2, 400), 0.3, (8, 400))
    points[9] *= 1.5
    points[9, 0] = np.nan

    found = {min(each.rows): each for each in find(points).reasons(3)}

    assert found[0].columns == ("x17",)
    assert (len(found[1].rows), found[1].columns) == (8, ())
    assert found[9].facts[0]["distance"] > found[9].facts[0]["usual"]
