"""The clusters' colours, which are the same in every figure, the terminal and the explorer."""

import numpy as np

from valleys.extract.clusters import Clusters
from valleys.extract.tree import nearest_marked
from valleys.runtime.arrays import Integers

NOISE = 0
# Grey for noise, five of Okabe and Ito's colours, and three more. Any two are at least 15 apart in
# CIELAB under simulated protanopia, deuteranopia and tritanopia; those that follow each other, 30.
PALETTE = (
    "#c4c8ce",
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#a3235a",
    "#7b4fd6",
    "#e8d84a",
)


def cluster_colours(clusters: Clusters) -> Integers:
    """Return each label's index in the palette. The colours take turns along the plot."""
    tree, turns = clusters.tree, len(PALETTE) - 1
    nodes = np.flatnonzero(tree.label >= 0)
    nodes = nodes[np.argsort(tree.start[nodes], kind="stable")]
    around = np.append(nearest_marked(tree.parent, tree.label >= 0), -1)[tree.parent[nodes]]
    colours, latest_within, colour = {-1: NOISE}, {}, NOISE
    for node, outer in zip(nodes.tolist(), around.tolist(), strict=True):
        # Where clusters nest, a valley also borders on the one around it and on its elder sibling.
        beside = (colour, colours.get(outer), latest_within.get(outer))
        while colour in beside:
            colour = colour % turns + 1
        colours[node] = latest_within[outer] = colour
    by_label = np.zeros(clusters.n_clusters, np.uint8)
    by_label[tree.label[nodes]] = [colours[node] for node in nodes.tolist()]
    return by_label


def row_colours(clusters: Clusters) -> Integers:
    """Return each row's index in the palette."""
    return np.append(cluster_colours(clusters), np.uint8(NOISE))[clusters.labels]
