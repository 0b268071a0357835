import numpy as np
import pytest
from scipy import sparse

import samples
from valleys.runtime.job import Job
from valleys.search.tiles import integers
from valleys.search.tiles.bytes import ByteSquares
from valleys.search.tiles.dense import DenseFilter
from valleys.search.tiles.floats import FloatLargest, FloatMagnitudes, FloatSquares
from valleys.search.tiles.integers import IntegerLargest, IntegerMagnitudes, IntegerSquares
from valleys.search.tiles.sparse import SparseFilter
from valleys.space.space import check_space

POWERS = [0.25, 1, 1.5, 2, 3, 7.3, np.inf]


def bounds_and_truths(kind, points, power):
    """All pairs' bounds, and their reduced distances in the same unit."""
    space = check_space(points, "minkowski", {"p": power})
    with Job(1) as job:
        filter = kind(space, job)
    rows, count = filter.sites.rows, filter.sites.size
    lists = filter.shortlist(filter.vectors, rows, np.full(count, np.inf, np.float32), count + 1)
    assert (lists.lengths[:count] == count).all()
    targets = rows[lists.sites[:count, :count].ravel()]
    truths = filter.vectors.reduced(rows.repeat(count), filter.vectors, targets)
    with np.errstate(over="ignore"):
        return lists.bounds[:count, :count].ravel(), truths * filter.error_bound.unit


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize(
    ("kind", "store"), [(DenseFilter, np.array), (SparseFilter, sparse.csr_array)]
)
def test_no_bound_exceeds_its_distance(kind, store, power):
    for seed, shape in enumerate([*samples.SHAPES] * 2):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, 36, rng.choice([1, 3, 40, 400]))
        # Pairs whose gaps are as small as the rounding to float32.
        points[::2] = points[1::2] * (1 + rng.normal(size=points[1::2].shape) * 2.0**-23)
        bounds, truths = bounds_and_truths(
            kind, store(points * 2.0 ** rng.integers(-60, 60)), power
        )
        assert (bounds <= truths).all()


@pytest.mark.parametrize("power", POWERS)
def test_bounds_stay_sharp_beside_an_offset_and_an_outlier(power):
    points = np.random.default_rng(0).normal(size=(80, 50)) + 1e9
    points[3] = 1e20
    bounds, truths = bounds_and_truths(DenseFilter, points, power)
    assert np.median(bounds[truths > 0] / truths[truths > 0]) > 0.95


@pytest.mark.parametrize("power", [1, 2, np.inf])
def test_no_bound_in_whole_numbers_exceeds_its_distance(power, monkeypatch):
    monkeypatch.setattr(integers, "_MOST_LOSS", 10)
    monkeypatch.setattr("valleys.search.tiles.bytes._MOST_SHARE", 0)
    for seed, shape in enumerate([*samples.SHAPES] * 3):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, 150, rng.choice([1, 2, 3, 17, 400]))
        # Pairs about a step apart, and rows beyond the sample's reach, which get clipped.
        points[:6] = points[6:12] * (1 + rng.normal(size=points[:6].shape) * 2.0**-14)
        points[12:15] *= 10.0 ** rng.uniform(0, 3, (3, 1))
        bounds, truths = bounds_and_truths(
            DenseFilter, points * 2.0 ** rng.integers(-60, 60), power
        )
        assert (bounds <= truths).all()


@pytest.mark.parametrize("columns", [1, 5, 127, 128, 129, 400, 1000])
def test_no_bound_in_bytes_exceeds_its_distance(columns, monkeypatch):
    for name, value in {"_LEAST_COLUMNS": 0, "_MOST_SHARE": 1, "_MOST_MISTAKEN": np.inf}.items():
        monkeypatch.setattr(f"valleys.search.tiles.bytes.{name}", value)
    rng = np.random.default_rng(columns)
    points = rng.normal(size=(200, columns))
    # Rows that fill their halves to the brim, with the same signs and with opposite ones.
    points[:3] = np.array([[1e3], [1.01e3], [-1e3]]) * np.sign(points[3])
    points[4:8] *= 100 * (rng.random((4, columns)) < 0.05)
    points[8:10] = points[10:12] * (1 + rng.normal(size=(2, columns)) * 2.0**-6)
    points *= 2.0 ** rng.integers(-60, 60)
    bounds, truths = bounds_and_truths(DenseFilter, points, 2)
    assert (bounds <= truths).all()
    if columns > 100:
        assert type(DenseFilter(check_space(points), Job(1)).quantiser.rule) is ByteSquares
        assert np.median(bounds[truths > 0] / truths[truths > 0]) > 0.9


@pytest.mark.parametrize(
    ("metric", "rules"),
    [
        ("euclidean", [ByteSquares, IntegerSquares, FloatSquares]),
        ("manhattan", [IntegerMagnitudes, IntegerMagnitudes, FloatMagnitudes]),
        ("chebyshev", [IntegerLargest, IntegerLargest, FloatLargest]),
    ],
)
def test_whole_numbers_give_way_to_floats_in_tight_clusters(metric, rules):
    rng = np.random.default_rng(0)
    noise, centres = rng.normal(size=(300, 50)), rng.normal(size=(3, 50)).repeat(100, 0)
    for apart, rule in zip([1, 10, 1e4], rules, strict=True):
        space = check_space(noise + apart * centres, metric)
        with Job(1) as job:
            assert type(DenseFilter(space, job).quantiser.rule) is rule
