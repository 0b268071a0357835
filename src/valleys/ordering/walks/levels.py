"""For each site, a cost below which it is joined to only a small share of the others.

A walk that keeps below a component's cheapest edge out stays inside it, so Borůvka's rounds give
these for free. They only guide how the walk is shared among threads, and never change its result.
"""

import numpy as np

from valleys.runtime.arrays import INDEX, Floats, Integers
from valleys.runtime.job import Job
from valleys.search.forest import Forest

# A thread's longest piece of the walk, as a share of the sites.
_LARGEST_SHARE = 1 / 10
# Components are followed once they have so many sites on average. Smaller ones are not worth it.
_LEAST_SIZE = 32


class Levels:
    """The components of an early round are the *patches*. Sites in none have the patch 0."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._roots: Integers = np.empty(0, INDEX)
        self.patches: Integers = np.empty(0, INDEX)  # By site; empty until a round is followed.
        self.by_patch: Floats = np.zeros(1)

    def follow(self, forest: Forest, roots: Integers, sizes: Integers) -> None:
        """Take note of a round, in which ``forest.best`` holds the cheapest edges out."""
        count = len(forest.component)
        if not len(self.patches):
            if len(roots) * _LEAST_SIZE > count:
                return
            numbers = np.zeros(count, INDEX)
            numbers[roots] = 1 + np.arange(len(roots))
            self._roots, self.by_patch = roots, np.zeros(1 + len(roots))
            self.patches = self._job.take(numbers, forest.component)
        owners = forest.component[self._roots]
        exits = np.where(sizes[owners] <= count * _LARGEST_SHARE, forest.best[owners], 0)
        self.by_patch[1:] = np.maximum(self.by_patch[1:], exits)
