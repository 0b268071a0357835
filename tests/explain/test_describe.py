import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import valleys
from valleys.explain.describe import describe

LABELS = np.repeat([0, 1, 2, -1], [100, 100, 100, 20])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def by_label(*values):
    return np.array(values, object if isinstance(values[0], str) else None)[LABELS]


def only(column, cells, label=0):
    [trait] = describe({column: cells}, LABELS)[label].traits
    return trait


def test_numbers_are_told_in_their_own_units(rng):
    flipper = by_label(217, 190, 196, 201) + rng.normal(0, 3, len(LABELS))

    trait = only("flipper (mm)", flipper)

    assert trait.text == "flipper 217 mm against 201"
    assert trait.facts["value"] == pytest.approx(flipper[:100].mean())
    assert trait.facts["against"] == pytest.approx(flipper.mean())


def test_a_skewed_column_is_told_by_its_median(rng):
    income = by_label(1e3, 1e4, 1e5, 1e4) * rng.lognormal(0, 0.5, len(LABELS))

    trait = only("income", income)

    assert trait.text.startswith("median income") and trait.short == "low income"
    assert trait.facts["value"] == pytest.approx(np.median(income[:100]))


def test_a_cluster_between_others_is_told_by_its_band(rng):
    assert only("x", by_label(0, 10, 20, 10) + rng.uniform(0, 2, 320), 1).text == "x 10.1 to 11.9"


def test_large_offsets_keep_the_digits_that_differ(rng):
    east = 5e6 + by_label(0, 10, 20, 10) + rng.uniform(0, 1, 320)

    assert only("east", east).text == "east 5,000,000.5 against 5,000,010.5"


def test_categories_are_told_whatever_their_case(rng):
    island = rng.choice(["Dream", "Torgersen", "Biscoe"], 320).astype(object)
    island[:100] = ["Biscoe", "biscoe ", "BISCOE", "Biscoe"] * 25

    assert only("island", island).text == "island: all Biscoe"
    island[99] = None
    assert only("island", island).text == "island: 99% Biscoe"


def test_empty_cells_are_left_out_of_means_and_told_where_they_gather(rng):
    depth = by_label(0, 0, 50, 0) + rng.random(320)
    depth[:95] = depth[200:210] = np.nan

    found = describe({"depth": depth}, LABELS)

    assert found[0].line == "depth: 95% empty"
    assert found[2].traits[0].facts["low"] > 50
    json.dumps(found.to_json(), allow_nan=False)


def test_texts_are_told_by_their_own_words(rng):
    topics = ["Why has my CARD not arrived? Cards arrive", "What is the exchange rate", "a", "b"]
    fillers = [f"bank {''.join(rng.choice(list('abcdef'), 6))}" for _ in LABELS]

    found = describe(list(by_label(*topics) + " " + np.array(fillers, object)), LABELS)

    assert found.lines[:3] == ["card, arrived", "exchange rate", "no column sets it apart"]


def test_places_are_told_together_also_across_the_date_line(rng):
    longitude = (by_label(180, 10, 20, 0) + rng.uniform(-0.01, 0.01, 320) + 180) % 360 - 180
    frame = {"lon": longitude, "lat": by_label(-17.0, 40, 50, 0)}

    [trait] = describe(frame, LABELS)[0].traits

    assert trait.kind == "place" and trait.facts["latitude"] == -17
    sky = describe({"ra": longitude % 360, "dec": frame["lat"]}, LABELS)
    assert sky[1].line.startswith("mostly within 0.00") and "° of RA 10.00" in sky[1].line
    assert abs(trait.facts["longitude"]) > 179.99 and 800 < trait.facts["radius"] < 1100


def test_times_are_told_by_stretch_and_by_local_hour(rng):
    days = np.where(LABELS == 0, rng.integers(0, 10, 320), rng.integers(0, 300, 320))
    hours = np.where(LABELS == 1, 3, rng.integers(0, 24, 320))
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(24 * days + hours, "h")

    found = describe(pd.DataFrame({"at": times.tz_localize("Asia/Tokyo")}), LABELS)

    assert found.lines[:2] == ["at 2024-01-01 to 2024-01-10", "at: all 00:00 to 06:00"]


def test_chance_ids_and_the_labels_themselves_are_no_traits(rng):
    labels = np.arange(3000) // 30
    frame = {f"n{at}": rng.normal(size=3000) for at in range(10)}
    frame |= {"id": np.arange(3000), "cluster": labels, "kind": rng.choice(list("abcde"), 3000)}
    words = ["".join(rng.choice(list("abcdef"), 5)) for _ in range(300)]
    frame["note"] = [" ".join(rng.choice(words, 8)) for _ in labels]

    assert sum(bool(each.traits) for each in describe(frame, labels)) <= 3


def test_a_weight_counts_as_copies(rng):
    frame = pd.DataFrame({"x": LABELS + rng.normal(size=320), "kind": by_label(*"abcd")})
    frame.loc[::3, "kind"] = "e"
    weights = rng.integers(0, 4, 320)

    copies = describe(frame.loc[frame.index.repeat(weights)], LABELS.repeat(weights))

    assert describe(frame, LABELS, weights).lines == copies.lines


def test_figures_stay_exact_where_traits_are_ranked_on_a_sample(rng):
    labels = np.repeat([0, 1, 2], [60_000, 59_900, 100])
    x, kind = rng.normal(size=len(labels)) + 2 * labels, np.array(["aaa", "bbb", "ccc"])[labels]
    kind[7] = "bbb"

    found = describe({"x": x, "kind": kind}, labels)

    assert "kind: 99% aaa" in found[0].line and "kind: all ccc" in found[2].line
    assert found[0].traits[1].facts["value"] == pytest.approx(x[:60_000].mean())


def test_any_frame_gives_the_same_lines(rng):
    X = by_label(0, 20, 40, 60)[:, None] + rng.normal(size=(320, 2))
    clusters, columns = (
        valleys.extract.threshold(valleys.optics(X), 3),
        {"x0": X[:, 0], "x1": X[:, 1]},
    )

    found = clusters.describe()

    for frame in X, X.tolist(), columns, pd.DataFrame(columns), pl.DataFrame(columns):
        assert clusters.describe(frame) == found
    assert [each.typical[0] for each in found] == clusters.summary()["representative"].tolist()
    assert pickle.loads(pickle.dumps(found)) == found
    assert found.to_frame()["line"].tolist() == found.lines


def test_typical_rows_are_named_where_a_column_has_names():
    clusters = valleys.extract.threshold(valleys.optics([[0], [1], [2], [10], [11], [12]], 3), 3)

    found = clusters.describe({"town": ["Ayr", "Bath", "Cork", "Derry", "Ely", "Frome"]})

    assert found[1].line.endswith("such as Ely, Derry, Frome")


def test_an_embedding_in_numbered_columns_gives_way_to_its_texts(rng):
    vectors = pd.DataFrame(rng.normal(size=(4, 64))[LABELS] + rng.normal(0, 0.1, (320, 64)))
    texts = by_label("lost card", "late parcel", "wrong fee", "hello") + [
        f" {at}" for at in range(320)
    ]

    assert describe(vectors.assign(text=texts), LABELS)[1].line.startswith("late parcel")
    assert "against" in describe(vectors, LABELS)[1].line


def test_chinese_texts_are_told_by_their_words(rng):
    topics = [
        ["我的信用卡丢了", "信用卡被盗刷", "如何补办信用卡"],
        ["快递一直没送到", "查不到快递", "这家快递太慢了"],
        ["我想办退款", "退款什么时候到账", "拒绝退款没道理"],
        ["你好"],
    ]
    texts = [f"{rng.choice(topics[label])}。编号{row}" for row, label in enumerate(LABELS)]

    found = describe(texts, LABELS)

    assert [name.split(", ")[0] for name in found.names] == ["信用卡", "快递", "退款"]
    assert not any("such as" in line for line in found.lines)


def test_a_region_is_named_by_its_largest_town(rng):
    towns = [f"Town {row}" for row in range(320)]
    people = rng.integers(500, 9000, 320)
    people[[17, 150, 299]] = 2_000_000
    frame = {"town": towns, "state": by_label("CA", "CA", "IL", "TX"), "population": people}
    frame |= {"lat": by_label(34, 38, 42, 30) + rng.random(320), "lon": rng.random(320) - 100}

    found = describe(frame, LABELS)

    assert found.names == ["Town 17", "Town 150", "Town 299"]
    assert "such as Town 17, " in found[0].line


@pytest.mark.parametrize("kind", ["words", "numbers", "nothing more"])
def test_no_two_clusters_share_a_name(rng, kind):
    labels = np.repeat(np.arange(12), 40)
    own = np.where(rng.random(480) < 0.3, np.array(["auto", "cheque", *[""] * 10])[labels], "")
    frame, endings = {
        "words": (
            np.where(labels < 2, "the balance, by a card or cash, " + own, "my pin is locked")
            + np.char.mod(" no %d", range(480)),
            ["auto", "cheque"],
        ),
        "numbers": ({"wing_mm": 60.0 + 5 * labels}, ["wing near 60 mm", "wing near 65 mm"]),
        "nothing more": ({"nest": np.where(labels < 2, "cliff", "hedge")}, ["0", "1"]),
    }[kind]

    names = describe(frame, labels).names

    assert len({*names}) == 12 and max(map(len, names)) <= 40
    assert all(map(str.endswith, names, endings))


def test_typical_rows_are_no_copies_of_each_other():
    values = np.repeat([0, 1, 3, 6, 50, 51, 53, 56], [4, 2, 1, 1] * 2).reshape(-1, 1)
    clusters = valleys.extract.threshold(valleys.optics(values, 4), 10)

    for each in clusters.describe():
        assert len({*values[[*each.typical], 0]}) == 3


def test_a_users_text_stays_text_on_one_line():
    found = describe(
        {"<b>\x1b[2J": by_label("<script>\nalert(1)\u202e", "b" * 999, "c", "d")}, LABELS
    )

    assert found[0].line == "<b> [2J: all <script> alert(1)"
    assert "<script>" not in found._repr_html_() and "<b>" not in found._repr_html_()
    assert len(found[1].name) <= 40 and len(repr(found).splitlines()) == 4


def test_one_cluster_no_cluster_and_a_wrong_length():
    ordering = valleys.optics(np.arange(9.0).reshape(-1, 1), 3)
    one, none = (valleys.extract.threshold(ordering, eps) for eps in (9, 0.1))

    assert one.describe().lines == ["all rows, so there are none to compare with"]
    assert none.describe().to_json() == [] and "label" in repr(none.describe())
    with pytest.raises(ValueError, match="has 2 rows, but 9 were clustered"):
        one.describe({"x": [1, 2]})


def test_flags_and_codes_are_categories_and_counts_stay_numbers():
    labels = np.repeat([0, 1], [40, 60])
    frame = {"survived": 1.0 - labels, "deck": np.where(labels, np.tile([1, 7], 50), 3)}

    first, second = describe(frame | {"price": 2 + 3 * labels}, labels)

    assert sorted(first.line.split("; ")) == [
        "deck is 3 in all",
        "median price 2 against 5.0",
        "survived is 1 in all",
    ]
    assert "deck is 1 or 7 in all" in second.line
