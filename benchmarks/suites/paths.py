"""What each special path buys: the time with it, and with the general path in its place."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np

import shapes
import valleys
from harness import Bench, installed, show_seconds, timed
from valleys.ordering.walks import tree as tree_walk
from valleys.search.interface import Ability

# The path, its input in words, a function that makes that, the call, and what turns the path off.
Case = tuple[str, str, Callable[[], Any], Callable[[Any], Any], AbstractContextManager[Any]]

optics = partial(valleys.optics, min_samples=10, n_jobs=1)


def off(name: str, value: Any) -> AbstractContextManager[Any]:
    return patch(f"valleys.{name}", value)


def returns(value: Any) -> Callable[..., Any]:
    return lambda *_: value


def dbscan(eps: float) -> Callable[[Any], Any]:
    return valleys.DBSCAN(eps, min_samples=10, n_jobs=1).fit


@cache
def groups(rows: int, columns: int, count: int = 40, apart: float = 4) -> np.ndarray:
    return shapes.groups(rows, columns, count, apart)


def slabs() -> np.ndarray:
    rng = np.random.default_rng(0)
    return np.c_[5 * rng.integers(3, size=30_000), rng.random((30_000, 2))]


def coded(code: float = -999_999) -> np.ndarray:
    points = np.random.default_rng(0).normal(size=(4000, 30))
    points[::3, 0] = code
    return points


def dated() -> np.ndarray:
    return np.c_[groups(10_000, 99, 1), 1.7e9 + 86_400 * (np.arange(10_000) % 2)]


def near_duplicates() -> np.ndarray:
    points = groups(10_000, 100, 1).copy()
    points[::3] = points[0] + 1e-8 * points[::3]
    return points


def mostly_zeros() -> np.ndarray:
    values = np.random.default_rng(0).random((4000, 4000))
    return np.where(values < 0.004, values, 0)


def walks() -> Iterator[Case]:
    few, many = partial(groups, 300, 2), partial(groups, 200_000, 2)
    no_tree = off("search.tree.search.TreeSearch.abilities", Ability.EDGES)
    yield "All pairs for few rows", "300 x 2", few, optics, off("search.costs.is_small", returns(0))
    yield "Stored lists", "200,000 x 2", many, optics, off("search.tree.search.LISTED_IN_TREE", 0)
    yield (
        "The walk in the tree",
        "30,000 x 2, `min_samples=400`",
        partial(groups, 30_000, 2),
        partial(optics, min_samples=400),
        no_tree,
    )
    forest = tree_walk._make_forest
    yield (
        "Stored border edges in that walk",
        "30,000 x 2, `min_samples=400`",
        partial(groups, 30_000, 2),
        partial(optics, min_samples=400),
        off(
            "ordering.walks.tree._make_forest",
            lambda edges: forest(edges._replace(is_listed=False)),
        ),
    )
    by_maxima = partial(optics, metric="chebyshev")
    yield "Lazy Prim", "30,000 x 3 in slabs, chebyshev", slabs, by_maxima, no_tree
    yield (
        "The walk on several threads",
        "1,000,000 x 2, all cores",
        partial(shapes.blobs, 1_000_000),
        partial(optics, n_jobs=None),
        off("search.costs.SHARED_WALK", np.inf),
    )
    yield (
        "All pairs by formula",
        "8,000 x 32, `min_samples=3000`",
        partial(groups, 8000, 32),
        partial(optics, min_samples=3000),
        off("search.tiles.search.TileSearch.by_rows", lambda search: search),
    )
    yield (
        "Rows of distances inside the kernel",
        "3,000 x 8, canberra",
        partial(groups, 3000, 8),
        partial(optics, metric="canberra"),
        off("search.direct._MOST_COPIED", 0),
    )


def searches() -> Iterator[Case]:
    low, high = partial(groups, 200_000, 2), partial(groups, 30_000, 64)
    tiles, no_tree = "search.tiles", off("search.costs.TREE_COLUMNS", 0)
    yield "The tree", "100,000 x 2", partial(groups, 100_000, 2), optics, no_tree
    yield "Sorted ranks", "200,000 x 2", low, optics, off("search.tree.nearest.MAX_RANKS", 0)
    no_spares = off("search.boruvka._Rounds._spare_edges", lambda _: [])
    blobs, pairs = partial(shapes.blobs, 200_000), partial(optics, min_samples=2)
    yield "Edges kept between rounds", "200,000 x 2, `min_samples=2`", blobs, pairs, no_spares
    cloud, no_integers = partial(groups, 10_000, 256, 1), off(f"{tiles}.integers._MOST_LOSS", 0)
    yield "Tiles in 16 bits", "10,000 x 256, noise", cloud, optics, no_integers
    vectors, no_bytes = partial(shapes.embeddings, 20_000), off(f"{tiles}.bytes._MOST_SHARE", 0)
    yield "Tiles in 8 bits", "20,000 x 384, generated vectors", vectors, optics, no_bytes
    both_ways = off(f"{tiles}.search.MOST_KEPT_ROOM", 0)
    yield "One triangle of tiles", "10,000 x 256, noise", cloud, optics, both_ways
    for path, switch in {
        "Floors between cells": off(f"{tiles}.centres.fill_floors", returns(None)),
        "One query of each component first": off(f"{tiles}.edges._FEW", np.inf),
        "Pivots for the worst served rows": off(f"{tiles}.pivots._DRAWS", 1),
    }.items():
        yield path, "30,000 x 64 in 40 groups", high, optics, switch
    mixed = off(f"{tiles}.centres._by_group", lambda keys, _: keys.argsort())
    noisy = partial(shapes.blobs, 30_000, 64)
    yield "Outliers last", "30,000 x 64, blobs with noise", noisy, optics, mixed
    open_gaps = off(f"{tiles}.dense.find_gaps", returns(None))
    yield "Closed gaps", "4,000 x 30, -999999 in one column", coded, optics, open_gaps
    no_step = off(f"{tiles}.gaps._MOST_LOSS", 0)
    yield "Tiles across a step", "10,000 x 100, two days in seconds", dated, optics, no_step
    no_far = off("ordering.walks.far._FAR", np.inf)
    huge = partial(coded, -1e30)
    yield "Lists with lazy far edges", "4,000 x 30, -1e30 in one column", huge, optics, no_far
    as_others = off(f"{tiles}.near_duplicates._MOST_SHARE", 0)
    yield "Near duplicates", "10,000 x 100, a third near copies", near_duplicates, optics, as_others
    never_sparse = off(f"{tiles}.sparse.SPARSE_ENTRY", np.inf)
    yield "Zeros made sparse", "4,000 x 4,000, 0.4% filled", mostly_zeros, optics, never_sparse


def dbscans() -> Iterator[Case]:
    yield (
        "DBSCAN over all pairs",
        "200 x 8",
        partial(groups, 200, 8),
        dbscan(3),
        off("search.costs.SMALL_FOR_DBSCAN", 0),
    )
    yield (
        "DBSCAN with no lists",
        "200,000 x 2",
        partial(groups, 200_000, 2),
        dbscan(0.1),
        off("search.tree.search.TreeSearch.abilities", Ability.EDGES),
    )
    yield (
        "DBSCAN by lists",
        "10,000 x 64",
        partial(groups, 10_000, 64),
        dbscan(10),
        off("search.tiles.search.TileSearch.abilities", Ability.NONE),
    )


def on_dask() -> Iterator[Case]:
    import dask.array

    def chunked() -> Any:
        return dask.array.from_array(groups(12_000, 260, 12), chunks=(3000, -1))

    module = "search.distributed.search"
    from valleys.search.distributed.search import DaskSearch

    for path, switch in {
        "Runs that meet in one pass": off(f"{module}.RunSearch.answer", DaskSearch.answer),
        "Shortcuts between runs": off(f"{module}.RunSearch.edge_finder", DaskSearch.edge_finder),
    }.items():
        yield path, "12,000 x 260 in 12 groups", chunked, optics, switch


def run(bench: Bench) -> None:
    bench.table("Special paths, on one thread unless noted")
    compare(bench, [*walks(), *searches(), *dbscans()])
    bench.table("Special paths on Dask, with two workers")
    if installed("distributed") and any(bench.wants(case[0]) for case in on_dask()):
        from distributed import Client

        with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
            compare(bench, list(on_dask()))


def compare(bench: Bench, cases: list[Case]) -> None:
    for path, words, make, call, switch in cases:
        if not bench.wants(path):
            continue
        data, seconds = make(), []
        for state in nullcontext(), switch:
            with state:
                seconds.append(timed(partial(call, data)).seconds)
        bench.row(
            {
                "Path": path,
                "Input": words,
                "With": show_seconds(seconds[0]),
                "Without": show_seconds(seconds[1]),
                "Gain": f"{seconds[1] / seconds[0]:.2f}",
            }
        )
