import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse

import naive
import samples
import valleys
from valleys.ordering import optics as engine
from valleys.ordering.walks import rows
from valleys.search import direct
from valleys.search.direct import FoldedSearch
from valleys.search.tiles.search import TileSearch
from valleys.space import formulas


def test_a_walk_goes_on_after_each_look_at_ctrl_c(monkeypatch):
    monkeypatch.setattr(rows, "_STEP_CELLS", 20_000)
    points = samples.points("rounded", np.random.default_rng(0), 300, 2)
    naive.assert_same_ordering(valleys.optics(points, 30), naive.optics(points, 30))


@pytest.mark.parametrize(
    ("store", "kind"), [(np.array, FoldedSearch), (sparse.csr_array, TileSearch)]
)
def test_long_lists_in_many_columns_give_way_to_all_pairs(store, kind, searched, monkeypatch):
    monkeypatch.setattr(TileSearch, "edge_budget", lambda search, count: 1000)
    monkeypatch.setattr(engine, "walk_rows", spy := Mock(wraps=rows.walk_rows))
    points = samples.points("duplicates", np.random.default_rng(0), 300, 260)

    ordering = valleys.optics(store(points), 200)

    naive.assert_same_ordering(ordering, naive.optics(points, 200))
    assert type(spy.call_args.args[0].by_rows()) is kind


def test_the_walks_of_a_graph_go_on_after_each_look_at_ctrl_c(monkeypatch):
    monkeypatch.setattr(rows, "_STEP_EDGES", 700)
    line = np.random.default_rng(0).random(100)
    matrix = abs(line - line[:, None])
    graph, dbscan = sparse.csr_array(matrix), valleys.DBSCAN(0.02, metric="precomputed")

    ordering = valleys.optics(graph, metric="precomputed")

    naive.assert_same_ordering(ordering, naive.optics(line[:, None], 5))
    assert dbscan.fit_predict(graph).tolist() == dbscan.fit_predict(matrix).tolist()


def test_all_pairs_of_much_data_hold_one_copy_of_it(monkeypatch):
    points = np.random.default_rng(0).normal(size=(300, 400))
    expected = valleys.optics(points, metric="cosine")
    monkeypatch.setattr(direct, "_MOST_COPIED", 0)
    monkeypatch.setattr(formulas, "_PART_CELLS", 1)
    valleys.optics(points[:20], metric="cosine")  # Compiling takes memory too.

    tracemalloc.start()
    ordering = valleys.optics(points, metric="cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    naive.assert_same_ordering(ordering, expected)
    assert peak < 1.5 * points.nbytes
