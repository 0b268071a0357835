"""Every path at three sizes beside its fastest peer, varying one axis at a time from a base case.

It ends with the cells that lose to a peer, differ from one, or cost far more than a neighbour.
"""

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from harness import Bench, show_seconds
from limited import Stopwatch
from programs import ALGORITHMS, METHODS, PEERS, TASKS, Cell, prepare, prepare_script
from valleys.space.metric import DEFINITIONS
from valleys.space.metrics.counting import BOOLEAN

SIZES = 200, 20_000, 1_000_000
COLUMNS = 1, 2, 3, 5, 8, 16, 32, 64, 384
MIN_SAMPLES = 2, 10, 100, 1000
SHAPES = {
    **{name: {} for name in ("uniform", "heavy_tailed", "tracks", "lattice", "sorted_rows")},
    "curve": {"columns": 50},
}
# The data on which a metric makes sense, where that is not the base case's.
METRIC_DATA: dict[str, dict[str, Any]] = {
    **{name: {"shape": "flags", "columns": 64} for name in (*BOOLEAN, "hamming")},
    **{name: {"columns": 5} for name in ("cosine", "correlation")},
    "earth": {"shape": "degrees", "columns": 2},
    "sky": {"shape": "stars", "columns": 2},
    "haversine": {"shape": "radians", "columns": 2},
}
# A cost jumps if it grows so many times faster than the rows, columns and min_samples do.
JUMP = 2.5

Row = tuple[str, Cell, Cell | None]  # A name, a cell, and the neighbour to hold it against.


def tables(base: Cell) -> Iterator[tuple[str, list[Row]]]:
    for axis, values in ("columns", COLUMNS), ("min_samples", MIN_SAMPLES):
        cells = [base._replace(**{axis: value}) for value in values]
        names = [f"{axis} = {value:,}" for value in values]
        yield f"by {axis}", list(zip(names, cells, [None, *cells], strict=False))
    shapes = {name: base._replace(shape=name, **more) for name, more in SHAPES.items()}
    metrics = {
        name: base._replace(metric=name, **METRIC_DATA.get(name, {}))
        for name in sorted(DEFINITIONS.keys() - {"callable"})
    }
    methods = {name: base._replace(task=name) for name in METHODS}
    for title, named in ("shape", shapes), ("metric", metrics), ("extraction method", methods):
        yield f"by {title}", [(name, cell, base) for name, cell in named.items() if cell != base]
    for route in "function", "estimator", "command":
        rows = []
        for name, task in ALGORITHMS.items():
            function = base._replace(task=name, route="function")
            if getattr(task, route):
                neighbour = function if route == "estimator" and task.function else None
                rows.append((f"{name} {route}", function._replace(route=route), neighbour))
        yield f"each algorithm's {route}", rows


class Times:
    """Measures each program once on a cell. Over the limit is inf, and no answer is nan."""

    def __init__(self, stopwatch: Stopwatch, limit: float, folder: Path) -> None:
        self.stopwatch, self.limit, self.folder = stopwatch, limit, folder
        self._known: dict[tuple[Cell, str], float] = {}
        self.differing: dict[str, list[str]] = {}

    def of(self, cell: Cell, program: str = "valleys") -> float:
        if program != "valleys":
            cell = cell._replace(route="function", task=_task_for_peers(cell))
        if (cell, program) not in self._known:
            self._known[cell, program] = self._measure(cell, program)
        return self._known[cell, program]

    def fastest_peer(self, cell: Cell) -> tuple[float, str]:
        names = [name for name in TASKS[cell.task].peers if PEERS[name].serves(cell)]
        if cell.rows == SIZES[-1] and names:
            finalists = names[0], self.fastest_peer(smaller(cell))[1]
            names = [name for name in names if name in finalists]
        times = [(self.of(cell, name), name) for name in names]
        answers = [(seconds, name) for seconds, name in times if not math.isnan(seconds)]
        return min(answers, key=lambda answer: answer[0], default=(math.nan, ""))

    def script(self, cell: Cell, peer: str) -> float:
        """What a whole process adds to a peer's time."""
        key = cell._replace(task="optics"), PEERS[peer].module
        if key not in self._known:
            call = partial(prepare_script, *key, self.folder)
            self._known[key] = self.stopwatch.measure(call, self.limit).seconds
        return self._known[key]

    def _measure(self, cell: Cell, program: str) -> float:
        cells = cell.rows * (cell.rows if cell.metric == "precomputed" else cell.columns)
        if cell.min_samples >= cell.rows or 32 * cells > psutil.virtual_memory().total:
            return math.nan
        if cell.rows > SIZES[0]:
            # A whole process has a large fixed cost, which is about its time on the fewest rows.
            is_process = cell.route == "command" or program.startswith("ELKI")
            fixed = self.of(cell._replace(rows=SIZES[0]), program) if is_process else 0
            before = self.of(smaller(cell), program)
            if before == math.inf or (before - fixed) * cell.rows / smaller(cell).rows > self.limit:
                return math.inf
        # One call of ELKI holds its runs to warm up.
        patience = self.limit * (3 if program.startswith("ELKI") else 1)
        call = partial(prepare, cell, program, self.folder)
        seconds, agrees = self.stopwatch.measure(call, patience)
        if agrees is False:
            name = (
                f"{cell.shape}, {cell.rows:,} x {cell.columns}, {cell.metric}, {cell.min_samples}"
            )
            self.differing.setdefault(program, []).append(name)
        return math.inf if seconds > self.limit else seconds


def _task_for_peers(cell: Cell) -> str:
    """All that a peer needs to know of the task is whether it has a radius."""
    return "dbscan" if "eps" in TASKS[cell.task].command else "optics"


def smaller(cell: Cell) -> Cell:
    return cell._replace(rows=SIZES[SIZES.index(cell.rows) - 1])


class Findings:
    """Fills the cells of the tables, and keeps what is wrong with them."""

    def __init__(self, times: Times) -> None:
        self.times = times
        self.losses: dict[str, list[str]] = {}
        self.jumps: dict[str, list[str]] = {}

    def row(self, name: str, cell: Cell, neighbour: Cell | None) -> dict[str, str]:
        texts, peers = {}, {}
        for rows in SIZES:
            sized = cell._replace(rows=rows)
            texts[f"{rows:,} rows"], peer = self._beside_peer(name, sized)
            peers[peer] = True
            if neighbour:
                self._check_jump(name, sized, neighbour._replace(rows=rows), "its neighbour")
            if rows > SIZES[0]:
                self._check_jump(name, sized, smaller(sized), f"{smaller(sized).rows:,} rows")
        return {"Case": name, **texts, "Peer": ", ".join(filter(None, peers))}

    def _beside_peer(self, name: str, cell: Cell) -> tuple[str, str]:
        ours, limit = self.times.of(cell), self.times.limit
        if math.isnan(ours):
            return "", ""
        theirs, peer = self.times.fastest_peer(cell)
        if cell.route == "command" and theirs < math.inf:
            theirs += self.times.script(cell, peer)
        text = show_seconds(ours) if ours < math.inf else "over"
        if not peer or ours == theirs == math.inf:
            return text, ""
        sign = ">" if theirs == math.inf else "<" if ours == math.inf else ""
        ratio = (limit if sign == ">" else theirs) / min(ours, limit)
        if ratio < 1 and sign != ">":
            self.losses.setdefault(f"{peer}, on {cell.rows:,} rows", []).append(name)
        return f"{text} ({sign}{float(f'{ratio:.2g}'):,g})", peer

    def _check_jump(self, name: str, cell: Cell, neighbour: Cell, source: str) -> None:
        ours = self.times.of(cell)
        ratio = min(ours, self.times.limit) / self.times.of(neighbour)
        axes = "rows", "columns", "min_samples"
        growth = math.prod(max(1, getattr(cell, axis) / getattr(neighbour, axis)) for axis in axes)
        if ratio > JUMP * growth:
            found = self.jumps.setdefault(f"{cell.rows:,} rows, from {source}", [])
            found.append(f"{name} ({'>' * (ours == math.inf)}{ratio:,.0f})")


def run(bench: Bench) -> None:
    defaults = Cell()._asdict()
    base = Cell(**{axis: type(defaults[axis])(value) for axis, value in bench.base.items()})
    with Stopwatch() as stopwatch, tempfile.TemporaryDirectory() as folder:
        findings = Findings(Times(stopwatch, bench.limit, Path(folder)))
        for title, rows in tables(base):
            bench.table(f"Width, {title}")
            for name, cell, neighbour in rows:
                if bench.wants(name) and getattr(TASKS[cell.task], cell.route):
                    bench.row(findings.row(name, cell, neighbour))
    bench.run = None  # These lists cover only this run's cells, so they are not kept.
    for title, heading, found in [
        ("Width: cells that lose to a peer", "Peer", findings.losses),
        ("Width: cells whose results differ from a peer's", "Peer", findings.times.differing),
        ("Width: cells whose cost jumps, and by how many times", "Where", findings.jumps),
    ]:
        bench.table(title)
        for where, names in sorted(found.items()) or [("None", [])]:
            bench.row({heading: where, "Cases": "; ".join(names)})
