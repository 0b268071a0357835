from unittest.mock import Mock

import numpy as np
import pytest

import naive
import samples
import valleys
from valleys.ordering.optics import order_space
from valleys.ordering.plan import Plan
from valleys.ordering.walks import basins, graph, threaded
from valleys.runtime.job import Job
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_basins_of_any_size_give_the_walk_of_one_thread(shape, monkeypatch):
    monkeypatch.setattr("valleys.ordering.walks.lists._is_worth_threads", lambda search: True)
    monkeypatch.setattr(threaded, "_BATCH_ROWS", 20)
    monkeypatch.setattr(threaded, "_BATCH_TASKS", 3)
    monkeypatch.setattr(basins, "_BLOCK", 70)
    monkeypatch.setattr(graph, "_BLOCK", 50)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        monkeypatch.setattr(basins, "_LARGEST_SHARE", rng.choice([0, 0.1, 0.3, 1]))
        points = samples.points(shape, rng, 300, rng.integers(1, 4))
        space = check_space(points, sample_weight=samples.weights(rng, 300))
        distance = naive.distances(points[:2])[0, 1]
        case = space, rng.choice([1, 2, 3, 5, 12]), rng.choice([np.inf, distance / 4])

        ordering = order_space(*case, Job(3), plan=Plan(TreeSearch, "lists"))

        naive.assert_same_ordering(ordering, order_space(*case, Job(1)))


@pytest.mark.parametrize("max_eps", [np.inf, 0.15])
def test_threads_walk_most_of_a_large_input(max_eps, monkeypatch):
    monkeypatch.setattr(threaded, "_follow", spy := Mock(wraps=threaded._follow))
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(80_000, 2)) + 9 * rng.integers(5, size=(80_000, 2))).round(2)

    ordering = valleys.optics(points, 8, max_eps, n_jobs=2)

    naive.assert_same_ordering(ordering, valleys.optics(points, 8, max_eps, n_jobs=1))
    walked = np.concatenate([call.args[-1] for call in spy.call_args_list])
    sizes = walked["stop"] - walked["start"]
    assert sizes.sum() > len(points) / 2
    assert sizes.max() < len(points) / 5
