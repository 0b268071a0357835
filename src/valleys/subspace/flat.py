"""Flats (points, lines, planes and so on), and how they lie in each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from valleys.runtime.arrays import Flags, Floats, Integers


class Flat(NamedTuple):
    centre: Floats
    basis: Floats  # (dimension, column), orthonormal
    radius: float = 0.0  # How far from it a cluster reaches.

    def distances(self, points: Floats) -> Floats:
        gaps = points - self.centre
        gaps -= gaps @ self.basis.T @ self.basis
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps))


def axes_basis(narrow: Flags) -> Floats:
    """Return the unit vectors of the columns that are not narrow."""
    return np.eye(len(narrow))[~narrow]


def link(flats: Sequence[Flat], lies_in: Flags) -> Integers:
    """Return the (child, parent) edges between flats that are sorted by rising dimension.

    ``lies_in[a, b]`` says whether a is within b. An edge is left out where a parent of lower
    dimension leads there anyway. A flat that lies in none has the parent -1.
    """
    dimensions = np.array([len(flat.basis) for flat in flats])
    edges: list[tuple[int, int]] = []
    for child, dimension in enumerate(dimensions):
        parents: list[int] = []
        for other in np.flatnonzero(lies_in[child] & (dimensions > dimension)).tolist():
            if not lies_in[parents, other].any():
                parents.append(other)
        edges.extend((child, parent) for parent in parents or [-1])
    return np.array(edges, np.intp).reshape(-1, 2)


class Found(NamedTuple):
    """What an extraction returns."""

    labels: Integers
    flats: list[Flat]  # By label, and so by rising dimension.
    edges: Integers

    def below(self, dimension: int) -> "Found":
        """Keep the flats of a lower dimension. The rows of the others become noise."""
        count = sum(len(flat.basis) < dimension for flat in self.flats)
        labels = np.where(self.labels < count, self.labels, -1)
        lies_in = np.zeros((len(self.flats), len(self.flats) + 1), bool)
        lies_in[*self.edges.T] = True
        return Found(labels, self.flats[:count], link(self.flats[:count], lies_in[:count, :count]))
