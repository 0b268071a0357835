import multiprocessing
import os
import re
import struct
import sys
from functools import partial
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyproj
import pytest
from laspy.vlrs.known import GeoKeyEntryStruct
from laspy.vlrs.vlrlist import VLRList
from numpy.testing import assert_allclose, assert_array_equal

import valleys

# Two wires above one another and one beside them: 0.9 m from point to point, and 1.2 m between.
GROUPS = np.repeat([0, 1, 2], 20)
WIRES = np.c_[0.9 * (np.arange(60) % 20), 1.2 * (GROUPS == 2), 1.2 * (GROUPS == 1)]
CUT = "--eps 1m --min-samples 2"


def assert_wires(labels):
    assert_array_equal(pd.factorize(np.asarray(labels))[0], GROUPS)


def scan(crs=32610, point_format=1, height_unit=1):
    header = laspy.LasHeader(
        point_format=point_format, version="1.2" if point_format < 4 else "1.4"
    )
    header.add_crs(crs := pyproj.CRS(crs))
    moved = pyproj.Transformer.from_crs(32610, crs.to_2d(), always_xy=True)
    x, y = moved.transform(WIRES[:, 0] + 500_000, WIRES[:, 1] + 4_880_000)
    header.offsets = [round(x[0]), round(y[0]), 0]
    header.scales = [1e-8, 1e-8, 1e-3] if crs.is_geographic else [1e-3] * 3
    header.add_extra_dim(laspy.ExtraBytesParams("gain", "i2", offsets=[3.0], scales=[0.1]))
    header.add_extra_dim(laspy.ExtraBytesParams("normal", "3f4"))
    header.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0].no_data = [-999]
    header.vlrs.append(laspy.VLR("survey", 7, record_data=b"flight 12"))
    points = laspy.ScaleAwarePointRecord.zeros(60, header=header)
    points.array.view(np.uint8)[:] = np.random.default_rng(0).integers(0, 256, points.array.nbytes)
    cloud = laspy.LasData(header, points)
    cloud.x, cloud.y, cloud.z = x, y, WIRES[:, 2] / height_unit
    cloud.withheld = np.zeros(60, bool)
    cloud.normal = np.arange(180).reshape(60, 3) / 7
    if point_format:
        cloud.gps_time = np.arange(60) / 7
    if point_format > 5:
        cloud.evlrs = VLRList([laspy.VLR("survey", 8, record_data=b"at the end")])
    return cloud


@pytest.mark.parametrize("point_format", [0, 3, 6, 8])
@pytest.mark.parametrize("ending", ["las", "laz"])
@pytest.mark.parametrize("source", ["in.laz", "run.npz"])
def test_every_byte_of_a_record_comes_back(run, point_format, ending, source):
    (before := scan(point_format=point_format)).write("in.laz")
    run("cluster in.laz --min-samples 2 --save run.npz")

    run(f"cluster {source} {CUT if source == 'in.laz' else '--eps 1m'} -o out.{ending}")

    after = laspy.read(f"out.{ending}")
    assert_wires(after.cluster)
    assert after.header.are_points_compressed == (ending == "laz")
    for name in before.points.array.dtype.names:
        assert after.points.array[name].tobytes() == before.points.array[name].tobytes(), name
    assert (after.header.version, after.header.parse_crs()) == (before.header.version, "EPSG:32610")
    assert after.vlrs.get_by_id("survey")[0].record_data == b"flight 12"
    assert after.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0].no_data == [-999]
    assert len(after.evlrs or []) == (point_format > 5)


@pytest.mark.parametrize(
    ("crs", "height_unit"),
    [("EPSG:2992", 0.3048), ("EPSG:2992+5703", 1), ("EPSG:3857", 1), ("EPSG:4326", 1)],
)
def test_a_metre_is_a_metre_along_all_axes(run, crs, height_unit):
    scan(crs, 6, height_unit).write("in.las")
    assert_wires(run.rows(f"cluster in.las {CUT} --outlines wires.gpkg").cluster)
    assert valleys.read("wires.gpkg")["count"].to_pylist() == [20] * 3


@pytest.mark.parametrize("ending", ["ply", "parquet", "gpkg"])
def test_a_scan_keeps_its_system_through_other_formats(run, ending):
    before = scan(2992, 3, 0.3048)
    before.write("in.laz")

    run(f"cluster in.laz {CUT} -o between.{ending}")
    run(f"cluster between.{ending} {CUT} -o out.laz")

    after = laspy.read("out.laz")
    assert after.header.parse_crs() == "EPSG:2992"
    assert_wires(after.cluster)
    assert_wires(after.cluster_2)
    for name in "x", "y", "z", "intensity", "red", "classification", "gps_time", "gain":
        assert_allclose(after[name], before[name], rtol=1e-12, atol=1e-6)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_keeps_its_properties_and_faces(run, encoding):
    order = ">" if "big" in encoding else "<"
    kinds = [("x", order + "f8"), ("y", order + "f4"), ("z", order + "f4"), ("red", "u1")]
    vertices = np.rec.fromarrays([*(WIRES + np.array([1e7 / 3, 0, 0])).T, np.arange(60)], kinds)
    text = "".join(" ".join(map(str, row)) + "\n" for row in vertices).encode()
    faces = (
        b"3 0 1 2\n" if encoding == "ascii" else b"\3" + np.arange(3, dtype=order + "i4").tobytes()
    )
    header = (
        f"ply\r\nformat {encoding} 1.0\r\ncomment scanned\r\nelement vertex 60\r\n"
        "property double x\r\nproperty float32 y\r\nproperty float z\r\nproperty uchar red\r\n"
        "element face 1\r\nproperty list uchar int vertex_indices\r\nend_header\r\n"
    )
    body = text if encoding == "ascii" else vertices.tobytes()
    Path("in.ply").write_bytes(header.encode() + body + faces)

    run("cluster in.ply --eps 1 --min-samples 2 -o out.ply")

    after, written = valleys.read("out.ply"), Path("out.ply").read_bytes()
    assert after.column_names == ["x", "y", "z", "red", "cluster", "strength"]
    assert_wires(after["cluster"])
    for name in vertices.dtype.names:
        assert_array_equal(after[name], vertices[name])
    assert written.endswith(faces) and b"comment scanned\n" in written
    assert b"element face 1\nproperty list uchar int vertex_indices\nend_header\n" in written


def test_a_table_of_numbers_becomes_a_scan_and_text_is_refused(run):
    table = pd.DataFrame(WIRES, columns=["x", "y", "z"]).assign(intensity=0.5, classification=2)
    table.to_csv("in.csv", index=False)
    table.assign(kind="wire").to_csv("named.csv", index=False)

    run("cluster in.csv --eps 1 --min-samples 2 -o out.laz")

    after = laspy.read("out.laz")
    assert_allclose(after.xyz, WIRES, atol=1e-7)
    assert ({*after.intensity_2}, {*after.classification}) == ({0.5}, {2})
    assert "would lose kind" in run.error("cluster named.csv -o out.ply")


def test_python_does_the_same(run):
    scan().write("in.laz")
    forest = valleys.read("in.laz")
    clusters = valleys.extract.threshold(valleys.cluster(forest, 2).ordering, eps=1)

    valleys.write(clusters, "python.laz", forest)
    run(f"cluster in.laz {CUT} -o command.laz")

    assert Path("python.laz").read_bytes() == Path("command.laz").read_bytes()


@pytest.mark.parametrize("name", ["in.las", "in.laz", "in.ply"])
def test_a_file_that_is_cut_off_is_refused(run, name):
    scan().write("whole.las")
    run(f"cluster whole.las {CUT} -o {name}")
    Path(name).write_bytes(Path(name).read_bytes()[:-700])

    message = run.error(f"cluster {name}")

    assert "cut off" in message or "damaged" in message


def test_a_missing_library_is_named_with_its_extra(run, monkeypatch):
    scan().write("in.laz")
    monkeypatch.setitem(sys.modules, "laspy", None)
    assert 'pip install "valleys[scans]"' in run.error("cluster in.laz")


def test_a_large_table_is_described_from_a_sample(run, monkeypatch):
    rng, sizes = np.random.default_rng(0), [200, 900, 500]
    table = pd.DataFrame(
        rng.random((1600, 2)) + np.repeat([0, 5, 10], sizes)[:, None], columns=[*"xy"]
    )
    table = table.assign(kind=np.repeat(["oak", "elm", "fir"], sizes), entry=range(1600))
    table.to_csv("in.csv", index=False)
    monkeypatch.setattr("valleys.cli.listing._MANY_ROWS", 1000)
    monkeypatch.setattr("valleys.cli.listing._SAMPLE_ROWS", 100)

    told = run("cluster in.csv --eps 1").stdout.partition("cluster  description")[2]

    assert "entry" not in told
    assert re.findall(r"(?s)\n +(\d)  .*?all (\w+)", told) == [
        ("1", "elm"),
        ("2", "fir"),
        ("0", "oak"),
    ]


@pytest.mark.parametrize(("version", "ending"), [("1.3", "las"), ("1.4", "las"), ("1.4", "laz")])
def test_waveforms_come_back_or_are_warned_of(run, version, ending):
    cloud = laspy.LasData(laspy.LasHeader(point_format=4, version=version))
    cloud.x, cloud.y, cloud.z = WIRES.T
    record = struct.pack("<2x16sHQ32x", b"LASF_Spec", 65535, 6) + b"echoes"
    cloud.header.global_encoding.waveform_data_packets_internal = True
    cloud.write("in.las")
    given = bytearray(Path("in.las").read_bytes())
    struct.pack_into("<Q", given, 227, len(given))
    if version == "1.4":
        struct.pack_into("<QI", given, 235, len(given), 1)
    Path("in.las").write_bytes(given + record)

    run(f"cluster in.las --eps 1 --min-samples 2 -o out.{ending}")

    after = laspy.read(f"out.{ending}")
    assert_wires(after.cluster)
    start = after.header.start_of_waveform_data_packet_record
    assert Path(f"out.{ending}").read_bytes()[start:] == record
    assert [each.record_data for each in after.evlrs or []] == [b"echoes"] * (version == "1.4")
    with pytest.warns(UserWarning, match="waveforms are left out"):
        valleys.write(valleys.cluster(table := valleys.read("in.las")), "bare.las", table)
    assert not laspy.read("bare.las").header.global_encoding.waveform_data_packets_internal


def with_keys(cloud, own):
    [keys] = cloud.vlrs.get("GeoKeyDirectoryVlr")
    keys.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in own.items()]
    keys.geo_keys_header.number_of_keys = len(own)
    return cloud


@pytest.mark.parametrize(
    ("crs", "height_unit", "keys"),
    [
        (2992, 1, {3072: 32767, 2048: 4269, 3076: 9002, 4099: 9001}),
        (2992, 0.3048, {3072: 2991, 3076: 9002}),  # The code is that of the same map in metres.
        (2992, 1, {3072: 2992, 4096: 5703}),
        (32610, 1200 / 3937, {3072: 32610, 4096: 6360}),
        (32610, 0.3048, {3072: 32610, 4096: 5703, 4099: 9002}),
        (32610, 1, {3072: 32610, 4096: 5103}),  # A datum.
    ],
)
def test_old_files_give_their_units_in_keys(run, crs, height_unit, keys):
    with_keys(scan(crs, 1, height_unit), {1024: 1} | keys).write("in.las")

    run(f"cluster in.las {CUT} -o out.las")

    assert_wires(laspy.read("out.las").cluster)
    points = valleys.cluster(valleys.read("out.las"), 2)
    assert_allclose(np.ptp(points.ordering.points[:, 2]) * points.selection.metres, 1.2, 0.01)


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("crs", ["EPSG:26910+6360", "+proj=utm +zone=10 +ellps=intl"])
def test_the_users_system_replaces_every_record_of_the_old_one(run, point_format, crs):
    cloud = scan(point_format=point_format)
    if cloud.evlrs:
        cloud.evlrs += cloud.vlrs.extract("WktCoordinateSystemVlr")
    cloud.write("in.las")

    run(f"cluster in.las --crs '{crs}' {CUT} -o out.las")

    header = laspy.read("out.las").header
    assert header.parse_crs().equals(crs)
    assert header.vlrs.get("WktCoordinateSystemVlr")[0].string.startswith(("PROJCS", "COMPD_CS"))


def test_withheld_points_and_codes_for_no_data_are_no_points(run):
    cloud = scan()
    cloud.withheld = np.arange(60) == 10
    cloud.points.array["gain"] = np.where(np.arange(60) == 30, -999, 0)
    cloud.write("in.las")

    assert np.flatnonzero(run.rows(f"cluster in.las {CUT}").cluster.isna()).tolist() == [10]
    run("cluster in.las --columns x,y,gain --scale none --eps 1 -o out.las")
    after = laspy.read("out.las")
    assert (after.cluster[[10, 30]].tolist(), after.points.array["gain"][30]) == ([-1, -1], -999)


def test_the_first_version_of_las_is_read(run):
    scan().write("in.las")
    content = Path("in.las").read_bytes()
    Path("in.las").write_bytes(content[:25] + b"\0" + content[26:])

    run(f"cluster in.las {CUT} -o out.las")

    assert_wires(laspy.read("out.las").cluster)


def test_a_text_ply_keeps_its_digits_and_becomes_a_proper_las(run):
    places = (WIRES + np.array([500_000.001, 4_880_000.002, 0])).round(3)
    names = "".join(f"property float {name}\n" for name in "xyz")
    names += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    rows = "".join(f"{x} {y} {z} 255 1 0\n" for x, y, z in places)
    Path("in.ply").write_text(
        f"ply\nformat ascii 1.0\nelement vertex 60\n{names}end_header\n{rows}"
    )

    run("cluster in.ply --eps 1 -o out.ply")
    run("cluster out.ply --eps 1 -o out.las")

    after = laspy.read("out.las")
    assert_allclose(after.xyz, places, rtol=0, atol=1e-6)
    assert (after.red[0], after.return_number[0], after.number_of_returns[0]) == (65535, 1, 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_reads_laz_after_its_parent(run):
    scan().write("in.laz")
    read = partial(valleys.read, "in.laz", n_jobs=2)
    table = read()

    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(read).get(timeout=30)["x"] == table["x"]
