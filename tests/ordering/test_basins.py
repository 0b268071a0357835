from unittest.mock import Mock, patch

import numpy as np
import pytest

import naive
import samples
import valleys
from valleys.ordering.walks import basins, levels, lists
from valleys.runtime.job import Job
from valleys.search.tree.search import TreeSearch
from valleys.space.space import check_space


def stored_graph(points, min_samples, max_eps, weights):
    """The sites, their finished walk on one thread, and its graph."""
    space = check_space(points, sample_weight=weights)
    search = TreeSearch(space, Job(1))
    with patch.object(lists, "walk_graph", wraps=lists.walk_graph) as spy:
        lists.walk_lists(search, min_samples, max_eps)
    return search.sites, *spy.call_args.args[:2]


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_any_levels_give_the_walk_of_one_thread(shape, monkeypatch):
    monkeypatch.setattr(basins, "_BATCH_ROWS", 20)
    monkeypatch.setattr(basins, "_BATCH_BASINS", 3)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        points = samples.points(shape, rng, 300, rng.integers(1, 4))
        distance = naive.distances(points[:2])[0, 1]
        case = points, rng.choice([1, 2, 3, 5, 12]), rng.choice([np.inf, distance / 4])
        sites, expected, graph = stored_graph(*case, samples.weights(rng, 300))
        frontier = lists.make_frontier(sites)
        with Job(3) as job:
            guide = levels.Levels(job)
            guide.by_patch = np.r_[0, np.inf, rng.choice(expected.plot, rng.integers(1, 9))]
            guide.patches = rng.integers(len(guide.by_patch), size=sites.size, dtype=np.int32)
            basins.walk_basins(frontier, graph, guide, job)
        for field in "order", "plot", "sources":
            np.testing.assert_array_equal(getattr(frontier, field), getattr(expected, field))


@pytest.mark.parametrize("max_eps", [np.inf, 0.15])
def test_threads_walk_most_of_a_large_input(max_eps, monkeypatch):
    monkeypatch.setattr(basins, "_follow", spy := Mock(wraps=basins._follow))
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(80_000, 2)) + 9 * rng.integers(5, size=(80_000, 2))).round(2)

    ordering = valleys.optics(points, 8, max_eps, n_jobs=2)

    naive.assert_same_ordering(ordering, valleys.optics(points, 8, max_eps, n_jobs=1))
    walked = np.concatenate([call.args[-1] for call in spy.call_args_list])
    sizes = walked["stop"] - walked["start"]
    assert sizes.sum() > len(points) / 2
    assert sizes.max() < len(points) / 5
