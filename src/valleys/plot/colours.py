"""The clusters' colours, which are the same in every figure, the terminal and the explorer."""

from collections import defaultdict

import numpy as np

from valleys.extraction.tree import look_up
from valleys.pipeline.clusters import Clusters
from valleys.runtime.arrays import Integers

NOISE = 0
# Grey for noise, five of Okabe and Ito's colours, and three more. Any two are over 14 apart in
# CIELAB under simulated protanopia, deuteranopia and tritanopia.
PALETTE = (
    "#c4c8ce",
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#a3235a",
    "#7b4fd6",
    "#88cc66",
)


def cluster_colours(clusters: Clusters) -> Integers:
    """Return each label's index in the palette.

    The colours take turns along the plot. One is passed over if a cluster that has it touches
    this one, in the plot or along an edge of the spanning tree.
    """
    tree, turns = clusters.tree, len(PALETTE) - 1
    nodes = np.flatnonzero(tree.label >= 0)
    labels = tree.label[nodes[np.argsort(tree.start[nodes], kind="stable")]]
    # A cut's valleys follow each other and never nest, and the explorer colours them by itself.
    contacts = {} if clusters.method == "threshold" else _contacts(clusters)
    colours, colour = [NOISE] * (clusters.labels.max() + 1), NOISE
    for label in labels.tolist():
        before, colour = colour, colour % turns + 1
        touching = [(colours[other], count) for other, count in contacts.get(label, ())]
        if any(colour == taken for taken, _ in touching):
            others = [(before + step) % turns + 1 for step in range(turns - 1)]
            colour = min(others, key=lambda one: sum(n for taken, n in touching if taken == one))
        colours[label] = colour
    return np.array(colours, np.uint8)


def _contacts(clusters: Clusters) -> dict[int, list[tuple[int, int]]]:
    """Return for each label those that it touches, and how often."""
    labels, ordering, width = clusters.labels, clusters.ordering, clusters.labels.max() + 1
    along = labels[ordering.order]
    along = along[along >= 0]
    keys = []
    for one, other in [(along[:-1], along[1:]), (labels, look_up(labels, ordering.predecessor))]:
        unlike = np.flatnonzero((one != other) & (one >= 0) & (other >= 0))
        one, other = one[unlike].astype(np.int64), other[unlike].astype(np.int64)
        keys += [one * width + other, other * width + one]
    contacts = defaultdict(list)
    pairs, counts = np.unique(np.concatenate(keys), return_counts=True)
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        contacts[pair // width].append((pair % width, count))
    return contacts


def row_colours(clusters: Clusters) -> Integers:
    """Return each row's index in the palette."""
    return np.append(cluster_colours(clusters), np.uint8(NOISE))[clusters.labels]
