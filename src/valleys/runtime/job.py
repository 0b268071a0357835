"""Running blocks of work on threads, with progress and Ctrl-C."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise
from multiprocessing import parent_process
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np

from valleys.runtime.arrays import Integers, Records

Item = TypeVar("Item")
Other = TypeVar("Other")
Result = TypeVar("Result")

_ARRAY_BLOCK = 1 << 16
# joblib and Dask tell their workers in these how many threads each may use.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


class Job:
    """The threads and the progress bar of one call by the user. Use it in a ``with`` block.

    Nothing outlives the block, so forks and simultaneous callers share no state.
    """

    def __init__(self, n_jobs: int | None = None, progress: bool = False) -> None:
        self.threads = count_threads(n_jobs)
        self.progress = progress
        # The pool starts its threads only when it is given work.
        self._pool = ThreadPoolExecutor(max(1, self.threads - 1), thread_name_prefix="valleys")

    def __reduce__(self) -> tuple[type, tuple[int, bool]]:
        """Threads cannot be pickled, so a search that moves to another process gets new ones."""
        return Job, (self.threads, self.progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(
        self,
        work: Callable[[int, int], Result],
        total: int,
        block: int,
        title: str = "",
        least: int | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> list[Result]:
        """Return ``work(start, stop)`` for each block of ``range(total)``, in order.

        Ctrl-C takes effect between blocks, so size them to run for well under a second. Given
        ``least``, they shrink towards that size as the work runs out, so threads finish together.
        The caller runs ``meanwhile`` before it joins in, so the blocks fill that one's idle time.
        """
        starts = self.cut(total, least or block, block)
        if len(starts) == 1 and not self.progress:
            meanwhile()
            return [work(0, total)]
        waiting, results = deque(pairwise([*starts, total])), {}

        def take_blocks(advance: Callable[[int], object], *first: Callable[[], object]) -> None:
            try:
                for task in first:
                    task()
                for start, stop in _drain(waiting):
                    results[start] = work(start, stop)
                    advance(stop - start)
            finally:
                waiting.clear()  # An error in one thread, or Ctrl-C, stops the others too.

        with self.stage(title, total) as advance:
            # The caller works too. Waking it after every block would cost more than small blocks.
            helpers = range(min(self.threads, len(starts)) - 1)
            futures = [self._pool.submit(take_blocks, advance) for _ in helpers]
            take_blocks(advance, meanwhile)
            for future in futures:
                if not future.cancel():
                    future.result()
        return [results[start] for start in starts]

    def pipe(self, items: Iterable[Item], work: Callable[[Item], object]) -> None:
        """Run ``work`` on each item, on the other threads while this one makes the next items."""
        tasks = [(self._pool.submit(work, item), item) for item in items]
        for future, item in tasks:
            if future.cancel():
                work(item)
        for future, _ in tasks:
            if not future.cancelled():
                future.result()

    def both(
        self, one: Callable[[], Result], other: Callable[[], Other], size: int
    ) -> tuple[Result, Other]:
        """Return two results, computed side by side if they work on arrays of some size."""
        if self.threads == 1 or size < _ARRAY_BLOCK:
            return one(), other()
        future = self._pool.submit(other)
        return one(), other() if future.cancel() else future.result()

    def take(self, values: Records, indexes: Integers) -> Records:
        """``values[indexes]``, on all threads."""
        out = np.empty((len(indexes), *values.shape[1:]), values.dtype)

        def work(start: int, stop: int) -> None:
            # Any mode but "raise" writes straight to ``out``.
            values.take(indexes[start:stop], axis=0, out=out[start:stop], mode="clip")

        self.map(work, len(out), _ARRAY_BLOCK)
        return out

    def full(self, count: int, value: Any) -> Records:
        """``np.full`` on all threads, since touching fresh memory is slow."""
        out = np.empty(count, np.asarray(value).dtype)
        self.map(lambda start, stop: out[start:stop].fill(value), count, _ARRAY_BLOCK)
        return out

    def accumulate(self, counts: Integers) -> None:
        """Replace whole numbers by their running totals, on all threads."""
        size, step = len(counts), _ARRAY_BLOCK
        sums = self.map(lambda start, stop: (start, counts[start:stop].sum()), size, step)
        starts, totals = np.transpose(sums)
        counts[starts[1:]] += totals[:-1].cumsum()
        self.map(lambda start, stop: _add_up(counts[start:stop]), size, step)

    def cut(self, total: int, least: int, most: int) -> Sequence[int]:
        """Where the blocks of ``map`` start."""
        if least >= most or total <= least or self.threads == 1:
            return range(0, total, most)
        starts = [0]
        while (left := total - starts[-1]) > min(2 * least, most):
            starts.append(starts[-1] + max(least, min(most, left // (2 * self.threads))))
        return starts

    @contextmanager
    def stage(self, title: str, total: int) -> Iterator[Callable[[int], object]]:
        """Show a bar, if the user asked for progress, and yield the function that advances it."""
        if not (self.progress and title):
            yield lambda _: None
            return
        from tqdm.auto import tqdm

        with tqdm(desc=title, total=total, unit_scale=True, unit="", leave=False) as bar:
            yield bar.update


def _add_up(counts: Integers) -> None:
    np.cumsum(counts, out=counts)


def _drain(waiting: deque[Item]) -> Iterator[Item]:
    """Take items until none is left. Threads can share a deque, since ``popleft`` is atomic."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def count_threads(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None and -1 mean all cores that are ours, -2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _count_cores() + 1 + int(n_jobs))


def _count_cores() -> int:
    """The least of the process's cores, its container's quota and the limits set on threads."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    names = _THREAD_LIMITS[1:] if _has_started_workers() else _THREAD_LIMITS
    # OpenMP's may be a list, whose first number is for the outermost loops.
    settings = [os.environ.get(name, "").partition(",")[0].strip() for name in names]
    limits = [_within_quota(cores), *(int(text) for text in settings if text.isdecimal())]
    return min(filter(None, limits), default=1)


def _has_started_workers() -> bool:
    """Dask leaves its workers' settings, OpenMP's among them, in the process that starts them."""
    is_left = "MALLOC_TRIM_THRESHOLD_" in os.environ and os.environ.get("OMP_NUM_THREADS") == "1"
    return is_left and "distributed" in sys.modules and parent_process() is None


@cache
def _within_quota(_cores: int | None) -> int:
    """Asked once for each number of cores, since that takes longer than a small prediction."""
    import joblib

    return int(joblib.cpu_count())
