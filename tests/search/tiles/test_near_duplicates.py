import numpy as np
import pytest

import naive
import samples
from valleys.ordering.optics import order_sites
from valleys.runtime.job import Job
from valleys.search.tiles import near_duplicates, search
from valleys.space.space import check_space


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_near_copies_get_the_ordering_of_all_pairs(metric, monkeypatch):
    proven = []

    def counted(*call):
        parts = near_duplicates.list_near_duplicates(*call)
        proven.extend(len(part.owners) for part in parts)
        return parts

    monkeypatch.setattr(search, "list_near_duplicates", counted)
    monkeypatch.setattr(near_duplicates, "_LEAST_SIZE", 1)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        points, weights = rng.normal(size=(600, 50)), samples.weights(rng, 600)
        # Two sets of them, with fringes at every distance, and in one of those a closer set.
        spreads = np.r_[[1e-13] * 100, [1e-9] * 200, 10 ** rng.uniform(-9, 0, 60)]
        points[:360] = points[400 + (np.arange(360) > 180)] + spreads[:, None] * points[:360]
        space = check_space(points, metric, sample_weight=weights)
        count, radius = int(rng.choice([1, 3, 8])), rng.choice([np.inf, np.inf, 1e-8])
        with Job(2) as job:
            found, expected = (
                order_sites(search.TileSearch(space, job), count, radius, walk=walk)
                for walk in ("lists", "rows")
            )
        naive.assert_same_ordering(found, expected)
    assert sum(proven) > 1000
