from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse

import naive
import samples
import valleys
from valleys.ordering import direct_walk
from valleys.ordering import optics as engine
from valleys.search.direct import DirectSearch
from valleys.search.tiles.search import TileSearch


def test_a_walk_goes_on_after_each_look_at_ctrl_c(monkeypatch):
    monkeypatch.setattr(direct_walk, "_STEP_CELLS", 20_000)
    points = samples.points("rounded", np.random.default_rng(0), 300, 2)
    naive.assert_same_ordering(valleys.optics(points, 30), naive.optics(points, 30))


@pytest.mark.parametrize(
    ("store", "kind"), [(np.array, DirectSearch), (sparse.csr_array, TileSearch)]
)
def test_long_lists_in_many_columns_give_way_to_all_pairs(store, kind, searched, monkeypatch):
    monkeypatch.setattr(TileSearch, "edge_budget", lambda search, count: 1000)
    monkeypatch.setattr(engine, "walk_all", spy := Mock(wraps=direct_walk.walk_all))
    points = samples.points("duplicates", np.random.default_rng(0), 300, 260)

    ordering = valleys.optics(store(points), 200)

    naive.assert_same_ordering(ordering, naive.optics(points, 200))
    assert type(spy.call_args.args[0]) is kind
