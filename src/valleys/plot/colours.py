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

    The colours take turns along the plot, and each then rests for as many rows as its cluster has,
    so that a few specks between two wide valleys do not bring it round again. One is passed over if
    a cluster that has it touches this one, in the plot or along an edge of the spanning tree.
    """
    tree, sizes = clusters.tree, np.bincount(clusters.labels + 1)[1:].tolist()
    nodes = np.flatnonzero(tree.label >= 0)
    labels = tree.label[nodes[np.argsort(tree.start[nodes], kind="stable")]]
    # A cut's valleys follow each other and never nest, and the explorer colours them by itself.
    contacts = {} if clusters.method == "threshold" else _contacts(clusters)
    colours, colour, passed = [NOISE] * len(sizes), NOISE, 0
    rests_until = dict.fromkeys(range(NOISE + 1, len(PALETTE)), 0)
    for label in labels.tolist():
        queue = [one for one in sorted(rests_until, key=rests_until.__getitem__) if one != colour]
        touching = [(colours[other], count) for other, count in contacts.get(label, ())]
        colour = queue[0]
        if any(colour == taken for taken, _ in touching):
            colour = min(queue, key=lambda one: sum(n for taken, n in touching if taken == one))
        passed += sizes[label]
        colours[label], rests_until[colour] = (
            colour,
            max(rests_until[colour], passed + sizes[label]),
        )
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
