import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import valleys

GROUPS = np.repeat([0, 1, 2], 10)
CUT = "--eps 150m --min-samples 3"


@pytest.fixture
def trees():
    """Three rows of trees in New York, 140 m apart within a row and 170 m between rows."""
    x, y = 585_000 + 140 * (np.arange(30) % 10), 4_511_000 + 170 * GROUPS
    columns = {"name": [f"Föhre {row:03}" for row in range(30)], "girth": np.arange(30) * 1.5}
    columns |= {"planted": pd.date_range("2020-01-01 08:30", periods=30, unit="ms")}
    columns |= {"nests": pd.array([None, *range(29)], "Int64")}
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(x, y), crs=32618)


def save(frame, name):
    frame.to_parquet(name) if name.endswith("parquet") else frame.to_file(name)


def load(name):
    return gpd.read_parquet(name) if name.endswith("parquet") else gpd.read_file(name)


@pytest.mark.parametrize("crs", [4326, 32618, 2263, 3857, 4807], ids=str)
@pytest.mark.parametrize("ending", ["gpkg", "geojson", "parquet"])
def test_metres_are_metres_and_all_comes_back(run, trees, crs, ending):
    save(given := trees.to_crs(crs), f"in.{ending}")

    run(f"cluster in.{ending} {CUT} -o out.{ending} --outlines spots.{ending}")

    before, after, spots = (load(f"{name}.{ending}") for name in ("in", "out", "spots"))
    assert_array_equal(after.cluster, GROUPS)
    assert after.crs == spots.crs == before.crs == given.crs
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert spots.is_valid.all() and spots["count"].tolist() == [10] * 3
    assert shapely.contains(spots.geometry.values[GROUPS], after.geometry.values).all()
    assert_allclose(spots["area"], spots.to_crs(32618).area, rtol=0.01)


@pytest.mark.parametrize("ending", ["gpkg", "geojson", "parquet", "geoparquet"])
def test_a_shapefile_or_its_saved_run_goes_to_any_map(run, trees, ending):
    trees.drop(columns="planted").to_crs(2263).to_file("in.shp")
    run("cluster in.shp --min-samples 3 --save run.npz")

    run(f"cluster run.npz --eps 150m -o out.{ending} --outlines spots.gpkg")

    after = load(f"out.{ending}")
    assert (after.crs, load("spots.gpkg").crs) == ("EPSG:2263", "EPSG:2263")
    assert (after.name.tolist(), after.cluster.tolist()) == (trees.name.tolist(), GROUPS.tolist())


@pytest.mark.parametrize("zone", ["", "Z", "+05:30"])
def test_times_keep_their_zone(run, trees, zone):
    times = [f"2024-01-{row + 1:02}T10:00:00.250{zone}" for row in range(30)]
    trees.assign(planted=times).to_file("in.geojson")
    about, arrow = pyogrio.read_arrow("in.geojson", datetime_as_string=True)
    pyogrio.write_arrow(arrow, "in.gpkg", geometry_type="Point", crs=about["crs"])

    run(f"cluster in.gpkg --time planted --within 1d {CUT} -o out.gpkg")

    about, after = pyogrio.read_arrow("out.gpkg", columns=["planted"], datetime_as_string=True)
    assert (about["ogr_types"], after["planted"].to_pylist()) == (["OFTDateTime"], times)


def test_packed_maps_are_read(run, trees):
    Path("trees").mkdir()
    trees[["geometry"]].to_file("trees/in.shp")
    shutil.make_archive("in", "zip", ".", "trees")
    trees.to_file("in.geojson")
    Path("in.gz").write_bytes(gzip.compress(Path("in.geojson").read_bytes()))
    trees.to_crs(4326).to_file("in.geojsonl", driver="GeoJSONSeq")
    trees.to_file("in.kml", driver="KML")
    with ZipFile("in.kmz", "w") as archive:
        archive.write("in.kml", "doc.kml")

    for name in "in.zip", "in.gz", "in.geojsonl", "in.kmz":
        assert_array_equal(run.rows(f"cluster {name} {CUT}").cluster, GROUPS)


def test_gpx_gives_its_track_and_kml_all_its_folders(run, trees):
    places = trees.to_crs(4326).get_coordinates().to_numpy()
    track = "".join(f'<trkpt lat="{y}" lon="{x}"><ele>{x * y}</ele></trkpt>' for x, y in places)
    Path("in.gpx").write_text(
        f'<gpx version="1.1"><wpt lat="1" lon="2"/><trk><trkseg>{track}</trkseg></trk></gpx>'
    )
    marks = [
        f"<Placemark><name>{x}</name><Point><coordinates>{x},{y},0</coordinates></Point></Placemark>"
        for x, y in places
    ]
    folders = (
        f"<Folder><name>{n}</name>{''.join(marks[at : at + 15])}</Folder>"
        for n, at in [("a", 0), ("b", 15)]
    )
    Path("in.kml").write_text(f"<kml><Document>{''.join(folders)}</Document></kml>")

    track, marks = (run.rows(f"cluster in.{ending} {CUT}") for ending in ("gpx", "kml"))

    assert track.cluster.tolist() == marks.cluster.tolist() == GROUPS.tolist()
    assert_allclose(track.ele, places.prod(axis=1))
    assert marks.columns[:3].tolist() == ["folder", "Name", "geometry"]
    assert marks.folder.tolist() == ["a"] * 15 + ["b"] * 15
    assert_allclose(shapely.get_coordinates(shapely.from_wkt(marks.geometry)), places, rtol=1e-15)
    assert len(valleys.read("in.gpx", layer="waypoints")) == 1


def test_geojson_keeps_ids_heights_and_values_of_any_type(run):
    values = [{"a": [1, None]}, "text", 2.5, "2024-01-01T10:00:00+02:00", None, "007"]
    features = [
        {
            "type": "Feature",
            "id": 10 + row,
            "geometry": {"type": "Point", "coordinates": [0.1 + row, 1 / 3, 5.0]} if row else None,
            "properties": {"mixed": value, "day": values[3], "list": [row, 2], "is": row > 2},
        }
        for row, value in enumerate(values)
    ]
    Path("in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))

    run("cluster in.geojson --eps 200km --min-samples 2 -o out.geojson")
    run("cluster in.geojson --eps 200km --min-samples 2 -o out.gpkg")

    after = json.loads(Path("out.geojson").read_text())
    assert "crs" not in after
    for one, other in zip(features, after["features"], strict=True):
        assert (one["id"], one["geometry"]) == (other["id"], other["geometry"])
        assert one["properties"] == {name: other["properties"][name] for name in one["properties"]}


@pytest.mark.parametrize(
    "spell",
    [
        lambda shapes: [f"SRID=2263;{each.wkt}" for each in shapes],
        lambda shapes: [f" srid=2263; {each.wkt.lower()}" for each in shapely.force_3d(shapes)],
        lambda shapes: shapely.to_wkb(shapely.set_srid(shapes, 2263), hex=True, include_srid=True),
        lambda shapes: [
            "\\x" + shapely.to_wkb(each, byte_order=0, include_srid=True).hex()
            for each in shapely.set_srid(shapely.force_3d(shapes, 7), 2263)
        ],
        lambda shapes: [(b"GP\0\1\xd7\x08\0\0" + each.wkb).hex() for each in shapes],
        lambda shapes: [f"SRID=2263;{shapely.MultiPoint([each])}" for each in shapes],
        lambda shapes: gpd.GeoSeries(shapes, crs=2263).to_crs(4326).to_wkt(),
        lambda shapes: shapely.to_geojson(gpd.GeoSeries(shapes, crs=2263).to_crs(4326).values),
    ],
)
def test_cells_of_geometry_beat_the_attributes(run, trees, spell):
    cells = [*spell(np.array(trees.to_crs(2263).geometry)), "NA", "POINT EMPTY"]
    pd.DataFrame({"girth": np.arange(32) ** 2 / 7, "geom": cells}).to_csv("in.csv", index=False)

    run(f"cluster in.csv {CUT} -o out.gpkg")

    after = load("out.gpkg")
    assert_array_equal(after.cluster, [*GROUPS, np.nan, np.nan])
    assert after[:30].to_crs(32618).distance(trees).max() < 0.2


def test_plain_coordinates_become_a_map(run, trees):
    feet = trees.to_crs(2263).get_coordinates().assign(fid="same", Cluster=1)
    feet.to_csv("feet.csv", index=False)
    places = trees.to_crs(4326).get_coordinates().set_axis(["lon", "lat"], axis=1)
    places.to_csv("places.csv", index=False)

    assert "--crs" in run.error(f"cluster feet.csv {CUT}")
    assert "--crs" in run.error("cluster feet.csv -o out.geojson")
    assert "no known reference system" in run.error("cluster feet.csv --crs feet")
    assert "no degrees" in run.error("cluster feet.csv --crs 4326")
    run(f"cluster feet.csv --crs EPSG:2263 {CUT} -o feet.gpkg")
    run(f"cluster places.csv {CUT} -o places.geoparquet")

    for after in load("feet.gpkg"), load("places.geoparquet"):
        assert_array_equal(after.get("cluster_2", after.get("cluster")), GROUPS)
        assert after.to_crs(32618).distance(trees).max() < 0.01


def test_other_columns_of_a_map_can_be_clustered(run, trees):
    trees.set_geometry(trees.buffer(5)).to_file("in.gpkg")
    run("cluster in.gpkg --columns girth --eps 2 --min-samples 2 -o out.gpkg")
    assert load("out.gpkg").geom_equals(trees.buffer(5)).all()


def test_geoarrow_points_and_a_geodataframe_are_read(run, trees):
    trees.to_crs(2263).to_parquet("in.parquet", geometry_encoding="geoarrow")
    both = trees.to_crs(2263).assign(crown=trees.buffer(5))
    both.to_parquet("both.parquet")
    tables = valleys.read("in.parquet"), pq.read_table("both.parquet"), both, both.geometry

    for table in *tables, pa.table(trees.to_arrow(geometry_encoding="geoarrow")):
        clusters = valleys.cluster(table, 3)
        cut = valleys.extract.threshold(clusters.ordering, 150 / clusters.selection.metres)
        valleys.write(cut, "out.gpkg", table)
        valleys.write(cut.outlines(), "spots.geojson")

        assert_array_equal(load("out.gpkg").cluster, GROUPS)
        assert load("spots.geojson").crs == load("out.gpkg").crs == cut.outlines().to_frame().crs
        for crs in 4326, 3857:
            assert_array_equal(cut.predict(trees.to_crs(crs)), GROUPS)
        places = trees.to_crs(4326).geometry
        assert_array_equal(cut.predict({"lat": places.y, "lon": places.x}), GROUPS)


def test_what_is_no_point_is_refused_by_name(run, trees):
    trees.set_geometry(trees.buffer(5)).to_file("areas.gpkg")
    trees.set_geometry(trees.buffer(5)).to_parquet("areas.parquet", geometry_encoding="geoarrow")
    Path("roads.csv").write_text('n,wkt\n1,POINT (1 2)\n2,"LINESTRING (0 0, 1 1)"\n')
    Path("mixed.csv").write_text("n,wkt\n1,SRID=4326;POINT (1 2)\n2,SRID=3857;POINT (1 2)\n")
    Path("cut.geojson").write_text('{"type": "FeatureCollection", "features": [{"type": "Fea')
    crs = {"type": "link", "properties": {"href": "data.crs", "type": "proj4"}}
    linked = {"type": "FeatureCollection", "crs": crs, "features": []}
    Path("link.geojson").write_text(json.dumps(linked))

    assert "as a link" in run.error("cluster link.geojson")
    assert "30 polygons" in run.error("cluster areas.gpkg")
    assert "polygons" in run.error("cluster areas.parquet")
    assert "1 line, the first in row 2" in run.error("cluster roads.csv")
    assert "EPSG:3857 and EPSG:4326" in run.error("cluster mixed.csv")
    assert "Reading GeoJSON failed" in run.error("cluster cut.geojson")


def test_the_layer_of_points_is_taken_unless_there_are_two(run, trees):
    trees.set_geometry(trees.buffer(5)).to_file("in.gpkg", layer="crowns")
    trees.set_axis(np.arange(30) * 3 + 5).rename_axis("fid").to_file("in.gpkg", layer="pines")
    run(f"cluster in.gpkg {CUT} -o out.gpkg")
    assert pyogrio.read_dataframe("out.gpkg", fid_as_index=True).index[-1] == 92

    trees[:20].to_file("in.gpkg", layer="oaks")
    assert "--layer: pines, oaks" in run.error("cluster in.gpkg")
    assert "no layer 'elms'" in run.error("cluster in.gpkg --layer elms")
    assert run.facts(f"cluster in.gpkg --layer oaks {CUT}")["n_rows"] == 20


@pytest.mark.parametrize("module", ["pyogrio", "pyproj", "shapely"])
def test_a_missing_library_is_named_with_its_extra(run, trees, module, monkeypatch):
    trees.to_file("in.gpkg")
    monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install "valleys[maps]"' in run.error("cluster in.gpkg")


def test_a_share_is_outlined_with_its_names(run, stops):
    facts = run.facts("cluster stops.csv --share 50% --outlines spots.geojson --name 0=Mitte")

    spots = load("spots.geojson")
    assert 61 <= spots["count"].sum() == 121 - facts["n_noise"] < 65
    assert spots.cluster_name[0] == "Mitte"
    assert_allclose([each["area"] for each in facts["clusters"]], spots["area"])
    assert "none of them" in run.error("cluster stops.csv --outlines spots.laz")
    assert "--share" in run.error("cluster stops.csv --share 50% --eps 1")


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="It needs GDAL's own tools.")
@pytest.mark.parametrize("ending", ["gpkg", "geojson"])
def test_gdal_finds_the_outlines_valid(run, ending):
    rng = np.random.default_rng(0)
    fiji = rng.normal([-17, 180], 0.1, (100, 2))
    pole = np.c_[rng.uniform(89.8, 90, 100), rng.uniform(-180, 180, 100)]
    places = np.vstack([fiji, pole, [[40, 10]] * 20])
    pd.DataFrame(places, columns=["lat", "lon"]).to_csv("in.csv", index=False)
    run(f"cluster in.csv --eps 30km --outlines spots.{ending}")

    query = "SELECT SUM(ST_IsValid(geometry)) AS valid FROM spots"
    command = ["ogrinfo", "-q", "-dialect", "sqlite", "-sql", query, f"spots.{ending}"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert ("valid (Integer) = 3" in done.stdout, done.stderr) == (True, "")


def test_a_geopackage_takes_columns_of_any_type(run, trees):
    odd = trees.assign(
        key=np.uint64(2**63 + 1), parts=[[1, 2]] * 30, kind=pd.Categorical(["a"] * 30)
    )
    odd.assign(planted=trees.planted.dt.tz_localize("Europe/Oslo")).to_parquet("in.parquet")

    run(f"cluster in.parquet {CUT} -o out.gpkg")

    first = load("out.gpkg").iloc[0]
    assert (first.key, first.parts, first.kind) == (str(2**63 + 1), "[1, 2]", "a")
    assert first.planted == pd.Timestamp("2020-01-01 07:30Z")


@pytest.mark.parametrize("encoding", ["wkb", "struct", "list"])
@pytest.mark.parametrize("ending", ["gpkg", "parquet", "geojson", "las"])
def test_the_measures_of_points_are_kept_and_not_clustered(run, trees, encoding, ending):
    rows = np.c_[trees.geometry.x, trees.geometry.y, 1.7e9 + 1000.25 * np.arange(30)]
    texts = [f"POINT M ({x} {y} {m})" for x, y, m in rows]
    cells = {
        "wkb": pa.array(shapely.to_wkb(shapely.from_wkt(texts), flavor="iso")),
        "struct": pa.StructArray.from_arrays(rows.T, [*"xym"]),
        "list": pa.array(rows.tolist(), pa.list_(pa.field("xym", pa.float64()), 3)),
    }[encoding]
    about = {
        "ARROW:extension:name": f"geoarrow.{'wkb' if encoding == 'wkb' else 'point'}",
        "ARROW:extension:metadata": '{"crs": "EPSG:32618"}',
    }
    table = pa.table([cells], schema=pa.schema([pa.field("geometry", cells.type, metadata=about)]))

    clusters = valleys.extract.threshold(valleys.cluster(table, 3).ordering, 150)
    valleys.write(clusters, f"out.{ending}", table)

    after = valleys.read(f"out.{ending}")
    assert_array_equal(after["cluster"], GROUPS)
    if ending in ("geojson", "las"):
        assert_array_equal(after["m"], rows[:, 2])
    else:
        assert_array_equal(shapely.get_m(shapely.from_wkb(after["geometry"])), rows[:, 2])
