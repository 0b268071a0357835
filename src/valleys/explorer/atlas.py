"""Coastlines and borders for the map, from Natural Earth (public domain).

``tools/make_atlas.py`` makes the file. A page takes the whole world from it: in full detail where
its points are, and more coarsely the farther away.
"""

from pathlib import Path
from typing import Any

import numpy as np

from valleys.explorer.packing import pack_array
from valleys.plot.plane import Box

ATLAS = Path(__file__).parent / "assets" / "atlas.npz"
LAYERS = ["land", "states", "lakes", "borders"]  # In the order of painting.
STEPS_PER_DEGREE = 250
MOST_CORNERS = 90_000  # A corner takes under three bytes of a page.


def atlas_around(frame: Box) -> dict[str, Any]:
    """Return the lines for a box of longitudes and latitudes, as moves from corner to corner."""
    with np.load(ATLAS) as file:
        corners, ranks = file["moves"].cumsum(axis=1), file["ranks"]
        lengths, layers = file["lengths"], file["layers"]
    middle, size = np.mean(frame, axis=1), np.ptp(frame, axis=1)
    offsets = corners.T / STEPS_PER_DEGREE - middle
    offsets[:, 0] = (offsets[:, 0] + 180) % 360 - 180
    beyond = (abs(offsets) - size / 2).clip(min=0).max(axis=1)
    # A corner of rank r shapes its line by 2**(r/2) steps. That shows in a view that reaches it.
    visible = ranks / 2 - np.log2(size.max() + 4 * beyond)
    chosen = visible > np.partition(visible, -MOST_CORNERS)[-MOST_CORNERS]
    # A line that is drawn at all keeps its ends, so that it still meets its neighbours.
    starts = lengths.cumsum() - lengths
    drawn = np.logical_or.reduceat(chosen, starts)
    chosen[starts] = chosen[starts + lengths - 1] = drawn
    moves = np.diff(corners[:, chosen], prepend=0)
    arrays = {
        "moves": pack_array(abs(moves.ravel()) * 2 - (moves.ravel() < 0), "int32"),  # Zigzag code.
        "lengths": pack_array(np.add.reduceat(chosen, starts, dtype=int)[drawn], "int32"),
        "layers": pack_array(layers[drawn], "uint8"),
    }
    return {"layerNames": LAYERS, "stepsPerDegree": STEPS_PER_DEGREE, "arrays": arrays}
