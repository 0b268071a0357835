import socket
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import valleys
from valleys.cli import clustering
from valleys.files import chunked
from valleys.runtime import scheduler


@pytest.fixture(scope="module")
def address():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(chunked, "PART_NUMBERS", 100)


def write_folder(table):
    Path("parts").mkdir()
    for part, rows in enumerate([table[:70], table[:0], table[70:]]):
        rows.to_parquet(f"parts/part.{part}.parquet", index=False)


def assert_same_on_dask(run, line, address):
    local = run.rows(line)
    pd.testing.assert_frame_equal(
        run.rows(f"{line} --scheduler {address}"), local, check_exact=True
    )


def test_places_with_weights_and_a_missing_row(run, stops, address):
    write_folder(stops)
    assert_same_on_dask(run, "cluster parts --weight visits --save run.npz", address)

    again = run.rows("cluster run.npz --eps 1km")
    assert again["row"].tolist() == list(range(1, 123))
    assert again["cluster"].isna().tolist() == [False] * 121 + [True]


def test_scaled_columns(run, birds, address):
    write_folder(birds)
    assert_same_on_dask(run, "cluster parts", address)


def test_vectors_and_npy(run, birds, address):
    vectors = birds.to_numpy(np.float32)
    np.save("birds.npy", vectors)
    pd.DataFrame({"vector": [None, *vectors]}).to_parquet("birds.parquet")
    assert_same_on_dask(run, "cluster birds.parquet", address)
    assert_same_on_dask(run, "outliers birds.npy", address)


def test_outliers_with_gaps_in_chunks_that_part_the_columns(address):
    points = np.random.default_rng(0).lognormal(size=(300, 3))
    points[::5, 1] = np.nan
    with Client(address):
        scores = valleys.outliers.find(da.from_array(points, chunks=(120, 2))).scores

    assert np.array_equal(scores, valleys.outliers.find(points).scores)


def test_a_long_exact_run_is_announced_and_an_approximate_one_says_what_it_is(run, monkeypatch):
    np.save("vectors.npy", np.random.default_rng(0).normal(size=(600, 40)).astype(np.float32))
    monkeypatch.setattr(clustering, "exact_seconds", lambda *_: 1500)

    warning = run("cluster vectors.npy").stderr
    approximate = run("cluster vectors.npy --approximate")

    assert all(part in warning for part in ("25 minutes", "--approximate", "--scheduler"))
    assert approximate.stderr == ""
    assert "recall" in approximate.stdout


def test_text_cannot_go_to_a_cluster(run, stops, address):
    assert "Parquet" in run.error(f"cluster stops.csv --scheduler {address}")


def test_a_scheduler_that_does_not_answer_is_named(run, birds, monkeypatch):
    monkeypatch.setattr(scheduler, "_CONNECT_SECONDS", 0.1)
    birds.to_parquet("birds.parquet")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        error = run.error(f"cluster birds.parquet --scheduler {address}")
    assert f"No Dask scheduler answers at {address}" in error


def test_approximate_outliers_find_the_far_row(run):
    vectors = np.random.default_rng(0).normal(size=(600, 40)).astype(np.float32)
    vectors[17] *= 3
    np.save("vectors.npy", vectors)
    facts = run.facts("outliers vectors.npy --method lof --approximate")

    assert facts["parameters"]["approximate"]
    assert facts["highest"][0]["row"] == 18
