"""NumPy's files of one array."""

from pathlib import Path

import numpy as np

from valleys.files.reading import Reading
from valleys.tables.table import Matrix


def read_npy(path: Path, reading: Reading) -> Matrix:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ValueError(f"The file cannot be read as an array of numbers: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(
            f"The array has shape {array.shape} and type {array.dtype}, "
            "but it must be numbers in rows and columns."
        )
    # Arrow has no long doubles and no other byte order, and few programs read half precision.
    if not array.dtype.isnative or array.dtype.char in "?eg":
        array = array.astype(np.float32 if array.dtype.char in "?e" else float)
    return Matrix(np.asarray(array).reshape(len(array), -1))
