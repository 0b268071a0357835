"""What a call would take on more cores than this machine has.

All its blocks run on one thread, each timed by that thread's CPU clock, and are then scheduled on
imaginary cores as ``Job`` would. That is a best case: it ignores the bandwidth of memory, and the
interpreter's lock, which ``locked_share`` measures.
"""

import ctypes
import heapq
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import numba
import numpy as np

from valleys.runtime.job import Job

_SAMPLES = 400
_holds_lock = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))


class Schedule:
    """A clock that is set back by the time that other cores would have saved."""

    def __init__(self) -> None:
        self._offset = 0.0

    def now(self) -> float:
        return time.thread_time() + self._offset

    def share(self, tasks: list[Callable[[], Any]], cores: int, ready: Any = None) -> list[Any]:
        """Give each task to the core that is free first, but not before it is ready."""
        results, free = [], [before := self.now()] * cores
        for task, moment in zip(tasks, ready or [before] * len(tasks), strict=True):
            results.append(task())
            seconds, before = (after := self.now()) - before, after
            heapq.heapreplace(free, max(free[0], moment) + seconds)
        self._offset += max(free) - before
        return results

    def pipe(self, job: Job, items: Iterable[Any], work: Callable[[Any], Any]) -> None:
        """The other cores work on the items while one makes them, and then that one joins in."""
        made = [(self.now(), partial(work, item)) for item in items]
        ready, tasks = [moment for moment, _ in made], [task for _, task in made]
        end = self.now()
        self._offset -= end - min(ready, default=end)
        busy = partial(self._pass, end - self.now())
        self.share([busy, *tasks], job.threads, [0, *ready])

    def _pass(self, seconds: float) -> None:
        self._offset += seconds

    @contextmanager
    def in_place_of_threads(self) -> Iterator[None]:
        def map(job, work, total, block, title="", least=None, meanwhile=lambda: None):
            spans = pairwise([*job.cut(total, least or block, block), total])
            return self.share([meanwhile, *(partial(work, *span) for span in spans)], job.threads)[
                1:
            ]

        def both(job, one, other, size):
            return tuple(self.share([one, other], job.threads))

        with patch.multiple(Job, map=map, both=both, pipe=lambda *call: self.pipe(*call)):
            yield


def projected_seconds(call: Callable[[int], Any], cores: int, runs: int = 2) -> float:
    """The least time of ``call(n_jobs)`` on so many cores."""
    schedule, times = Schedule(), []
    with schedule.in_place_of_threads():
        for _ in range(runs):
            start = schedule.now()
            call(cores)
            times.append(schedule.now() - start)
    return min(times)


def locked_share(call: Callable[[int], Any], cores: int) -> float:
    """The share of its CPU time for which a call, cut up for so many cores, holds the lock.

    No number of cores makes it faster than that share. A timer samples it, by a compiled handler,
    since one in Python would run only with the lock.
    """
    counts = np.zeros(2, np.int64)
    counters = ctypes.cast(counts.ctypes.data, ctypes.c_void_p).value

    @numba.cfunc("void(int32)")
    def sample(_):
        numba.carray(_as_pointer(counters), 2, np.int64)[_holds_lock()] += 1

    before = signal.signal(signal.SIGPROF, signal.SIG_IGN)
    ctypes.CDLL(None).signal(signal.SIGPROF, ctypes.c_void_p(sample.address))
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    try:
        # No other thread ever starts, so the caller takes all the blocks.
        with patch.object(ThreadPoolExecutor, "submit", lambda *_: Future()):
            while counts.sum() < _SAMPLES:
                call(cores)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    return counts[1] / counts.sum()


@numba.extending.intrinsic
def _as_pointer(_, address):
    def convert(context, builder, signature, values):
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return numba.types.voidptr(address), convert
