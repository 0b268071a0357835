"""Other programs' files: names stay with their cells, and cells come back as they were."""

import csv
import gzip
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import valleys
from valleys.files import splitting
from valleys.files.read import read_table
from valleys.files.write import write_table
from valleys.tables.points import find_points

POINTS = np.random.default_rng(0).normal(size=(30, 3)).round(4)


def lines(separator=" ", before=""):
    rows = (separator.join(map(str, row)) for row in POINTS)
    return "".join(f"{before.format(at + 1)}{row}\n" for at, row in enumerate(rows))


def write_back(source, target):
    table = read_table(source)
    points = find_points(table)
    write_table(target, table, points, {"cluster": np.zeros(len(points.values), int)})
    return target


@pytest.mark.parametrize(
    "text",
    [
        "// X Y Z\n" + lines(),
        "//X Y Z\n" + lines(),
        "//X,Y,Z\n" + lines(","),
        "//X Y Z\n30\n" + lines(),
        "% x y z\n" + lines(),
        "# Columns: x y z\n" + lines(),
        "# x y z\n#-----\n" + lines("\t"),
        "#\tx\ty\tz\n" + lines("\t"),
        "# x, y, z\n" + lines(),
        "x (m) y (m) z (m)\n" + lines("  "),
        "ITEM: TIMESTEP\n0\nITEM: BOX BOUNDS xy xz yz\n" + "-5 5 0\n" * 3
        + "ITEM: ATOMS id type x y z\n" + lines(before="{} 1 "),
        "#! FIELDS time x y z\n#! SET min_x -pi\n#! SET max_x pi\n" + lines(before=" {}.0 "),
        '"x"\t"y"\t"z"\n' + lines("\t", '"{}"\t'),
        "x\ty\tz\n" + lines("\t", "gene{}\t"),
        '"x","y","z"\n' + lines(",", '"r{}",'),
    ],
    ids=lambda text: text[:14],
)  # fmt: skip
def test_names_stay_with_their_cells(table_of, text):
    points = find_points(table := table_of(text))

    assert [table.names[at].lstrip("/").lower()[0] for at in points.indices] == ["x", "y", "z"]
    assert_array_equal(points.values, POINTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Station Name x y\n" + lines(), "4 names, but the rows have 3"),
        ("@HEADER cols x y z\n" + lines(), "names, but the rows have 3"),
        ("x,y\n" + lines(","), "more cells"),
        ("x y z\n" + lines() + "1.5   2.5\n", "Line 32 has 2 cells"),
        ("ITEM: ATOMS x y z\n" + lines() + "ITEM: TIMESTEP\n1\n", "second frame"),
        ('x,y,note\n1.5,2,"open\n2.5,3,b\n3.5,4,"c"\n', "line 2"),
    ],
)
def test_names_and_cells_that_do_not_fit_are_refused(table_of, text, message):
    with pytest.raises(ValueError, match=message):
        table_of(text)


@pytest.mark.parametrize("names", ["400,450,620", "0,1,2", "2021,2022,2023"])
@pytest.mark.parametrize("corner", ["", "sample,"])
def test_a_header_of_numbers_is_no_point(table_of, names, corner):
    table = table_of(f"{corner}{names}\n" + lines(",", "s{}," if corner else ""))
    assert (table.names[-3:], len(table)) == (names.split(","), len(POINTS))


def test_uneven_wavelengths_are_a_header_and_a_point_near_2000_is_none(table_of):
    rng = np.random.default_rng(0)
    rows = [np.sort(rng.uniform(400, 700, 12)), *rng.uniform(0, 900, (20, 12))]
    assert len(table_of("".join(",".join(map("{:.1f}".format, row)) + "\n" for row in rows))) == 20
    rows = [[1950, 2050], *rng.integers(5000, size=(20, 2))]
    assert len(table_of("".join(f"{x},{y}\n" for x, y in rows))) == 21


@pytest.mark.parametrize(
    ("contents", "name"),
    [
        (b'<?xml version="1.0"?>\n<rows><row>1.5,2.5</row></rows>', "XML"),
        ("<rows>\n<row>1.5,2.5</row></rows>".encode("utf-16"), "XML"),
        (gzip.compress(b"<!DOCTYPE html><p>1,2</p>", mtime=0), "HTML"),
        (b"# cloud\nVERSION .7\nFIELDS x y z\nDATA ascii\n1 2 3\n", "PCD"),
        (b"# mesh\no cube\nv 1.0 2.0 3.0\nv 1.5 2.0 3.0\nf 1 2 3\n", "OBJ"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
    ],
)
def test_what_is_no_table_is_refused_by_name(tmp_path, contents, name):
    (tmp_path / "in.csv").write_bytes(contents)
    with pytest.raises(ValueError, match=f"{name}.*not read"):
        read_table(tmp_path / "in.csv")


@pytest.mark.parametrize(
    "note", ["one\r\ntwo\rthree", "word, " * 400_000, "a\n" * 700_000], ids=len
)
def test_any_cell_of_text_comes_back(tmp_path, note):
    rows = [["x", "y", "note"], ["1.5", "2", note], ["", "", ""], ["2.5", "3", "b"]]
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    with write_back(tmp_path / "in.csv", tmp_path / "out.csv").open(newline="") as file:
        assert [row[:3] for row in csv.reader(file)] == rows


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'a1,,"\n\r #', '","', "\n\n"]), max_size=14), st.sampled_from(", ")
)
def test_arrow_splits_lines_only_where_it_gives_what_python_gives(pieces, separator):
    text, dialect = "".join(pieces).encode(), splitting.Dialect(separator)
    for width in 1, 2, 3:
        try:
            quick = splitting._split_regular(text, 0, dialect, width, False)
        except pa.ArrowInvalid:
            continue
        if quick:
            assert quick == splitting._split_any(splitting.lines_of(text), dialect, width, 0)


@pytest.mark.parametrize(("text", "separator"), [(b'a,"1,2"\nb,3\n', ","), (b"a  1\nb 3\n", " ")])
def test_regular_lines_are_split_by_arrow(text, separator):
    first, _ = splitting._split_regular(text, 0, splitting.Dialect(separator), 2, False)
    assert first.to_pylist() == ["a", "b"]


def test_a_workbook_keeps_its_cells_and_its_empty_rows(tmp_path):
    rows = [[1.925, "a\rb", datetime(2024, 5, 1, 9), timedelta(hours=30)], [None] * 4]
    rows += [["n/a", "c", None, None], [706, "d", datetime(2024, 5, 2), None]]
    book = openpyxl.Workbook()
    for row in [["x", "note", "when", "wait"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    table = read_table(tmp_path / "in.xlsx")

    assert_array_equal(table.column(0), [1.925, np.nan, np.nan, 706])
    again = read_table(write_back(tmp_path / "in.xlsx", tmp_path / "out.xlsx"))
    assert again.arrow.drop_columns("cluster").equals(table.arrow)


def test_arff_follows_wekas_definition(table_of):
    table = table_of(
        "@relation r % a remark\n@attribute 'it\\'s' numeric % in mm\n@attribute code string\n"
        '@attribute day date "yyyyMMdd"\n@attribute note string\n@attribute w real\n@data\n'
        "1.5,12,20240105,'a, \\'b\\'\\n5%',3 % another\n2.5\t7\t20240106\t\"it's\"\t4\n"
    )

    assert table.names == ["it's", "code", "day", "note", "w"]
    assert table.text(3) == ["a, 'b'\n5%", "it's"]
    assert find_points(table).values.tolist() == [[1.5, 3], [2.5, 4]]


@pytest.fixture
def typed():
    return pd.DataFrame(
        POINTS[:, :2], columns=["a", "b"], index=pd.Index(range(5, 35), name="at")
    ).assign(
        wait=pd.Timedelta("1min"),
        month=pd.Period("2024-01"),
        key=pd.array([2**60 + 1, None] * 15, "Int64"),
        size=pd.Categorical(["small", "large"] * 15, ["small", "large"], ordered=True),
        when=pd.Timestamp("2024-01-01 12:00", tz="Europe/Berlin"),
        Size=[{"k": [1]}] * 30,
    )


@pytest.mark.parametrize("ending", ["parquet", "feather"])
def test_types_come_back(typed, tmp_path, ending):
    typed.to_parquet(tmp_path / "in.parquet")
    written = getattr(pd, f"read_{ending}")(
        write_back(tmp_path / "in.parquet", tmp_path / f"o.{ending}")
    )
    pd.testing.assert_frame_equal(written[typed.columns], pd.read_parquet(tmp_path / "in.parquet"))


def test_any_type_is_spelled_in_text(typed, tmp_path):
    typed.to_parquet(tmp_path / "in.parquet")
    for name in "o.csv", "o.xlsx":
        row = valleys.read(write_back(tmp_path / "in.parquet", tmp_path / name)).to_pylist()[0]
        assert [str(row[name]) for name in ("wait", "month", "key", "when", "Size")] == [
            "0:01:00", "2024-01", str(2**60 + 1), "2024-01-01 12:00:00+0100", '{"k": [1]}'
        ]  # fmt: skip


def test_a_folder_has_the_rows_and_columns_that_pyarrow_reads(typed, tmp_path):
    folder = tmp_path / "in.parquet"
    typed.to_parquet(folder, partition_cols=["size"])
    (folder / "_temporary").mkdir()
    typed.to_parquet(folder / "_temporary" / "part.parquet")
    expected = pq.read_table(folder)
    (folder / "README.txt").write_text("Parts by size.")

    assert valleys.read(folder).to_pylist() == expected.to_pylist()
    assert (
        pq.read_table(write_back(folder, tmp_path / "o.parquet"))["size"].to_pylist()
        == expected["size"].to_pylist()
    )


def test_read_gives_a_table_that_keeps_what_the_file_proved(tmp_path):
    (tmp_path / "in.csv").write_text('code,a,b\n007,1.5,"1,234"\n008,NA,"2,000"\n')
    table = valleys.read(tmp_path / "in.csv")

    assert table.to_pydict() == {"code": ["007", "008"], "a": [1.5, None], "b": ["1,234", "2,000"]}
    assert valleys.cluster(table.select(["b"])).ordering.points.ravel().tolist() == [1234, 2000]
    with pytest.raises(ValueError, match="sheet= has no effect"):
        valleys.read(tmp_path / "in.csv", sheet="first")


def test_quotes_are_paired_across_the_blocks_that_are_checked(table_of, monkeypatch):
    monkeypatch.setattr(splitting, "_CHECKED_BYTES", 3)
    monkeypatch.setattr(splitting, "_split_any", None)
    assert table_of('x,note\n1.5,"a,""b"""\n2.5,"c"\n').text(1) == ['a,"b"', "c"]
