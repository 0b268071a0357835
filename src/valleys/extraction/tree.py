"""The Tree value: how clusters nest."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.extraction.table import Table
from valleys.runtime.arrays import Flags, Floats, Integers


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tree:
    """A forest of clusters, with one entry of each array per node. Parents precede children.

    Attributes
    ----------
    parent : ndarray of int
        The node that encloses this one, or -1.
    size : ndarray
        The number of rows in the node and its descendants, or their weight if they have any.
    start, stop : ndarray of int
        The node's span in the plot, ``stop`` excluded. It is for display: a border point can lie
        outside it, and noise inside.
    height : ndarray of float
        The distance at which the node holds together.
    label : ndarray of int
        The label that the node gives to its rows, or -1 if it is not one of the flat clusters.

    Examples
    --------
    >>> import valleys
    >>> ordering = valleys.optics([[0], [1], [2], [10], [11], [12]], min_samples=2)
    >>> tree = valleys.extract.xi(ordering).tree
    >>> tree.parent, tree.size, tree.height
    (array([-1,  0,  0]), array([6, 3, 3]), array([8., 1., 1.]))
    """

    parent: Integers
    size: NDArray[Any]
    start: Integers
    stop: Integers
    height: Floats
    label: Integers

    def __len__(self) -> int:
        return len(self.parent)

    def __repr__(self) -> str:
        return repr(self.table())

    def table(self) -> Table:
        """Return the arrays as columns, to print or to make a data frame of."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return Table(node=np.arange(len(self)), **columns)

    @property
    def depth(self) -> Integers:
        """The number of ancestors of each node."""
        # Each round doubles the jump, so a million levels take twenty. Index -1 stands for "none".
        jump = np.append(self.parent, -1)
        depth = (jump >= 0).astype(np.intp)
        while jump.max() >= 0:
            depth, jump = depth + depth[jump], jump[jump]
        return depth[:-1]

    def labels_at(self, depth: int, nodes: Integers) -> Integers:
        """Label the rows of these innermost nodes by the nodes at a depth, or the leaves above."""
        depths = self.depth
        chosen = (depths == depth) | (self.is_leaf & (depths < depth))
        return look_up(look_up(number(chosen), nearest_marked(self.parent, chosen)), nodes)

    @property
    def is_leaf(self) -> Flags:
        """Whether each node has no children."""
        return np.bincount(self.parent + 1, minlength=len(self) + 1)[1:] == 0


def nearest_marked(parent: Integers, marked: Flags) -> Integers:
    """Return for each node the first marked one on the way from itself to its root, or -1."""
    jump = np.append(np.where(marked, np.arange(len(parent)), parent), -1)
    while not np.array_equal(further := jump[jump], jump):
        jump = further
    return jump[:-1]


def number(marked: Flags) -> Integers:
    """Count the marked entries from 0, and give the others -1."""
    return np.where(marked, np.cumsum(marked) - 1, -1)


def look_up(values: Integers, indices: Integers) -> Integers:
    """Return ``values[indices]``, except that an index of -1 gives -1."""
    return np.append(values, -1)[indices]
