"""What the suites share: timing side by side, peak memory, and printing and keeping tables."""

import importlib.util
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import psutil
from numba.core import event

import results
import shapes


class Timed(NamedTuple):
    """A time, with its result. A call that has measured itself returns one of these."""

    seconds: float
    result: Any = None


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


class Likeness(NamedTuple):
    """How near a peer's result is to ours, where the two need not be equal."""

    is_enough: bool
    words: str

    def __bool__(self) -> bool:
        return bool(self.is_enough)


def alike(ours: np.ndarray, theirs: np.ndarray) -> Likeness:
    """Compare labels that may differ where distances tie."""
    from sklearn.metrics import adjusted_rand_score

    index = adjusted_rand_score(ours, theirs)
    return Likeness(index > 0.9, "same" if index == 1 else f"ARI {min(index, 0.999):.3f}")


def timed(call: Callable[[], Any]) -> Timed:
    """The best of two to seven runs, or one of over 4 s. One that waits for Numba is repeated."""
    times: list[float] = []
    spent, warm_ups = 0.0, 0
    while not times or (spent < 4 and len(times) < 2) or (spent < 1 and len(times) < 7):
        waits: list[float] = []
        with event.install_timer("numba:compiler_lock", waits.append):
            start = time.perf_counter()
            result = call()
            seconds = time.perf_counter() - start
        if sum(waits) > seconds / 100 and warm_ups < 2:
            warm_ups += 1
        else:
            spent += seconds
            times.append(result.seconds if isinstance(result, Timed) else seconds)
    return Timed(min(times), result.result if isinstance(result, Timed) else result)


def once(call: Callable[[], Any]) -> Timed:
    start = time.perf_counter()
    result = call()
    return result if isinstance(result, Timed) else Timed(time.perf_counter() - start, result)


def in_process(*arguments: str, environment: Mapping[str, str] | None = None) -> Usage:
    """Run Python with these arguments, and watch its time and its resident memory."""
    folders = [str(Path(__file__).parent), *sys.path]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(folders), **(environment or {})}
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, env=variables) as child:
        while True:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, child.memory_info().rss)
            with suppress(subprocess.TimeoutExpired):
                output, _ = child.communicate(timeout=0.005)
                break
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, arguments)
    return Usage(time.perf_counter() - start, peak, output.decode())


def peer(module: str) -> ModuleType:
    """Import a peer inside the call that is timed, so that a missing one fails only that."""
    return importlib.import_module(module)


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def show_seconds(seconds: float) -> str:
    value, unit = (seconds * 1000, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{float(f'{value:.3g}'):,g} {unit}"


def show_ratio(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,g}"


class Bench:
    """One run of the benchmarks: its data, its filter and the table that it is printing."""

    def __init__(
        self,
        folder: Path | None,
        only: str,
        limit: float = np.inf,
        base: Mapping[str, str] = {},
        shrink: int = 1,
    ) -> None:
        self.folder, self.only, self.limit, self.base = folder, only.lower(), limit, base
        self.shrink = shrink
        self.run: Mapping[str, str] | None = None  # Rows are kept under this, if it is set.
        self.faults: list[str] = []
        self._title, self._header = "", ()

    def rows(self, count: int) -> int:
        """That many rows, or fewer in a shrunk run."""
        return max(count // self.shrink, min(count, 2000))

    def wants(self, case: str) -> bool:
        """Whether the filter lets a case run. Ask before making large data."""
        return self.only in f"{self._title} {case}".lower()

    def real(self, *names: str) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the real sets whose files start with these names, or else generated stand-ins."""
        for name in names:
            paths = sorted(self.folder.rglob(f"{name}*.npz")) if self.folder else []
            paths.sort(key=lambda path: path.parent.name != "real")  # Others only stand in.
            points = np.load(paths[0])["X"] if paths else shapes.STAND_INS[name]()
            points = points[: self.rows(len(points))]
            label = f"{name if paths else f'generated {name}'}, {len(points):,} x {points.shape[1]}"
            yield label, points if points.dtype.kind == "f" else points.astype(np.float32)

    def table(self, title: str) -> None:
        """Start a table. Its heading is printed with its first row."""
        self._title, self._header = title, ()

    def row(self, cells: Mapping[str, object]) -> None:
        """Print and keep a row, given by column. Its first cell must be unique in its table."""
        if self.run:
            results.store(self._title, {key: str(cell) for key, cell in cells.items()}, self.run)
        if tuple(cells) != self._header:
            print("" if self._header else f"\n### {self._title}\n")
            self._header = tuple(cells)
            print(f"| {' | '.join(cells)} |\n|{' --- |' * len(cells)}")
        print(f"| {' | '.join(map(str, cells.values()))} |", flush=True)

    def compare(
        self,
        case: str,
        ours: Callable[[], Any],
        peers: Mapping[str, Callable[[], Any]],
        agree: Callable[[Any, Any], Any] | None = None,
    ) -> float | None:
        """Print our time beside the fastest peer's, and return theirs over ours.

        ``agree`` takes our result and a peer's. A peer that is missing or fails is left out.
        """
        if not self.wants(case) or not (own := self._attempt(case, ours)):
            return None
        tried = {name: self._attempt(f"{case}, by {name}", call) for name, call in peers.items()}
        others = {name: other for name, other in tried.items() if other}
        cells = {"Case": case, "valleys": show_seconds(own.seconds)}
        if not others:
            self.row(cells)
            return None
        fastest = min(others, key=lambda name: others[name].seconds)
        ratio = others[fastest].seconds / own.seconds
        cells["Peer"] = f"{show_seconds(others[fastest].seconds)}, {fastest}"
        cells["Times as fast"] = show_ratio(ratio)
        if agree:
            verdicts = {name: agree(own.result, other.result) for name, other in others.items()}
            self.faults += [f"{case} differs by {name}" for name in others if not verdicts[name]]
            best = verdicts[fastest]
            cells["Result"] = getattr(best, "words", "same" if best else "differs")
        self.row(cells)
        return ratio

    def _attempt(self, name: str, call: Callable[[], Any]) -> Timed | None:
        try:
            return timed(call) if self.shrink == 1 else once(call)
        except Exception:
            self.faults.append(f"{name} failed: {traceback.format_exc(limit=-2)}")
            return None

    def report(self, case: str, figure: Callable[[], str]) -> None:
        """Print any other figure, such as a peak of memory."""
        if self.wants(case):
            self.row({"Case": case, "Measured": figure()})
