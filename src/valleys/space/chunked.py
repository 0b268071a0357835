"""Working on a Dask array or data frame where it lies, one chunk at a time."""

import hashlib
import re
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import Floats
from valleys.runtime.scheduler import active_client, compute
from valleys.space import checks

Check = Callable[[Any], Any]


class _Finding(NamedTuple):
    shape: tuple[int, ...]
    kind: Any = np.float32
    complaint: str = ""


def check_chunks(data: Any, check: Check) -> Any:
    """Check every chunk. Returns a lazy array of floats whose chunks are whole rows, none empty."""
    active_client()
    import dask
    import dask.array

    blocks = _row_blocks(data)
    examine = dask.delayed(_examine)
    findings = compute([examine(block, check) for block in blocks])
    firsts = np.cumsum([0, *(finding.shape[0] for finding in findings)]).tolist()
    for first, finding in zip(firsts, findings, strict=False):
        if finding.complaint:
            raise ValueError(_count_from(first, finding.complaint))
    checks.check_shape((firsts[-1], *findings[0].shape[1:]))
    kind = np.result_type(*(finding.kind for finding in findings))
    convert = dask.delayed(np.ascontiguousarray)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(convert(block, kind), finding.shape, kind)
            for block, finding in zip(blocks, findings, strict=True)
            if finding.shape[0]
        ]
    )


def map_chunks(function: Callable[..., Any], points: Any, *by_row: Any) -> Sequence[Any]:
    """Call a function on the workers with each chunk of checked points, and its part of arrays."""
    import dask

    parts = [np.split(array, np.cumsum(points.chunks[0][:-1])) for array in by_row]
    calls = map(dask.delayed(function), points.to_delayed().ravel(), *parts)
    return compute(list(calls))


def digest_rows(points: Any) -> Floats:
    """128 bits that stand for each row, as four numbers. Adding zero makes -0.0 and 0.0 alike."""
    digests = b"".join(hashlib.blake2b(row, digest_size=16).digest() for row in points + 0.0)
    return np.frombuffer(digests, np.uint32).reshape(-1, 4).astype(float)


def sample_rows(points: Any, size: int) -> Any:
    """Some rows of checked points, in random order."""
    rows = np.random.default_rng(0).choice(len(points), min(size, len(points)), replace=False)
    is_drawn = np.zeros(len(points), bool)
    is_drawn[rows] = True
    # Dask's own indexing would put the sample together on one worker.
    return np.concatenate(map_chunks(getitem, points, is_drawn))[rows.argsort().argsort()]


def _row_blocks(data: Any) -> list[Any]:
    if not hasattr(data, "numblocks"):
        return data.to_delayed()
    if data.ndim != 2:
        checks.check_shape(data.shape)
    if data.numblocks[1] > 1:
        data = data.rechunk({1: -1})
    return list(data.to_delayed().ravel())


def _examine(block: Any, check: Check) -> _Finding:
    if checks.is_sparse(block):
        return _Finding(block.shape, complaint="The chunks of a Dask array must be dense.")
    if not len(block):
        return _Finding(block.shape)
    # Raising would fill the worker's log, and let any chunk's complaint come first.
    try:
        return _Finding(block.shape, check(block).dtype)
    except ValueError as error:
        return _Finding(block.shape, complaint=str(error))


def _count_from(first: int, complaint: str) -> str:
    """Turn the number of a row within its chunk into its number in the whole."""
    return re.sub(r"(?<=[Rr]ow )\d+", lambda row: str(first + int(row[0])), complaint, count=1)
