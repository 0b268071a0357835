import csv
import gzip
import io
from datetime import date

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from valleys.files import reading
from valleys.files.read import read_table
from valleys.files.reading import Reading
from valleys.tables.points import NoPoints, find_points

NAMES = ["Müller Park", "Café Lane", "Hill, Upper", "São Paulo", "Elm Square", "Große Straße"]
PLACES = np.array(
    [[52.5201, 13.4051], [48.1374, 11.5755], [50.9375, 6.9603],
     [-23.5505, -46.6333], [40.7128, -74.0061], [41.9028, 12.4964]]
)  # fmt: skip
HEADER = ["id", "name", "lat", "lon"]
ROWS = [[at + 1, NAMES[at], *PLACES[at].tolist()] for at in range(6)]


def delimited(rows, separator=",", decimal=".", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **dialect}).writerows(
        [repr(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


CLEAN = delimited([HEADER, *ROWS])
PAIRS = PLACES.tolist()


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("read") / "table"

    def load(contents, **options):
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_table(path, Reading(**options))

    return load


def row(table, at, columns):
    return tuple(table.text(column, [at])[0] for column in columns)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


NAMED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "german excel": delimited([HEADER, *ROWS], ";", ",", lineterminator="\r\n").encode("cp1252"),
    "quoted decimal commas": delimited([HEADER, *ROWS], ",", ","),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Survey 2024,,,\nMade,2024\n,,,\n" + CLEAN,
    "comments": "# one, two, three, four\n" + CLEAN + "# the end\n",
    "separator hint": "sep=;\n" + delimited([HEADER, *ROWS], ";"),
    "empty rows": CLEAN.replace("\n3,", "\n\n,,,\n   \n3,") + ",,,\n",
    "spaces in names": CLEAN.replace("id,name,lat,lon", "ID , Name , LATITUDE , Longitude "),
    "margins": delimited([["", *row, ""] for row in [HEADER, *ROWS]]),
    "spaces": delimited([HEADER, *ROWS], " "),
    "arff": "% A note\n@RELATION r\n@attribute id numeric\n@attribute name string\n"
    "@attribute 'lat' real\n@attribute lon real\n\n@DATA\n% Another\n"
    + "".join(f"{at}, '{name}', {lat}, {lon}\n" for at, name, lat, lon in ROWS),
    "workbook": workbook(data=[HEADER, *ROWS]),
    "workbook with a cover and a title": workbook(
        cover=[["Made in", 2024]], data=[["Survey"], [], HEADER, *ROWS[:2], [], *ROWS[2:]]
    ),
}


@pytest.mark.parametrize("variant", NAMED)
def test_a_table_saved_another_way_gives_the_clean_result(load, variant):
    table = load(NAMED[variant])
    points = find_points(table)

    assert_array_equal(points.values, PLACES)
    assert points.metric == "earth"
    assert table.text(table.find("name"), points.kept.nonzero()[0]) == NAMES
    assert len(table.names) == 4


BARE = {
    "with ids and names": delimited(ROWS),
    "numbers alone": delimited(PAIRS),
    "title": "Survey\n" + delimited(PAIRS),
    "decimal commas": delimited(PAIRS, ";", ","),
    "decimal commas and spaces": delimited(PAIRS, " ", ","),
    "aligned": "".join(f"{lat:12} {lon:12}\n" for lat, lon in PAIRS),
    "elki": "## Size: 6\n# a b c d\n" + "".join(f"{a} {b} Head\n#more\n" for a, b in PAIRS),
    "numbered by pandas": delimited([["", 0, 1], *([at, *row] for at, row in enumerate(PAIRS))]),
    "named by years": delimited([[2019, 2020], *PAIRS]),
    "row names by R": '"a" "b"\n'
    + delimited([[at + 1, *row] for at, row in enumerate(PAIRS)], " "),
    "notes as wide as the table": "Source,City\n\nx,y\n" + delimited(PAIRS),
    "gps track": "Track\nWGS 84\n0,2,255,My Track,0,0,2,84\n0\n" + delimited(PAIRS),
    "a count among the titles": "Track\n1,1,0,0\n6\n" + delimited(PAIRS),
    "zeek": "#separator \\x09\n#path\tconn\n#fields\tuid\ta\tb\n#types\tstring\tcount\tcount\n"
    + delimited([["a b", *row] for row in PAIRS], "\t")
    + "#close\t2024\n",
    "named by numpy": "# lat lon\n" + delimited(PAIRS, " "),
}


@pytest.mark.parametrize("variant", BARE)
def test_the_first_row_is_a_point_unless_it_is_a_header(load, variant):
    assert_array_equal(find_points(load(BARE[variant])).values, PLACES)


def test_a_first_row_of_whole_numbers_is_a_point(load):
    assert len(load("0,1,2\n5,3,9\n4,4,1\n")) == 3
    assert len(load("0,1,2\n5,3,9\n4,4,1\n", header=True)) == 2


@pytest.mark.parametrize("width", [2, 3, 5])
def test_a_header_of_pandas_is_told_from_whole_numbers_by_its_odds(load, width):
    rng = np.random.default_rng(0)
    counts, ratings = rng.integers(100, size=(60, width)), rng.integers(2, size=(60, 2))
    grid = np.arange(60)[:, None] + np.arange(width)

    assert_array_equal(find_points(load(delimited([range(width), *counts]))).values, counts)
    assert len(load(delimited([range(2), *ratings]))) == 61
    assert len(load(delimited(grid))) == 60


def test_a_short_first_row_with_no_header_is_kept(load):
    assert len(load("1.5,2.5\n" + "3.5,4.5,5.5\n" * 9)) == 10


@pytest.mark.parametrize("corner", [[""], ["id"], []])
def test_a_matrix_may_have_numbers_for_names(load, corner):
    names, matrix = [70, 12, 31, 5], 9 * (1 - np.eye(4, dtype=int))
    rows = [[*corner, *names], *np.c_[names, matrix]]

    assert_array_equal(
        find_points(load(delimited(rows, "\t")), metric="precomputed").values, matrix
    )


def test_many_columns_that_pandas_numbered_have_a_header(load):
    assert len(load(delimited([range(12), [3] * 12, [0] * 12]))) == 2


@pytest.mark.parametrize("top", ["depth\n", "Tiefe (m)\n", "0,05\n"])
def test_one_column_with_decimal_commas_is_not_split(load, top):
    assert load(f"{top}1,5\n2,25\n").numbers([0])[-2:].tolist() == [[1.5], [2.25]]


def test_a_space_may_come_before_a_quote(load):
    table = load('id, name, x\n1, "Hill, Upper", 0.5\n2, "Hill, Lower", 1.5\n')
    assert (table.names, table.text(1)[0]) == (["id", "name", "x"], "Hill, Upper")


@pytest.mark.parametrize(
    ("name", "text", "separator"),
    [
        ("name", "Stop 12345", ","),
        ("street name", "1000 Main St", ","),
        ("tags", "7|12345|67890|3", ","),
        ("address", "Main St, 12345, 67890, DE", ";"),
    ],
)
def test_long_numbers_within_text_do_not_decide_the_separator(load, name, text, separator):
    table = load(
        delimited([["Made in 2024"], [name, "x"], [text, 3], [text, 5], [text, 4]], separator)
    )
    assert (table.names, row(table, 0, [0, 1])) == ([name, "x"], (text, "3"))


def test_a_unit_after_a_number_is_no_column(load):
    assert row(load("mass,length\n3 kg,5 cm\n4 kg,6 cm\n"), 0, [0, 1]) == ("3 kg", "5 cm")


def test_a_line_within_a_cell_is_no_comment(load):
    assert load('"a\n# b";1,5;2,5\nc;3,5;4,5\n').text(0) == ["a\n# b", "c"]


def test_tabs_without_quoting_keep_their_quotes(load):
    assert load('name\tx\n"Big" Joe\t1\n"open\t2\nc\t3\n').text(0) == ['"Big" Joe', '"open', "c"]


def test_rows_that_sniffers_would_lose_or_round_are_kept(load):
    table = load("id,x\n" + "a,1\n" * 60_000 + "#4,1.5\n")

    assert row(table, 60_000, [0, 1]) == ("#4", "1.5")
    assert table.numbers([1])[-1] == 1.5


def test_nordic_names_in_windows_text(load):
    names = ["Hillerød", "Køge", "Næstved", "Hørsholm", "Rødovre", "Helsingør"]
    text = delimited([HEADER, *([1, name, 55.5, 12.5] for name in names)], ";")
    table = load(text.encode("cp1252"))

    assert table.text(1) == names
    assert "If 'Hillerød' looks wrong" in table.origin.notes[0]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["München", "São Paulo", "A Coruña", "Tromsø", "Genève", "Leeds"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Wrocław", "Białystok", "Poznań"]),
        ("cp1251", ["Москва", "Казань", "Пермь", "Воронеж", "Тюмень", "Иркутск"]),
    ],
)
def test_a_few_names_settle_the_windows_code_page(load, encoding, names):
    text = delimited([HEADER, *([1, name, 55.5, 12.5] for name in names)], ";")
    assert load(text.encode(encoding)).text(1) == names


def test_an_accent_far_down_is_read(load):
    table = load("name,x\n" + "a,1\n" * 60_000 + "Müller,2\n")
    assert row(table, 60_000, [0]) == ("Müller",)


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (['"1,234.5"', '"2,000"'], ",", [1234.5, 2000]),
        (["1.234,5", "2.000"], ";", [1234.5, 2000]),
        (["1\u00a0234,5", "\u22122"], ";", [1234.5, -2]),
        (["1,234", "2,000"], ";", [1.234, 2]),
        (["52.520", "13.405"], "|", [52.52, 13.405]),
        (["(1.5)", "2.5-"], ",", [-1.5, -2.5]),
        (["$1'234.50", "1e-3"], ",", [1234.5, 0.001]),
    ],
)
def test_numbers_as_people_write_them(load, cells, separator, numbers):
    table = load("".join(f"a{separator}{cell}\n" for cell in ["x", *cells]))
    assert table.numbers([1]).ravel().tolist() == numbers


def test_a_comma_that_could_mean_either_is_asked_about(load):
    text = 'name,x\na,"1,234"\nb,"5,678"\n'
    with pytest.raises(ValueError, match=r"'1,234'.*decimal="):
        find_points(load(text))
    assert load(text, decimal=".").numbers([1])[0] == 1234
    assert load(text, decimal=",").numbers([1])[0] == 1.234


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "empty"),
        ("\n \n", "no rows"),
        ("lat,lon\n", "no rows"),
        ("Kind,Delta 15 N,Delta 13 C\n", "no rows"),
        (",0,1,2\n", "no rows"),
        ("FCS3.1         256    1234", r"\(FCS\), which is not read"),
        ("Title\n" + CLEAN + "7,a,1,2,x\n", "Line 9 has more cells"),
        (CLEAN + '7,"a,1,2\n8,b,1,2\n', "quote that opens in line 8 is never closed"),
        (bytes(range(256)) * 4, "not a table"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
        (NAMED["workbook"][:300], "workbook"),
        (b"PAR1 and no more", "Parquet"),
        ("My survey\n1,5\n2,25\n", "'1,5' may be two cells or one number"),
        ('[{"x": 1.5, "y": 2}]', "JSON, which is not read"),
        (b"\x93NUMPY\x01\x00", "array"),
        ("@relation r\n@attribute x real\n@data\n{0 1}\n", "Sparse"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "file",
)
def test_a_file_that_cannot_be_read_says_why(load, contents, message):
    with pytest.raises(ValueError, match=message):
        load(contents)


def test_text_past_the_limit_is_refused_also_when_packed(load, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_BYTES", 1000)
    for contents in (CLEAN * 10, gzip.compress(CLEAN.encode() * 10)):
        with pytest.raises(ValueError, match="limit"):
            load(contents)


def test_a_workbook_keeps_its_types_and_digits(load):
    rows = [["code", "day", "x"], ["007", date(2024, 5, 1), 1.234567890123e-8], ["8", None, "?"]]
    table = load(workbook(first=[["a"], [1], [2]], second=rows), sheet="second")

    assert row(table, 0, [0, 1]) == ("007", "2024-05-01")
    assert table.types[:2] == ["text", "date"]
    assert table.numbers([2])[0] == 1.234567890123e-8


def test_categories_in_arff_are_no_coordinates(load):
    table = load("@relation r\n@attribute x real\n@attribute k {1,2}\n@data\n.5,1\n.7,2\n?,1\n")
    assert find_points(table).indices == (0,)


def test_a_column_of_vectors_is_a_matrix(tmp_path):
    vectors = pa.array([[1, 2], None, [3, 400]], pa.list_(pa.float32()))
    pq.write_table(pa.table({"n": [5, 1, 9], "embedding": vectors}), tmp_path / "a[1].parquet")
    pq.write_table(pa.table({"other": [1]}), tmp_path / "a1.parquet")

    points = find_points(read_table(tmp_path / "a[1].parquet"))

    assert points.values.tolist() == [[1, 2], [3, 400]]
    assert points.values.dtype == np.float32
    assert points.kept.tolist() == [True, False, True]


def test_numbers_that_cannot_fit_in_memory_are_not_read(tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": [1.5, 2.5]}), tmp_path / "x.parquet")
    table = read_table(tmp_path / "x.parquet")
    monkeypatch.setattr(type(table), "__len__", lambda _: 10**13)
    with pytest.raises(MemoryError, match="rows of 1 numbers needs about"):
        find_points(table)


def test_vectors_of_unequal_length_are_refused(tmp_path):
    pq.write_table(pa.table({"v": [[1.0], [1.0, 2.0]]}), tmp_path / "v.parquet")
    with pytest.raises(ValueError, match="one length"):
        find_points(read_table(tmp_path / "v.parquet"))


def test_a_folder_of_parquet_is_read_in_the_order_of_its_parts(tmp_path):
    for part in (10, 2, 1):
        pq.write_table(pa.table({"x": [part + 0.5]}), tmp_path / f"part.{part}.parquet")
    assert read_table(tmp_path).numbers([0]).ravel().tolist() == [1.5, 2.5, 10.5]


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "f2", "u1", "?"])
def test_npy_of_any_numeric_type(tmp_path, dtype):
    array = np.array([[0, 1], [1, 1], [1, 0]], dtype)
    np.save(tmp_path / "a.npy", array)
    table = read_table(tmp_path / "a.npy")

    assert_array_equal(find_points(table).values, array)
    assert list(map(float, row(table, 2, [0, 1]))) == [1, 0]


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="array of numbers"):
        read_table(tmp_path / "a.npy")


numbers = st.floats(-1e6, 1e6).filter(lambda number: round(number, 3) != number)
labels = st.text("ab ,;|\"'\t\n=#é", max_size=8).map("n{}".format)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.tuples(labels, numbers, numbers), min_size=2, max_size=8),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    top=st.sampled_from([[], [["name", "x", "y"]], [["A title"], [], ["name", "x", "y"]]]),
)
def test_any_dialect_gives_back_the_cells(load, rows, separator, decimal, line_end, encoding, top):
    text = delimited([*top, *rows], separator, decimal, lineterminator=line_end)
    table = load(text.encode(encoding))

    assert table.text(0) == [row[0] for row in rows]
    assert table.numbers([1, 2]).tolist() == [list(row[1:]) for row in rows]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.one_of(
        st.text('01.,;-e"\t\n\r #ax\0', max_size=40).map(str.encode),
        st.builds(
            lambda whole, at, damage: whole[: at % len(whole)] + damage + whole[at % len(whole) :],
            st.sampled_from([CLEAN.encode(), NAMED["arff"].encode(), NAMED["gzip"]]),
            st.integers(0, 500),
            st.binary(max_size=4),
        ),
    )
)
def test_any_bytes_give_points_or_a_short_error(load, contents):
    try:
        table = load(contents)
        points = find_points(table)
    except ValueError as error:
        assert type(error) in (ValueError, NoPoints)
        assert "\n" not in str(error)
    else:
        assert len(points.kept) == len(table)
        assert np.isfinite(points.values).all()
