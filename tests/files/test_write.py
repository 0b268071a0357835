import csv
import gzip
import json
import os
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import valleys
from valleys.files import workbook
from valleys.files.output import check_outputs, whole_file
from valleys.files.read import read_table
from valleys.files.write import write_table
from valleys.tables.points import find_points

TEXT = (
    ",code,Cluster,version,long id,lat,lon\n"
    '1,007,"=1+1",1.10,12345678901234567,52.50,13.4\n'
    '2,8,"a, ""b""\nc",2,2,,11\n'
    "3,9,http://example.org,3,3,48,11.5\n"
)


@pytest.fixture
def written(table_of, tmp_path):
    def written(name, text=TEXT):
        table = table_of(text)
        results = {"cluster": np.array([0, -1]), "reachability": np.array([np.inf, 0.25])}
        write_table(tmp_path / name, table, find_points(table), results)
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    ("name", "opener", "separator"),
    [("o.csv", open, ","), ("it's.TSV", open, "\t"), ("o.csv.gz", gzip.open, ",")],
)
def test_every_cell_comes_back_as_it_was(written, name, opener, separator):
    with opener(written(name), "rt", newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))

    assert [row[:7] for row in rows] == list(csv.reader(TEXT.splitlines(keepends=True)))
    assert [row[7:] for row in rows] == [
        ["cluster_2", "reachability"], ["0", "inf"], ["", ""], ["-1", "0.25"]
    ]  # fmt: skip


def test_parquet_has_numbers_only_where_nothing_is_lost(written):
    columns = pq.read_table(written("o.parquet")).to_pydict()

    assert columns["code"] == ["007", "8", "9"]
    assert columns["version"] == ["1.10", "2", "3"]
    assert columns["long id"] == [12345678901234567, 2, 3]
    assert columns["lat"] == [52.5, None, 48]
    assert columns["cluster_2"] == [0, None, -1]


def test_names_like_our_own_hide_nothing(written):
    text = 'kept,r0,c0,"a""b",c0\n1.5,2.5,3.5,a,x\n4.5,5.5,6.5,b,y\n'
    assert pq.read_table(written("o.parquet", text)).to_pylist()[1] == {
        "kept": 4.5, "r0": 5.5, "c0": 6.5, 'a"b': "b", "c0_2": "y",
        "cluster": -1, "reachability": 0.25,
    }  # fmt: skip


def test_text_stays_text_in_a_workbook(written):
    sheet = openpyxl.load_workbook(written("o.xlsx")).active

    assert [cell.value for cell in sheet[2]] == [
        1, "007", "=1+1", "1.10", "12345678901234567", 52.5, 13.4, 0, "inf"
    ]  # fmt: skip
    assert sheet["C2"].data_type == "s"
    assert sheet["C4"].hyperlink is None


def test_single_precision_gains_no_digits_in_a_workbook(tmp_path):
    np.save(tmp_path / "in.npy", np.float32([[0.1], [0.7]]))
    table = read_table(tmp_path / "in.npy")
    write_table(tmp_path / "o.xlsx", table, find_points(table), {})
    assert openpyxl.load_workbook(tmp_path / "o.xlsx").active["A2"].value == 0.1


def test_markup_stays_text_in_a_workbook(written):
    sheet = openpyxl.load_workbook(written("o.xlsx", "x,note\n1.5,<r>a & b</r>\n2.5,c\n")).active
    assert sheet["B2"].value == "<r>a & b</r>"


def test_geojson_has_longitude_first_and_every_row(written):
    features = json.loads(written("o.geojson").read_text(), parse_constant=pytest.fail)["features"]

    assert features[0]["geometry"] == {"type": "Point", "coordinates": [13.4, 52.5]}
    assert features[1]["geometry"] is None
    assert [each["properties"]["cluster_2"] for each in features] == [0, None, -1]
    assert features[0]["properties"]["code"] == "007"


def test_geojson_has_null_for_nan_at_any_depth_and_keeps_the_word(tmp_path):
    cells = {"lat": [52.5], "lon": [13.4], "it's ?": ['"NaN" é'], "depths": [[1.5, np.nan]]}
    pq.write_table(pa.table(cells), tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    write_table(tmp_path / "o.geojson", table, find_points(table), {"lof": np.array([np.inf])})

    text = (tmp_path / "o.geojson").read_text(encoding="utf-8")
    [feature] = json.loads(text, parse_constant=pytest.fail)["features"]
    assert feature["properties"] == {
        "lat": 52.5, "lon": 13.4, "it's ?": '"NaN" é', "depths": [1.5, None], "lof": None
    }  # fmt: skip


def test_what_a_format_cannot_hold_is_refused(written, monkeypatch):
    with pytest.raises(ValueError, match="GeoJSON needs places"):
        written("o.geojson", "x\n1.5\n2.5\n")
    with pytest.raises(ValueError, match="characters in a cell"):
        written("o.xlsx", f"x,note\n1.5,a\n2.5,{'a' * 40_000}\n")
    with pytest.raises(ValueError, match=r"\.parquet"):
        written("o.doc")
    monkeypatch.setattr(workbook, "SHEET_ROWS", 2)
    with pytest.raises(ValueError, match="at most 2 rows"):
        written("o.xlsx")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "o.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt

    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_input_is_protected_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "link.csv").hardlink_to(source)
    for output in (source, tmp_path / "link.csv"):
        with pytest.raises(ValueError, match="would change the input"):
            check_outputs([output], [source])
    with pytest.raises(ValueError, match="two outputs"):
        check_outputs([tmp_path / "a", tmp_path / "a"])


def test_a_drive_whose_inodes_are_all_zero_takes_outputs(tmp_path, monkeypatch):
    (source := tmp_path / "in.csv").touch()
    stat = os.stat

    def without_inode(*arguments, **options):
        mode, _, *rest = stat(*arguments, **options)
        return os.stat_result([mode, 0, *rest])

    monkeypatch.setattr(os, "stat", without_inode)

    check_outputs([tmp_path / "out.csv"], [source])
    with pytest.raises(ValueError, match="would change the input"):
        check_outputs([source], [source])


@pytest.mark.skipif(os.name == "nt", reason="It reads POSIX's rights.")
@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_drafts_folder_is_private_only_where_files_do_not_inherit_that(
    tmp_path, monkeypatch, platform
):
    (usual := tmp_path / "usual").mkdir(0o777 if platform == "win32" else 0o700)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        with whole_file(tmp_path / "o.csv") as draft:
            draft.touch()
            assert draft.parent.stat().st_mode == usual.stat().st_mode


ENDINGS = "csv csv.gz parquet geoparquet arrow xlsx geojson gpkg las laz ply npz".split()  # noqa: SIM905


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_is_named_and_spares_the_old_file(tmp_path, ending):
    resource = pytest.importorskip("resource")  # A limit on the size of files stands for it.
    places = np.random.default_rng(0).normal([[52], [13]], 0.01, (2, 400))
    table = dict(zip(["lat", "lon"], places, strict=True))
    clusters, path = valleys.cluster(table, eps=200), tmp_path / f"o.{ending}"

    def write():
        return (
            valleys.save(clusters, path)
            if ending == "npz"
            else valleys.write(clusters, path, table)
        )

    write()
    whole, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in 0, 300, len(whole) // 2, len(whole) - 30:
        with pytest.raises(OSError, match=r"Cannot write .*o\..*: File too large"):
            try:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
                write()
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (path.read_bytes(), list(tmp_path.iterdir())) == (whole, [path])


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "geojson", "gpkg", "las", "ply"])
@pytest.mark.parametrize(
    "first", ["1234567890123456781", "123456789012345678901", "1234567890123456781.50"]
)
def test_long_decimals_keep_their_digits_or_are_refused(tmp_path, ending, first):
    keys = [Decimal(first), Decimal(first) + 1]
    table = pa.table({"lat": [52.5, 52.6], "lon": [13.4, 13.5], "key": keys})
    clusters, path = valleys.cluster(table, 2), tmp_path / f"o.{ending}"

    if ending == "ply" or (ending == "las" and len(first) > 19):
        with pytest.raises(ValueError, match="too long"):
            valleys.write(clusters, path, table)
    else:
        valleys.write(clusters, path, table)
        assert [Decimal(each) for each in valleys.read(path)["key"].to_pylist()] == keys
