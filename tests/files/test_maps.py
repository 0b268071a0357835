"""Maps and Parquet as other programs write them, and as disks damage them."""

import gzip
import json
import shutil
import struct
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import valleys
from valleys.files.chunked import ChunkedParquet

ROWS = 300
PLACES = np.random.default_rng(0).normal([13.4, 52.5], 0.01, (ROWS, 2))
LAYER = gpd.GeoDataFrame({"n": np.arange(ROWS) * 7}, geometry=shapely.points(PLACES), crs=4326)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def relabel(source, target):
    table = valleys.read(source)
    valleys.write(valleys.cluster(table, eps=1), target, table)


def pack(name, members):
    with ZipFile(name, "w") as archive:
        archive.writestr("README.txt", "About. " * 99)
        for member, path in members.items():
            archive.write(path, member)


def features(members=lambda _: {}):
    return [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": place}} | members(row)
        for row, place in enumerate(PLACES[:6].tolist())
    ]


def write_collection(members=lambda _: {}, **top):
    collection = {"type": "FeatureCollection", **top, "features": features(members)}
    Path("in.geojson").write_text(json.dumps(collection))


@pytest.mark.parametrize("part", ["shp", "shx", "dbf"])
@pytest.mark.parametrize("name", ["in.shp", "in.zip"])
def test_a_shapefile_with_a_part_cut_off_is_refused(part, name):
    LAYER.to_file("in.shp")
    Path(f"in.{part}").write_bytes(Path(f"in.{part}").read_bytes()[:-30])
    pack("in.zip", {f"maps/{path}": path for path in Path().glob("in.*")})

    with pytest.raises(ValueError, match=f"in.{part} is cut off"):
        valleys.read(name)


def test_a_shapefile_may_have_deleted_rows_but_not_another_files_table():
    LAYER.to_file("in.shp")
    table = bytearray(Path("in.dbf").read_bytes())
    table[int.from_bytes(table[8:10], "little")] = ord("*")
    Path("in.dbf").write_bytes(table)
    assert len(valleys.read("in.shp")) == ROWS - 1

    LAYER[:200].to_file("other.shp")
    shutil.copy("other.dbf", "in.dbf")
    with pytest.raises(ValueError, match="200 rows and another 300"):
        valleys.read("in.shp")


def test_a_geopackage_with_a_lost_page_is_refused():
    LAYER.assign(note=[f"row {row:03}" * 9 for row in range(ROWS)]).to_file("in.gpkg")
    content = bytearray(Path("in.gpkg").read_bytes())
    page = content.rindex(b"row 200") // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    Path("in.gpkg").write_bytes(content)

    with pytest.raises(ValueError, match=r"damaged|malformed"):
        valleys.read("in.gpkg")


@pytest.mark.parametrize("damage", ['<trkpt lon="2"/>', '<trkpt lat="x" lon="2"/>', "<trkpt la"])
def test_a_damaged_line_of_gpx_is_named(damage):
    lines = ['<gpx version="1.0"><trk><trkseg>', '<trkpt lat="1" lon="2"/>', damage]
    text = "\n".join(lines) + "</trkseg></trk></gpx>"
    Path("in.gpx.gz").write_bytes(gzip.compress(text.encode()))

    with pytest.raises(ValueError, match="damaged in line 3"):
        valleys.read("in.gpx.gz")


def test_a_placemark_with_no_numbers_is_not_put_at_zero():
    mark = "<Placemark><Point><coordinates>a,b</coordinates></Point></Placemark>"
    Path("in.kml").write_text(f"<kml><Document>\n{mark}</Document></kml>")

    with pytest.raises(ValueError, match="damaged in line 2"):
        valleys.read("in.kml")


@pytest.mark.parametrize("frame", ["{}", '{{"type": "FeatureCollection", "features": [{}]}}'])
@pytest.mark.parametrize(
    "damage",
    ['{"type": "Feature", "geo', '{"type": "Featur"}', '{"type": "Feature", "geometry": 1}'],
)
def test_a_damaged_feature_is_refused(frame, damage):
    lines = [*map(json.dumps, features())]
    joiner = "\n" if frame == "{}" else ",\n"
    Path("in.json").write_text(frame.format(joiner.join(lines)))
    assert len(valleys.read("in.json")) == 6

    Path("in.json").write_text(frame.format(joiner.join([*lines[:3], damage, *lines[3:]])))
    with pytest.raises(ValueError, match="Reading GeoJSON failed"):
        valleys.read("in.json")


@pytest.mark.parametrize(
    "members",
    [
        lambda row: {"id": row},
        lambda row: {"id": row // 2 * 50, "properties": {"code": [5, "5", "a"][row % 3]}},
        lambda row: {"id": f"way/{row}", "properties": {"id": row, "long": 10**20 + row}},
        lambda row: {"properties": {"id": row, "size": [0.5, 2**60 + 1][row % 2]}},
        lambda row: {"id": [row, str(row)][row % 2]} if row else {},
    ],
)
def test_features_keep_their_ids_and_values(members):
    write_collection(members)

    relabel("in.geojson", "once.geojson")
    relabel("once.geojson", "out.geojson")

    written = json.loads(Path("out.geojson").read_text())["features"]
    for before, after in zip(features(members), written, strict=True):
        assert after.get("id") == before.get("id")
        assert before.get("properties", {}).items() <= after["properties"].items()


def test_a_null_coordinate_moves_no_other():
    places = [[None, 52, 7], [13, 52, None], ["13", "53", 7], [], [14, 52], [15, 52]]
    write_collection(lambda row: {"geometry": {"type": "Point", "coordinates": places[row]}})

    points = valleys.cluster(valleys.read("in.geojson"), 2).complete.ordering.points

    assert points.tolist() == [[52, 13], [53, 13], [52, 14], [52, 15]]


def test_text_among_a_propertys_numbers_has_no_quotes_in_a_table():
    write_collection(lambda row: {"properties": {"depth": [row, str(row)][row % 2]}})

    relabel("in.geojson", "out.csv")

    assert pd.read_csv("out.csv").depth.tolist() == [*range(6)]


def test_a_link_among_the_properties_is_no_reference_system():
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    write_collection(lambda _: {"properties": {"type": "link", "href": "a.html"}}, crs=crs)

    assert valleys.cluster(valleys.read("in.geojson")).selection.crs == "EPSG:4326"


def test_geojson_is_not_given_the_code_of_a_similar_system():
    frame = LAYER.to_crs("+proj=utm +zone=33 +ellps=intl")

    valleys.write(valleys.cluster(frame, eps=1), "out.geojson", frame)

    assert_allclose(gpd.read_file("out.geojson").get_coordinates(), PLACES, atol=1e-8)


@pytest.mark.parametrize("name", ["hot!in.gpkg", "a!b/in.gpkg", "in;1.gpkg", "a.zip!in.gpkg"])
def test_a_path_is_no_uri(name):
    LAYER.to_file("in.gpkg")
    before = Path("in.gpkg").read_bytes()
    Path(name).parent.mkdir(exist_ok=True)

    relabel("in.gpkg", name)

    assert Path("in.gpkg").read_bytes() == before
    assert "cluster" in valleys.read(name).column_names


def test_the_members_of_a_zip_may_have_any_order_case_and_folder():
    LAYER.to_file("in.shp")
    LAYER.to_file("doc.kml", driver="KML")
    parts = sorted(Path().glob("in.*"))
    pack("loud.zip", {str(path).upper(): path for path in parts})
    pack("loud.kmz", {"files/DOC.KML": "doc.kml"})
    pack("two.zip", {f"{year}/{path}": path for path in parts for year in (2020, 2021)})

    assert len(valleys.read("loud.zip")) == len(valleys.read("loud.kmz")) == ROWS
    with pytest.raises(ValueError, match=r"several layers.*in, in_2"):
        valleys.read("two.zip")


def write_with_parquets_own_type(path, frame):
    """With neither GeoParquet's metadata nor Arrow's, and with its system under a key."""

    class Geometry(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b'{"crs": "projjson:ours"}'

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, _):
            return cls(storage, "geoarrow.wkb")

    table = pa.table(
        {
            "place": Geometry(pa.binary(), "geoarrow.wkb").wrap_array(
                pa.array(frame.geometry.to_wkb(), pa.binary())
            )
        }
    )
    with pq.ParquetWriter(path, table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"ours": frame.crs.to_json()})


@pytest.mark.parametrize(
    "write", [write_with_parquets_own_type, lambda path, frame: frame.to_parquet(path)]
)
def test_the_parts_of_a_folder_keep_their_system_and_must_share_it(write):
    Path("parts").mkdir()
    write("parts/1.parquet", LAYER[:99].to_crs(25833))
    write("parts/2.parquet", LAYER[99:].to_crs(25833))

    relabel("parts", "out.parquet")

    assert gpd.read_parquet("out.parquet").crs == pyproj.CRS(25833)
    assert b'bbox": [3' not in pq.read_schema("out.parquet").metadata[b"geo"]
    write("parts/3.parquet", LAYER.to_crs(25832))
    with pytest.raises(ValueError, match=r"different reference systems.*3\.parquet"):
        valleys.read("parts")


def test_each_column_of_geometry_is_listed_in_geoparquet():
    frame = LAYER.assign(home=LAYER.geometry.to_crs(25833))

    valleys.write(valleys.cluster(frame, eps=1), "out.parquet", frame)

    assert gpd.read_parquet("out.parquet").home.crs == pyproj.CRS(25833)


@pytest.mark.parametrize(
    ("months", "value"), [(0, timedelta(days=2, milliseconds=1500)), (1, "P1M2DT1.5S")]
)
def test_an_interval_in_parquet_keeps_its_meaning(months, value):
    """Arrow cannot write one, so the converted type 21 is put into the footer's Thrift."""
    cells = pa.array([struct.pack("<3I", months, 2, 1500), None], pa.binary(12))
    pq.write_table(pa.table({"x": [1.5, 2.5], "stay": cells}), "in.parquet", store_schema=False)
    content = Path("in.parquet").read_bytes().replace(b"\x04stay\0", b"\x04stay\x25\x2a\0", 1)
    length = int.from_bytes(content[-8:-4], "little") + 2
    Path("parts").mkdir()
    Path("parts/in.parquet").write_bytes(content[:-8] + struct.pack("<I4s", length, b"PAR1"))

    chunked = next(ChunkedParquet(Path("parts")).parts())
    for table in valleys.read("parts"), valleys.read("parts/in.parquet"), chunked:
        assert table["stay"].to_pylist() == [value, None]


def test_a_stream_of_arrow_is_read():
    table = pa.table({"a": PLACES[:, 0]})
    with pa.ipc.new_stream("in.arrow", table.schema) as writer:
        writer.write_table(table, 100)

    assert_array_equal(valleys.read("in.arrow")["a"], PLACES[:, 0])
