"""All that needs a Dask cluster, so that one cluster serves it."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import naive
import samples
import valleys


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # The scheduler's health pages would otherwise compete for one fixed port.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def chunked(points):
    """The points in uneven chunks, two of them empty."""
    rows = len(points)
    return da.from_array(points, chunks=((0, 1, rows // 3, 0, rows - rows // 3 - 1), -1))


def assert_same_as_local(points, *arguments, **options):
    naive.assert_same_ordering(
        valleys.optics(chunked(points), *arguments, **options),
        valleys.optics(points, *arguments, **options),
    )


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(samples.SHAPES)))
def test_few_columns_equal_one_machine(client, seed, shape):
    rng = np.random.default_rng(seed)
    points = samples.points(shape, rng, 500, 1 + seed % 3)
    max_eps = np.inf if seed % 4 else naive.distances(points[:2])[0, 1]
    assert_same_as_local(points, rng.choice([2, 5, 10]), max_eps, samples.weights(rng, 500))


@pytest.mark.parametrize("shape", ["blobs", "islands", "duplicates", "collinear"])
def test_many_columns_equal_one_machine(client, shape):
    rng = np.random.default_rng(len(shape))
    assert_same_as_local(
        samples.points(shape, rng, 1200, 20), 5, np.inf, samples.weights(rng, 1200)
    )
