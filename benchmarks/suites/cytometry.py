"""The default beside FlowSOM and EVoC on real cytometry: time, and match to manual gates."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import valleys
from harness import Bench, installed, peer, show_seconds, timed

SEEDS = 3  # The peers' results depend on chance, so their scores are means.
Program = Callable[[np.ndarray, int, int], Any]  # Takes the cells, the gates' count and a seed.


def by_flowsom(cells: np.ndarray, count: int, seed: int) -> np.ndarray:
    model = peer("flowsom").models.FlowSOMEstimator(n_clusters=count, seed=seed)
    return model.fit_predict(cells)


def by_evoc(cells: np.ndarray, *_: int) -> np.ndarray:
    """It measures angles, so the markers are centred. A seed would hold it to one thread."""
    return peer("evoc").EVoC().fit_predict(cells - cells.mean(axis=0))


PROGRAMS: dict[str, tuple[str, Program]] = {
    "valleys": ("valleys", lambda cells, *_: valleys.cluster(cells).labels),
    "valleys, told": ("valleys", lambda cells, n, _: valleys.cluster(cells, n_clusters=n).labels),
    "FlowSOM, told": ("flowsom", by_flowsom),
    "EVoC": ("evoc", by_evoc),
}


def run(bench: Bench) -> None:
    bench.table("Cytometry: the time, and the ARI with manual gates")
    for case, cells, gates in samples(bench):
        if bench.wants(case):
            found = {
                name: measure(program, cells, gates)
                for name, (module, program) in PROGRAMS.items()
                if installed(module)
            }
            bench.row({"Case": case, **found})


def samples(bench: Bench) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each file has the cells ``X`` and their gates ``y``, which are negative where unknown."""
    for path in sorted(bench.folder.rglob("cytometry_*.npz")) if bench.folder else []:
        with np.load(path) as held:
            cells, gates = (held[key][: bench.rows(len(held[key]))] for key in "Xy")
        name = path.stem.removeprefix("cytometry_")
        yield f"{name}, {len(cells):,} x {cells.shape[1]}", cells.astype(np.float32), gates


def measure(program: Program, cells: np.ndarray, gates: np.ndarray) -> str:
    is_gated = gates >= 0
    call = partial(program, cells, len(np.unique(gates[is_gated])))
    scores = [adjusted_rand_score(gates[is_gated], call(seed)[is_gated]) for seed in range(SEEDS)]
    return f"{show_seconds(timed(partial(call, 0)).seconds)}, {np.mean(scores):.2f}"
