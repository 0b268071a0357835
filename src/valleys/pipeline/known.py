"""``known``: bring a method's clusters in line with the classes that the user knows of some rows.

A cluster with several classes is divided. The pieces of one class then get one number, as after a
merge, so that each keeps its own reach in ``predict``.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from valleys.auto.distinct import find_distinct
from valleys.explain.spreading import divide
from valleys.extraction.clustering import Clustering, from_labels
from valleys.extraction.tree import look_up
from valleys.pipeline.keys import Keys, read_keys
from valleys.pipeline.methods import SUBSPACES
from valleys.pipeline.points import Prepared
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Integers
from valleys.runtime.job import Job
from valleys.space.space import Space
from valleys.tables.cells import is_missing
from valleys.tables.wording import Message, Option


def check_known(settings: Settings, previous: Any) -> None:
    """Refuse what decides in its own way which rows share a cluster."""
    for is_given, other in (
        (previous is not None, Option("previous")),
        (settings.by is not None, Option("by")),
        (settings.algorithm in SUBSPACES, Option("algorithm", settings.algorithm)),
    ):
        if is_given and settings.known is not None:
            raise ValueError(Message("{known} cannot be combined with {}.", other))


def read_classes(data: Any, prepared: Prepared) -> tuple[Keys | None, Prepared]:
    """Return the points' classes, if any is known, and the points."""
    (_, selection, settings), kept = prepared, prepared.kept
    if settings.known is None:
        return None, prepared
    keys = read_keys("known", settings.known, data, len(kept), _is_unknown)
    if selection and selection.gapped is not None:
        # Filling would give a known row with a gap to the nearest cluster, of whatever class.
        gapped = np.where(keys.of_rows[~kept, None] < 0, selection.gapped, np.nan)
        prepared = prepared._replace(selection=replace(selection, gapped=gapped))
    present, of_points = np.unique(np.append(keys.of_rows[kept], -1), return_inverse=True)
    return Keys(keys.values[present[1:]], of_points[:-1] - 1) if present[
        -1
    ] >= 0 else None, prepared


def _is_unknown(cell: str) -> bool:
    return cell == "-1" or is_missing(cell)


def follow_classes(found: Clustering, space: Space, classes: Integers, job: Job) -> Clustering:
    """Cut the clusters into pieces that have one class at most. Known noise is a piece too."""
    labels, is_known, width = found.labels, classes >= 0, classes.max() + 2
    pairs = np.unique(labels[is_known] * width + classes[is_known])
    owners, held = np.divmod(pairs[pairs >= 0], width)
    class_of_label = np.full(found.n_clusters, -1)
    class_of_label[owners] = held
    taken = look_up(class_of_label, labels)
    if len(mixed := np.flatnonzero(np.bincount(owners) > 1)):
        members = np.split(labels.argsort(), np.bincount(labels + 1).cumsum())[1:]
        with Job(job.threads) as own:
            distinct = find_distinct(space, own)
            for rows in map(members.__getitem__, mixed):
                taken[rows] = divide(space, distinct, rows, classes[rows], own)
    taken = np.where(is_known, classes, taken)
    places = np.unique(np.append((labels + 1) * width + taken + 1, 0), return_inverse=True)[1]
    pieces = from_labels(found.ordering, places[:-1] - 1, found.method, found.parameters)
    if found.probabilities is None:
        return pieces
    return replace(pieces, probabilities=np.where(is_known, 1, found.probabilities))


def number_pieces(labels: Integers, classes: Integers) -> Integers:
    """Return each piece's number. The classes come first in their order, and then the others."""
    numbers, is_known = np.arange(labels.max() + 1) + classes.max() + 1, classes >= 0
    numbers[labels[is_known]] = classes[is_known]
    return np.unique(numbers, return_inverse=True)[1]
