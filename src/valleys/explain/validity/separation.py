"""The cheapest edge from each cluster to another, which is one round of Borůvka's algorithm."""

from contextlib import suppress

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.forest import Forest, join_edges
from valleys.search.interface import Ability, Search, TooManyEdges
from valleys.space.space import Space

_BLOCK_ROWS = 64


def separations(space: Space, labels: Integers, cores: Floats, count: int, job: Job) -> Floats:
    """For so many clusters of the rows. An edge costs the largest of its length and its cores."""
    search, least = choose_search(space, job), np.full(count, np.inf)
    site_of_row, left = search.sites.of_rows(), np.arange(len(space))
    if Ability.EDGES in search.abilities:
        # The copy with the least core stands for a site. Copies in other clusters are left over.
        site_cores, site_labels = np.full(search.sites.size, np.inf), labels[search.sites.rows]
        np.minimum.at(site_cores, site_of_row, cores)
        is_least = cores == site_cores[site_of_row]
        site_labels[site_of_row[is_least]] = labels[is_least]
        with suppress(TooManyEdges):
            _by_edges(search, site_labels, site_cores, least)
            left = np.flatnonzero(labels != site_labels[site_of_row])

    def by_rows(start: int, stop: int) -> Floats:
        found = np.full(count, np.inf)
        for row in left[start:stop]:
            distances = search.edges_from(int(site_of_row[row]))[1][site_of_row]
            costs = np.maximum(np.maximum(distances, cores), cores[row])
            costs[labels == labels[row]] = np.inf
            np.minimum.at(found, labels, costs)
            found[labels[row]] = min(found[labels[row]], costs.min())
        return found

    for found in search.job.map(by_rows, len(left), _BLOCK_ROWS, "Separation"):
        np.minimum(least, found, out=least)
    return least


def _by_edges(search: Search, labels: Integers, cores: Floats, least: Floats) -> None:
    roots = np.empty(len(least), INDEX)
    roots[labels] = search.all_sites
    forest = Forest(roots[labels], cores, cores.copy(), np.full(len(cores), np.inf))
    edges = join_edges(search.edge_finder(forest)(search.all_sites))
    np.minimum.at(least, labels[edges["source"]], edges["cost"])
