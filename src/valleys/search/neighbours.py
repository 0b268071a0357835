"""Neighbour lists, as every search gives them."""

from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats, Integers


class Neighbours(NamedTuple):
    """Neighbour lists. List i is ``sites[starts[i]:starts[i + 1]]``, in no particular order."""

    owners: Integers  # Whose each list is: a site, or a row of the outside points.
    radii: Floats  # The least distance within which the weight asked for lies; or inf.
    starts: Integers
    sites: Integers
    distances: Floats  # Beside ``sites``. A lean answer may leave this empty.

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    def part(self, start: int, stop: int) -> "Neighbours":
        """Some successive lists, without a copy of their entries."""
        starts, own = self.starts[start : stop + 1], slice(start, stop)
        entries = slice(starts[0], starts[-1])
        fields = self.owners[own], self.radii[own], starts - starts[0]
        return Neighbours(*fields, self.sites[entries], self.distances[entries])

    def entries(self, chosen: Integers) -> Integers:
        """Where the entries of some of the lists are."""
        lengths = self.lengths[chosen]
        offsets = self.starts[chosen] - lengths.cumsum() + lengths
        return offsets.repeat(lengths) + np.arange(lengths.sum())

    def take(self, chosen: Integers) -> "Neighbours":
        """Some of the lists, in the given order."""
        if np.array_equal(chosen, np.arange(len(self.owners))):
            return self
        entries, starts = self.entries(chosen), np.r_[0, self.lengths[chosen].cumsum()]
        owners, radii = self.owners[chosen], self.radii[chosen]
        return Neighbours(owners, radii, starts, self.sites[entries], self.distances[entries])
