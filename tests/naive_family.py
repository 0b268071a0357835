"""Textbook versions of the outlier scores, on a full distance matrix."""

import numpy as np


def _neighbourhoods(matrix, count):
    """Each row's radius, which is never 0 while some point differs, and who lies within it."""
    radii = np.sort(matrix, axis=1)[:, count - 1]
    nearest = np.where(matrix > 0, matrix, np.inf).min(axis=1)
    radii = np.where((radii == 0) & (nearest < np.inf), nearest, radii)
    return radii, matrix <= radii[:, None]


def _factors(matrix, count, with_self, new=None):
    radii, members = _neighbourhoods(matrix, count)
    if not radii.any():
        return np.ones(len(matrix))
    np.fill_diagonal(members, with_self)
    densities = own = 1 / np.mean(np.maximum(radii, matrix), axis=1, where=members)
    if new is not None:
        _, members = _neighbourhoods(new, count - 1)
        own = 1 / np.mean(np.maximum(radii, new), axis=1, where=members)
    return members @ densities / members.sum(axis=1) / own


def lof(matrix, n_neighbors, new=None):
    """Score the matrix's rows, or the points whose distances to them are ``new``."""
    return _factors(matrix, n_neighbors + 1, False, new)


def optics_of(matrix, min_samples):
    return _factors(matrix, min_samples, True)
