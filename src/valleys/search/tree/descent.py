"""The steps of a descent, which all of the tree's questions share.

A *packet* is up to sixteen queries, one in each lane, stored by axis. It opens a node if any of its
lanes needs to. Each lane has a bound on the reduced distance, and a spare lane a negative one.
"""

from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.kernel import inline
from valleys.runtime.simd import Lanes, larger, load, lowest_bit, prefetch, spread
from valleys.search.tree.build import HIGH, LOW, Tree
from valleys.space.rules import Rule, fold


@inline
def to_box(rule: Rule, packet: Floats, boxes: Floats, node: int) -> Lanes:
    """Each lane's reduced distance to a node's box."""
    total = spread(0.0)
    for axis in range(len(packet)):
        values = load(packet, (axis, 0))
        gap = larger(boxes[node, axis, LOW] - values, values - boxes[node, axis, HIGH])
        total = fold(rule, total, larger(gap, 0.0))
    return total


@inline
def to_point(rule: Rule, packet: Floats, columns: Floats, position: int) -> Lanes:
    """Each lane's reduced distance to one point."""
    total = spread(0.0)
    for axis in range(len(packet)):
        total = fold(rule, total, load(packet, (axis, 0)) - columns[axis, position])
    return total


@inline
def push_children(
    tree: Tree, packet: Floats, number: int, mask: int, stack: Integers, top: int
) -> int:
    """Stack a node's children, with the one nearer to the first open lane on top."""
    node = tree.nodes[number]
    is_right = packet[node.axis, lowest_bit(mask)] > node.cut
    stack[top], stack[top + 1] = node.child + 1 - is_right, node.child + is_right
    prefetch(tree.boxes, (node.child, 0, 0))
    return top + 2


@inline
def look_ahead(tree: Tree, position: int) -> None:
    """Fetch a point that will soon be needed. The processor does not see the descents drift."""
    for axis in range(len(tree.columns)):
        prefetch(tree.columns, (axis, position))
