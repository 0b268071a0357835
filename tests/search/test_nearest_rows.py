import numpy as np
import pytest
from numpy.testing import assert_array_equal

from valleys.search.nearest_rows import sort_lists
from valleys.search.neighbours import Neighbours
from valleys.space.sites import separate_sites


@pytest.mark.parametrize("count", [1, 12, 40])
@pytest.mark.parametrize("skips_owner", [False, True])
def test_lists_are_sorted_by_distance_and_then_by_row(count, skips_owner):
    rng = np.random.default_rng(count)
    sites = separate_sites(np.ones(400, np.int64))
    sites = sites._replace(rows=rng.permutation(sites.rows))
    members = [rng.permutation(400)[:length] for length in (0, 5, 16, 17, 90, 400)]
    starts, entries = np.cumsum([0, *map(len, members)]), np.concatenate(members).astype(np.int32)
    distances = rng.choice([0, 1, 1, 1, 2, np.inf], len(entries))
    lists = Neighbours(entries[starts[:-1]], np.empty(0), starts, entries, distances)

    found = sort_lists(lists, sites, count, skips_owner)

    for number, owner in enumerate(lists.owners):
        own = lists.part(number, number + 1)
        is_kept = (own.distances < np.inf) & ~((own.sites == owner) & skips_owner)
        pairs = sorted(zip(own.distances[is_kept], sites.rows[own.sites[is_kept]], strict=True))
        expected = np.array([*pairs, *[(np.inf, -1)] * count][:count])
        assert_array_equal([found[0][number], found[1][number]], expected.T)
