"""Tables as people have them: what is used, what is left out, and what is asked about."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from valleys.tables.points import find_points

ROWS = 200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shoppers(rng):
    spend = rng.normal(np.repeat([20, 60], ROWS // 2), 3).round(2)
    return pd.DataFrame({"spend": spend, "income": rng.normal(300, 25, ROWS).round(1)})


@pytest.fixture
def choose(table_of):
    def choose(frame, **options):
        table = table_of(frame if isinstance(frame, str) else frame.to_csv(index=False))
        points = find_points(table, **options)
        selection = points.selection
        assert sorted([*selection.columns, *selection.left_out]) == sorted(table.names)
        return points.scaling.undo(points.values), selection

    return choose


@pytest.mark.parametrize(
    "form",
    ["₹{}", "R$ {}", "CHF {}", "A${}", "{} zł", "{} EUR", "Rs. {}", "{}\u00a0kr", "₩{}", "{} %"],
)
def test_money_is_read(choose, shoppers, form):
    values, _ = choose(shoppers.assign(spend=shoppers["spend"].map(form.format)))
    assert_allclose(values, shoppers)


def test_lakhs_and_debts_are_read(choose):
    values, _ = choose('a\n"20,50,000"\n"1,02,03,000.50"\n-₹5\n₹-6\n"(₹1,200)"\n')
    assert values.ravel().tolist() == [2_050_000, 10_203_000.5, -5, -6, -1200]


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("postal", lambda rng: rng.integers(10_000, 99_999, ROWS), "postcodes"),
        ("PIN code", lambda rng: rng.integers(110_001, 855_117, ROWS), "postcodes"),
        ("district", lambda rng: rng.choice([10115, 20095, 50667, 60311], ROWS), "codes"),
        ("Year joined", lambda rng: rng.integers(1990, 2024, ROWS), "years"),
        ("built", lambda rng: rng.integers(1900, 2024, ROWS), "years"),
        ("mobile", lambda rng: rng.integers(6e8, 7e8, ROWS), "phone numbers"),
        ("contact", lambda rng: rng.integers(2e9, 2e10, ROWS), "dates or codes"),
        ("ticket", lambda rng: rng.integers(1e7, 1e8, ROWS), "dates or codes"),
        ("fee", lambda rng: rng.choice(["$5.10", "€7.20"], ROWS), "several currencies"),
        ("fee", lambda rng: [f"{at}.5 XYZ" for at in range(ROWS)], "numbers with letters"),
        ("note", lambda rng: [f"call {at} back" for at in range(ROWS)], "text"),
        ("tags", lambda rng: [str([*range(at % 5 + 3)]) for at in range(ROWS)], "categories"),
        ("seen", lambda rng: pd.date_range("2024", periods=ROWS), "dates"),
        ("joined", lambda rng: rng.integers(45_000, 46_000, ROWS), "dates"),
        ("spare", lambda rng: [None] * ROWS, "empty"),
        ("price", lambda rng: rng.integers(1e7, 1e8, ROWS), None),
        ("Kaufsumme", lambda rng: rng.normal(5e7, 5e6, ROWS).astype(int), None),
        ("plan", lambda rng: rng.choice([19_990, 24_990, 49_990], ROWS), None),
        ("visits per year", lambda rng: rng.integers(50, size=ROWS), None),
        ("phone minutes", lambda rng: rng.integers(900, size=ROWS), None),
    ],
)
def test_each_column_is_used_or_named_with_its_reason(choose, shoppers, rng, name, make, reason):
    _, selection = choose(shoppers.assign(**{name: make(rng)}))

    assert selection.left_out == ({name: reason} if reason else {})
    assert selection.notes == ((f"Left out {name} ({reason}).",) if reason else ())


@pytest.mark.parametrize(
    "names",
    [
        ["x", "y"], ["X", "Y", "Z"], ["xcoord", "ycoord"], ["POINT_X", "POINT_Y"],
        ["Easting (m)", "Northing (m)"], ["X Coordinate", "Y Coordinate"], ["utm_e", "utm_n"],
        ["pos.x", "pos.y", "pos.z"], ["xu", "yu", "zu"], ["x_um", "y_um"],
    ],
)  # fmt: skip
def test_coordinates_by_name_are_used_alone_and_as_they_are(choose, shoppers, rng, names):
    places = rng.normal(431_000, [900, 30, 2][: len(names)], (ROWS, len(names))).round(2)
    frame = shoppers.assign(vx=1.5, vy=2.5, **dict(zip(names[::-1], places.T[::-1], strict=True)))

    values, selection = choose(frame)

    assert (selection.columns, selection.scaling.name) == (tuple(names), "none")
    assert_array_equal(values, places)


@pytest.mark.parametrize(
    "spell",
    [
        str, repr, lambda vector: json.dumps(vector.tolist()), lambda vector: str(list(vector)),
        lambda vector: str(tuple(vector.tolist())), lambda vector: " ".join(map(str, vector)),
        lambda vector: "{" + ",".join(map(str, vector)) + "}",
    ],
)  # fmt: skip
@pytest.mark.parametrize("separator", ",\t;")
def test_vectors_however_printed_are_used_alone(choose, rng, spell, separator):
    vectors = rng.normal(size=(30, 24)).astype(np.float32)
    frame = pd.DataFrame({"my text": "a note", "n tokens": rng.integers(5, 300, 30)})
    frame["embedding"] = [None, *map(spell, vectors[1:])]

    values, _ = choose(frame.to_csv(index=False, sep=separator))

    assert_allclose(values, vectors[1:], atol=1e-6)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (str(np.linspace(0, 1, 2000)), "cut short"),
        ("LINESTRING (1 2, 3 4)", "'where'"),
        ("(52.5201, 13.4051)", "two coordinates"),
        ("52.5201° N, 13.4051° E", "two coordinates"),
        ("[52.5, 13.4]", "seems to hold positions"),
    ],
)
def test_positions_that_cannot_be_read_stop_the_run(choose, shoppers, cell, message):
    with pytest.raises(ValueError, match=message):
        choose(shoppers.assign(where=cell))


def test_x_and_y_are_places_only_when_the_user_says_so(choose, rng):
    frame = pd.DataFrame(rng.normal([13.4, 52.5, 40], [0.01, 0.01, 5], (ROWS, 3)), columns=[*"XYz"])

    _, selection = choose(frame)
    assert (selection.columns, selection.metric) == (("X", "Y"), "euclidean")
    assert "metric='earth'" in selection.notes[-1]
    for options in (
        {"metric": "earth"},
        {"distance": "metres"},
        {"columns": ["X", "Y"], "metric": "earth"},
    ):
        values, selection = choose(frame, **options)
        assert selection.metric == "earth"
        assert_array_equal(values, frame[["Y", "X"]])


def test_a_typed_distance_keeps_the_tables_units(choose, shoppers):
    shoppers["income"] *= 10
    assert choose(shoppers)[1].scaling.name == "adaptive"
    assert choose(shoppers, distance="bare")[1].scaling.name == "none"
    assert choose(shoppers, distance="bare", scale="standard")[1].scaling.name == "standard"


@pytest.mark.parametrize(("wild", "rows"), [(123_456, 1), (-5555, 60), (-9999, 60), (-99, 9)])
def test_slips_and_codes_do_not_flatten_their_column(choose, shoppers, wild, rows):
    shoppers["income"] *= 10
    expected = shoppers[rows:].std(ddof=0)
    shoppers.loc[: rows - 1, "spend"] = wild

    scaling = (selection := choose(shoppers)[1]).scaling

    assert_allclose(np.multiply(scaling.divisors, scaling.stretches), expected, rtol=0.1)
    assert selection.kept.sum() == ROWS - rows * (wild in (-9999, -99))


def test_a_column_that_is_mostly_zero_keeps_its_other_values(choose, shoppers):
    shoppers.loc[20:, "income"] = 0
    divisors = choose(shoppers * [1, 10])[1].scaling.divisors
    assert divisors[1] > 10 * shoppers["income"][:20].std() / 2


@pytest.mark.parametrize("separator", ";\t")
def test_a_point_that_may_be_for_thousands_is_never_a_decimal_by_guess(choose, separator):
    text = "a;b\n1.925;706\n706;4.806\n".replace(";", separator)
    with pytest.raises(ValueError, match=r"'1\.925'.*decimal="):
        choose(text)
    assert choose(f"{text}1,5{separator}2\n", scale="none")[0][0].tolist() == [1925, 706]


def test_degrees_have_no_thousands(choose):
    assert choose("lat;lon\n52.520;13.405\n48.137;11.576\n")[0][0].tolist() == [52.52, 13.405]


def test_a_vector_over_many_columns_is_used_alone(choose, shoppers, rng):
    vectors = pd.DataFrame(rng.normal(size=(ROWS, 12))).add_prefix("emb_")
    assert choose(shoppers.join(vectors))[1].columns == tuple(vectors)
    with pytest.raises(ValueError, match="'text_embedding' seems to hold positions"):
        choose(shoppers.assign(text_embedding="zcxMPc3M7D0="))


def test_wide_digits_are_digits(choose):
    assert choose("a\n2.5\n\uff0d\uff11\uff0e\uff15\n")[0].tolist() == [[2.5], [-1.5]]


def test_x_y_and_z_beside_measurements_are_told_of_either_way(choose, rng):
    size = rng.lognormal(0, 0.2, ROWS)
    sides = {
        axis: rng.normal(side * size, 0.05) for axis, side in zip("xyz", [6, 6, 4], strict=True)
    }
    gems = pd.DataFrame({"carat": size**3, "price": rng.lognormal(8, 0.3, ROWS) * size**5, **sides})

    as_sizes, as_places = choose(gems)[1], choose(gems.assign(y=rng.permutation(gems["y"])))[1]

    assert as_sizes.columns == tuple(gems)
    assert "columns=['x', 'y', 'z']" in repr(as_sizes)
    assert as_places.columns == ("x", "y", "z")
    assert "columns=['carat', 'price', 'x', 'y', 'z']" in repr(as_places)
