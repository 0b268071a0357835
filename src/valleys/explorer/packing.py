"""Arrays as compact text. ``assets/data.js`` reads them back."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valleys.runtime.arrays import Floats

# Up to this many rows, a page holds its heights in full. With more it would be too large, so they
# are rounded up to DIGITS digits. Comparing them with a threshold of as many digits is still exact.
EXACT_ROWS = 200_000
DIGITS = 4
ALL_DIGITS = 17


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    packer = zlib.compressobj(level=1, strategy=strategy)
    return base64.b64encode(packer.compress(data) + packer.flush()).decode()


def pack_array(values: NDArray[Any], kind: str) -> dict[str, str]:
    """Store all first bytes, then all second ones, and so on: the high ones hardly vary."""
    numbers = np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<"))
    planes = numbers.view(np.uint8).reshape(-1, numbers.itemsize).T
    # Such bytes repeat only in runs, and looking for nothing else halves the time.
    return {"type": kind, "data": deflate(planes.tobytes(), zlib.Z_RLE)}


def height_steps(heights: Floats, digits: int, marks: list[float]) -> Floats:
    """Return the sorted values to which heights are rounded up. They include the marks and inf."""
    if digits != ALL_DIGITS:
        with np.errstate(divide="ignore"):
            decades = np.unique(np.floor(np.log10(heights)))
        # Parsing gives the very numbers that Python and the browser make of a typed threshold.
        heights = np.array(
            [
                float(f"{mantissa}e{int(decade) - digits + 1}")
                for decade in decades[np.isfinite(decades)]
                for mantissa in range(10 ** (digits - 1), 10**digits + 2)
            ]
        )
    return np.unique(np.concatenate([heights, marks, [0, np.inf]]))
