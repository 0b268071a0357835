"""Timing under a limit. Compiled code cannot be interrupted, so it runs in another process."""

import math
import multiprocessing
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Self

import psutil
from numba.core import event

from harness import Timed

# It makes the input, which is not timed, and returns the call that is.
Preparation = Callable[[], Callable[[], Any]]

_GRACE = 0.5  # Seconds by which a run may overstay, so that one just within the limit is kept.


class Checked(NamedTuple):
    """A result that can tell whether it is right. It is asked after the clock has stopped."""

    is_right: Callable[[], Any]


def kill(parent: BaseProcess) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent.pid)
        for member in process, *process.children(recursive=True):
            member.kill()
    parent.join()


class Stopwatch:
    """Keeps one warm process, and replaces it whenever a call has had to be stopped."""

    def __enter__(self) -> Self:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._worker = context.Process(target=_serve, args=(far_end,))
        self._worker.start()
        far_end.close()
        return self

    def __exit__(self, *_: object) -> None:
        kill(self._worker)

    def measure(self, prepare: Preparation, limit: float) -> Timed:
        """The best of a few runs, with the verdict of a `Checked` result, or else None.

        The time is inf if it is over the limit, and nan if the call refuses.
        """
        self._pipe.send(prepare)
        is_running = False
        while self._pipe.poll(limit + _GRACE if is_running else None):
            match self._pipe.recv():
                case bool(is_running):
                    pass
                case best:
                    return best
        self.__exit__()
        self.__enter__()
        return Timed(math.inf)


class _Compiling(event.Listener):
    """Halts the limit while Numba compiles or loads a kernel, and marks that run as cold."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe, self.is_running, self.was_cold, self._depth = pipe, False, False, 0

    def set_running(self, is_running: bool) -> None:
        self.is_running = is_running
        self.pipe.send(is_running)

    def on_start(self, _: event.Event) -> None:
        self.was_cold, self._depth = True, self._depth + 1
        if self._depth == 1:
            self.pipe.send(False)

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.pipe.send(self.is_running)


def _serve(pipe: Connection) -> None:
    warnings.simplefilter("ignore")  # They would land between the rows of a table.
    compiling = _Compiling(pipe)
    event.register("numba:compiler_lock", compiling)
    while True:
        prepare = pipe.recv()
        compiling.set_running(False)
        try:
            pipe.send(_best_time(prepare(), compiling))
        except ValueError:
            pipe.send(Timed(math.nan))


def _best_time(call: Callable[[], Any], compiling: _Compiling) -> Timed:
    times: list[float] = []
    spent = 0.0
    while (spent < 1.3 and len(times) < 2) or (spent < 0.2 and len(times) < 50):
        compiling.was_cold = False
        compiling.set_running(True)
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        if not compiling.was_cold:
            spent += seconds
            times.append(result.seconds if isinstance(result, Timed) else seconds)
    compiling.set_running(False)
    return Timed(min(times), bool(result.is_right()) if isinstance(result, Checked) else None)
