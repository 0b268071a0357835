"""All that needs a Dask cluster, so that one cluster serves it."""

import signal
import socket
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import naive
import samples
import valleys
from valleys.runtime.job import Job, count_threads
from valleys.runtime.scheduler import Tasks, connect
from valleys.search.choice import choose_search
from valleys.search.distributed import lists
from valleys.search.distributed.search import RegionSearch, RunSearch
from valleys.search.interface import TooManyEdges
from valleys.space.space import check_space

FEW, MANY = 2, 260


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler's health pages would otherwise compete for one fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster, monkeypatch):
    monkeypatch.setattr(RegionSearch, "_MOST_ROWS", 200)  # Some regions then have several walls.
    monkeypatch.setattr("valleys.search.distributed.search._FETCHED_ENTRIES", 700)
    with Client(cluster) as client:
        yield client


def make(shape, columns=FEW, rows=600):
    return samples.points(shape, np.random.default_rng(0), rows, columns)


def chunked(points):
    """The points in uneven chunks, two of them empty."""
    rows = len(points)
    return da.from_array(points, chunks=((0, 1, rows // 3, 0, rows - rows // 3 - 1), -1))


def assert_same_as_local(points, *arguments, **options):
    naive.assert_same_ordering(
        valleys.optics(chunked(points), *arguments, **options),
        valleys.optics(points, *arguments, **options),
    )


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("The cluster did not get there.")


@pytest.mark.parametrize(
    ("seed", "shape", "columns"),
    [(seed, shape, 1 + seed % 3) for seed, shape in enumerate(samples.SHAPES)]
    + [(1, "blobs", MANY), (2, "duplicates", MANY), (4, "lattice", MANY), (7, "collinear", MANY)],
)
def test_equals_one_machine(client, seed, shape, columns):
    rng = np.random.default_rng(seed)
    points = samples.points(shape, rng, 500, columns)
    max_eps = np.inf if seed % 4 else naive.distances(points[:2])[0, 1]
    assert_same_as_local(points, rng.choice([2, 5, 10]), max_eps, samples.weights(rng, 500))


def test_ties_between_runs_are_kept(client):
    assert_same_as_local(np.pad(make("islands"), [(0, 0), (0, MANY)]), 3)


@pytest.mark.parametrize("columns", [3, MANY])
def test_cosine_with_blank_and_parallel_rows(client, columns):
    points = make("rounded", columns, 300).astype(np.float32)
    points[::50], points[1::7] = 0, 2 * points[2::7]
    assert_same_as_local(points, metric="cosine")


def test_earth_across_the_date_line_and_the_poles(client):
    places = np.random.default_rng(0).integers([-9, -18], [10, 19], (600, 2)) * 10.0
    assert_same_as_local(places, metric="earth")


def test_a_box_and_time_across_the_walls_of_chunks(client):
    points = np.random.default_rng(0).integers(80, size=(900, 3)) / 8
    assert_same_as_local(points, metric_params={"box": [10, None], "speed": 0.3})


def test_the_workers_limit_on_threads_does_not_hold_the_client(client, monkeypatch):
    threads = Job().threads
    assert set(client.run(count_threads, None).values()) == {1}
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert threads == Job().threads


def test_fewer_rows_than_chunks(client):
    assert_same_as_local(make("gaussian", MANY, 3), 2)


def test_a_data_frame_with_unknown_lengths_and_mixed_types(client):
    table = pd.DataFrame(make("islands"), columns=["x", "y"]).astype({"x": "Int64"})
    lazy = dd.from_pandas(table, npartitions=4)
    found, expected = (valleys.cluster(X[X.x > 1]) for X in (lazy, table))
    naive.assert_same_ordering(found.ordering, expected.ordering)
    assert found.ordering.columns == ("x", "y")
    np.testing.assert_array_equal(found.summary()["extent"], expected.summary()["extent"])


@pytest.mark.parametrize("columns", [FEW, MANY])
def test_outlier_scores_and_new_rows(client, columns):
    points, new = make("duplicates", columns), make("gaussian", columns, 90)
    found, expected = (
        valleys.LocalOutlierFactor(4, novelty=True).fit(X) for X in (chunked(points), points)
    )
    np.testing.assert_array_equal(found.negative_outlier_factor_, expected.negative_outlier_factor_)
    np.testing.assert_array_equal(found.score_samples(chunked(new)), expected.score_samples(new))


@pytest.mark.parametrize("name", ["OPTICS", "DBSCAN", "HDBSCAN"])
def test_estimators(client, name):
    points = make("blobs")
    found, expected = (getattr(valleys, name)().fit(X) for X in (chunked(points), points))
    np.testing.assert_array_equal(found.labels_, expected.labels_)


def test_a_result_predicts_under_a_later_client(cluster):
    points = make("blobs")
    with Client(cluster):
        clusters = valleys.cluster(da.from_array(points, chunks=(200, 1)))
        clusters.predict(points[:1])
    with Client(cluster):
        np.testing.assert_array_equal(clusters.predict(points), clusters.labels)


@pytest.mark.parametrize(("columns", "kind"), [(FEW, RegionSearch), (MANY, RunSearch)])
def test_chunks_are_even_and_answer_for_some_sites(client, columns, kind):
    points = make("gaussian", columns, 2000)
    points[0] = 0  # In many columns this is nearest to almost every row.
    with Job() as job:
        search = choose_search(check_space(chunked(points)), job)
        some = search.neighbours(3, queries=range(400, 1100))
    assert isinstance(search, kind)
    assert np.diff(search.firsts).max() < 0.35 * len(points)
    cores = valleys.optics(points, 3).core_distances
    np.testing.assert_array_equal(some.radii, cores[search.sites.rows[400:1100]])


def test_in_few_columns_a_chunk_meets_only_those_around_it(client, monkeypatch):
    submitted, submit = [], Tasks.submit
    monkeypatch.setattr(
        Tasks, "submit", lambda *call, **at: submitted.append(call[1]) or submit(*call, **at)
    )
    with Job() as job:
        search = choose_search(check_space(chunked(make("gaussian", 1, 3200))), job)
        search.neighbours(5)
    assert len(search.chunks) == 16
    assert submitted.count(lists.search_remote) <= 2 * 16


def test_masses_of_ties_are_refused(client, monkeypatch):
    monkeypatch.setattr(RunSearch, "edge_budget", lambda *_: 5000)
    with pytest.raises(TooManyEdges, match="tied"):
        valleys.optics(chunked(np.eye(MANY)))


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (np.nan, {}, "NaN, first in row 401, column 0"),
        (95, {"metric": "earth"}, "Row 401 has the latitude 95"),
        (0, {"metric": "canberra"}, "cannot run on Dask"),
        (0, {"metric": "seuclidean"}, "needs metric_params"),
    ],
)
def test_bad_input_is_named_as_on_one_machine(client, value, options, message):
    points = make("gaussian")
    points[401, 0] = value
    with pytest.raises(ValueError, match=message):
        valleys.optics(chunked(points), **options)


@pytest.mark.parametrize(("shape", "message"), [((0, 2), "no rows"), ((5,), "2 axes")])
def test_a_wrong_shape_is_refused(client, shape, message):
    with pytest.raises(ValueError, match=message):
        valleys.optics(da.zeros(shape))


def test_without_a_client_the_way_on_is_named():
    with pytest.raises(ValueError, match="no Dask client is active"):
        valleys.optics(chunked(make("blobs")))


def test_an_unreachable_scheduler_is_named():
    # The port is ours, and nothing listens on it.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}"):
            connect(address)


def test_ctrl_c_cancels_the_tasks(cluster, client, monkeypatch):
    gather = Tasks.gather

    def interrupted(tasks, futures, title=""):
        if title == "Neighbours":
            wait_until(lambda: len(cluster.scheduler.tasks) > len(futures))
            signal.raise_signal(signal.SIGINT)
        return gather(tasks, futures, title)

    monkeypatch.setattr(Tasks, "gather", interrupted)
    # The traceback stays, as in a notebook, and with it every future.
    with pytest.raises(KeyboardInterrupt) as _traceback:
        valleys.optics(chunked(make("gaussian", MANY)))
    wait_until(lambda: not cluster.scheduler.tasks)


def test_a_killed_worker_costs_only_time(cluster, client, monkeypatch):
    edge_finder, victims = RunSearch.edge_finder, []

    def after_a_death(search, forest):
        holder = client.who_has(search.chunks[:1])[search.chunks[0].key][0]
        victims.extend(one for one in cluster.workers.values() if one.worker_address == holder)
        psutil.Process(victims[0].pid).kill()
        return edge_finder(search, forest)

    monkeypatch.setattr(RunSearch, "edge_finder", after_a_death)
    assert_same_as_local(make("blobs", MANY), progress=True)
    assert len(victims) == 1
