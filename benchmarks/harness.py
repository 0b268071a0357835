"""What the suites share: timing side by side, peak memory, and printing Markdown tables."""

import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import shapes


class Timed(NamedTuple):
    """A time, with its result. A call that has measured itself returns one of these."""

    seconds: float
    result: Any = None


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def timed(call: Callable[[], Any]) -> Timed:
    """The best of a few runs. Only a run that takes over 20 s is not repeated."""
    runs: list[Timed] = []
    spent = 0.0
    while not runs or (spent < 20 and len(runs) < 2) or (spent < 2 and len(runs) < 7):
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        spent += seconds
        runs.append(Timed(result.seconds if isinstance(result, Timed) else seconds))
    return Timed(min(runs).seconds, result.result if isinstance(result, Timed) else result)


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


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def show_seconds(seconds: float) -> str:
    value, unit = (seconds * 1000, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{float(f'{value:.3g}'):,g} {unit}"


class Bench:
    """One run of the benchmarks: its data, its filter and the table that it is printing."""

    def __init__(
        self, folder: Path | None, only: str, limit: float = np.inf, base: Mapping[str, str] = {}
    ) -> None:
        self.folder, self.only, self.limit, self.base = folder, only.lower(), limit, base
        self.disagreements: list[str] = []
        self._title, self._header = "", ()

    def wants(self, case: str) -> bool:
        """Whether the filter lets a case run. Ask before making large data."""
        return self.only in f"{self._title} {case}".lower()

    def real(self, *names: str) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the real sets whose files start with these names, or else generated stand-ins."""
        for name in names:
            paths = sorted(self.folder.rglob(f"{name}*.npz")) if self.folder else []
            points = np.load(paths[0])["X"] if paths else shapes.STAND_INS[name]()
            label = f"{name if paths else f'generated {name}'}, {len(points):,} x {points.shape[1]}"
            yield label, points if points.dtype.kind == "f" else points.astype(np.float32)

    def table(self, title: str) -> None:
        """Start a table. Its heading is printed with its first row."""
        self._title, self._header = title, ()

    def row(self, cells: Mapping[str, object]) -> None:
        """Print a row, given by column."""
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
        agree: Callable[[Any, Any], bool] | None = None,
    ) -> None:
        """Print our time beside the fastest peer's. ``agree`` takes our result and a peer's."""
        if not self.wants(case):
            return
        own, others = timed(ours), {name: timed(call) for name, call in peers.items()}
        fastest = min(others, key=lambda name: others[name].seconds, default=None)
        cells = {"Case": case, "valleys": show_seconds(own.seconds)}
        if fastest is not None:
            cells["Fastest peer"] = f"{show_seconds(others[fastest].seconds)}, {fastest}"
            cells["Times as fast"] = f"{float(f'{others[fastest].seconds / own.seconds:.3g}'):,g}"
        for name, other in others.items():
            if agree and not agree(own.result, other.result):
                self.disagreements.append(f"{case} against {name}")
        self.row(cells)

    def report(self, case: str, figure: Callable[[], str]) -> None:
        """Print any other figure, such as a peak of memory."""
        if self.wants(case):
            self.row({"Case": case, "Measured": figure()})
