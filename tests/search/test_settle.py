import numpy as np
import pytest

import naive
import samples
from valleys.runtime.arrays import INDEX
from valleys.search.settle import settle
from valleys.space.space import as_units


@pytest.mark.parametrize("shape", samples.SHAPES)
def test_a_list_is_cut_at_the_weighted_radius(shape):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        length = rng.choice([1, 15, 16, 17, 33, 400])
        distances = np.abs(samples.points(shape, rng, length, 1)[:, 0])
        distances[rng.random(length) < 0.1] = np.inf
        weights, count = rng.integers(25, size=length) / 10, rng.integers(1, length + 2)
        sites = np.arange(length, dtype=INDEX)

        lists = settle(
            sites[:1], np.array([0, length]), sites, distances, as_units(weights), count, np.inf
        )

        assert lists.radii == naive.core_distances(distances[None], count, weights=weights)
        assert lists.sites.tolist() == list(
            sites[(distances <= lists.radii) & (distances < np.inf)]
        )
