"""Names for the kinds of array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

# Rows and sites are numbered in 32 bits, which halves the size of every neighbour list.
INDEX = np.int32
MAX_ROWS = 2**31 - 64


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view for kernels, which then compile once whether or not the user's array is writable."""
    view = array.view()
    view.flags.writeable = False
    return view
