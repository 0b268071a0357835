"""Every algorithm and extraction method: our three routes to it, and the peers that do its job."""

import importlib
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import elki
import shapes
import valleys
from harness import Likeness, Timed, alike, installed, peer
from limited import Checked


class Cell(NamedTuple):
    """One thing to time. The defaults are the base case."""

    task: str = "optics"
    route: str = "function"
    metric: str = "euclidean"
    shape: str = "blobs"
    rows: int = 200
    columns: int = 2
    min_samples: int = 10


_PARAMETERS = {
    "mahalanobis": lambda X: {"VI": np.linalg.inv(np.atleast_2d(np.cov(X.T)))},
    "minkowski": lambda X: {"p": 3},
    "seuclidean": lambda X: {"V": X.var(axis=0)},
}


class Input:
    """The points and parameters of a cell."""

    def __init__(self, cell: Cell) -> None:
        self.X = _points(cell.shape, cell.rows, cell.columns)
        if cell.metric == "precomputed":
            self.X = cdist(self.X, self.X)
        parameters = _PARAMETERS[cell.metric](self.X) if cell.metric in _PARAMETERS else None
        self.count = cell.min_samples
        self.metric = {"metric": cell.metric, "metric_params": parameters}
        self.options = {"min_samples": self.count, **self.metric}
        self.jobs = -1 if cell.rows > 1000 else 1  # On a few rows scikit-learn's threads slow it.
        self.spans = [(0, cell.rows // 3), (cell.rows // 2, cell.rows)]

    def call(self, function: Callable[..., Any]) -> Any:
        return function(self.X, self.count, **self.metric)

    def ordering(self) -> "valleys.Ordering":
        return self.call(valleys.optics)

    @cached_property
    def eps(self) -> float:
        # The factor keeps eps off a distance that occurs, where a peer's rounding would decide.
        return float(np.quantile(self.ordering().core_distances, 0.8)) * (1 + 1e-7)


@lru_cache(3)
def _points(shape: str, rows: int, columns: int) -> np.ndarray:
    return getattr(shapes, shape)(rows, columns)


class Task(NamedTuple):
    function: Callable[[Input], Any] | None
    estimator: Callable[[Input], Any] | None
    command: str  # With the fields of an Input in braces.
    peers: tuple[str, ...]  # The one that is usually fastest comes first.


def _ordering_class(name: str, method: str = "xi", **fields: str) -> Callable[[Input], Any]:
    """Fit such an estimator. ``fields`` name the method's parameters among those of the Input."""

    def fit(given: Input) -> Any:
        chosen = {parameter: getattr(given, field) for parameter, field in fields.items()}
        options = {"cluster_method": method, "cluster_params": chosen or None, **given.options}
        return getattr(valleys, name)(**options).fit(given.X)

    return fit


def _method(name: str, flags: str, peers: tuple[str, ...], **fields: str) -> Task:
    """The ordering, and an extraction method after it."""

    def function(given: Input) -> Any:
        chosen = {parameter: getattr(given, field) for parameter, field in fields.items()}
        return valleys.extract.METHODS[name](given.ordering(), **chosen)

    command = f"{_CLUSTER} --method {name} {flags}"
    return Task(function, _ordering_class("OPTICS", name, **fields), command, peers)


def _subspace(name: str) -> Task:
    """These choose their own parameters, and know one metric."""
    return Task(
        lambda given: getattr(valleys, name.lower())(given.X),
        lambda given: getattr(valleys, name)().fit(given.X),
        f"cluster --algorithm {name.lower()}",
        (f"ELKI {name}",),
    )


_CLUSTER = "cluster --min-samples {0.count}"
_OPTICS = "quitefastmst", "hdbscan-rs", "scikit-learn OPTICS"
_HDBSCAN = "quitefastmst and scikit-learn", "hdbscan-rs", "scikit-learn HDBSCAN"
_DBSCAN = "dbscan", "scikit-learn DBSCAN"

ALGORITHMS = {
    "optics": Task(Input.ordering, _ordering_class("OPTICS"), _CLUSTER, _OPTICS),
    "dbscan": Task(
        lambda given: valleys.dbscan(given.X, given.eps, **given.options),
        lambda given: valleys.DBSCAN(given.eps, **given.options).fit(given.X),
        f"{_CLUSTER} --algorithm dbscan --eps {{0.eps}}",
        _DBSCAN,
    ),
    "hdbscan": Task(
        None,  # It is the extraction method "stable".
        lambda given: valleys.HDBSCAN(given.count, **given.metric).fit(given.X),
        f"{_CLUSTER} --algorithm hdbscan --min-cluster-size {{0.count}}",
        _HDBSCAN,
    ),
    "deliclu": Task(
        lambda given: given.call(valleys.deliclu),
        _ordering_class("DeLiClu"),
        f"{_CLUSTER} --algorithm deliclu",
        ("ELKI DeLiClu",),
    ),
    "fast-optics": Task(
        lambda given: given.call(valleys.fast_optics),
        _ordering_class("FastOPTICS"),
        f"{_CLUSTER} --algorithm fast-optics",
        ("ELKI FastOPTICS",),
    ),
    **{name.lower(): _subspace(name) for name in ("HiSC", "HiCO", "DiSH")},
    "lof": Task(
        lambda given: given.call(valleys.outliers.lof),
        lambda given: valleys.LocalOutlierFactor(given.count, **given.metric).fit(given.X),
        "outliers --method lof --n-neighbors {0.count}",
        ("scikit-learn LOF",),
    ),
    "optics-of": Task(
        lambda given: given.call(valleys.outliers.optics_of),
        None,
        "outliers --method optics-of --min-samples {0.count}",
        ("ELKI OPTICS-OF",),
    ),
    "glosh": Task(
        lambda given: valleys.outliers.glosh(given.ordering()),
        None,
        "outliers --method glosh --min-samples {0.count}",
        _HDBSCAN,
    ),
}
METHODS = {
    "auto": _method("auto", "", _HDBSCAN),
    "stable": _method("stable", "", _HDBSCAN),
    "threshold": _method("threshold", "--eps {0.eps}", ("scikit-learn DBSCAN",), eps="eps"),
    "ranges": _method("ranges", "--ranges 0:{0.spans[0][1]}", _OPTICS, spans="spans"),
    **{name: _method(name, "", _OPTICS) for name in ("xi", "maxima", "gradient")},
}
TASKS = ALGORITHMS | METHODS


class Peer(NamedTuple):
    module: str
    run: Callable[[Any, Input], Any]  # It is given that module.
    agrees: Callable[[Any, Input], Any] | None  # Holds that result against our function's.
    metrics: tuple[str, ...] = ()  # If it does not refuse the others by itself.

    def checked(self, module: Any, given: Input) -> Any:
        result = self.run(module, given)
        return Checked(partial(self.agrees, result, given)) if self.agrees else result

    def serves(self, cell: Cell) -> bool:
        is_there = elki.installed() if self.module == "elki" else installed(self.module)
        return is_there and (not self.metrics or cell.metric in self.metrics)


def _elki(arguments: str) -> Peer:
    return Peer(
        "elki",
        lambda module, given: Timed(module.seconds(given.X, arguments.format(given.count))),
        None,  # Several algorithms of this version depart from their papers.
        ("euclidean",),
    )


def same_tree(ordering: valleys.Ordering, peer: tuple[np.ndarray, ...]) -> bool:
    """Whether the ordering holds a spanning tree with the weights of quitefastmst's."""
    weights = np.maximum(ordering.reachability, ordering.core_distances)[ordering.order[1:]]
    return np.allclose(np.sort(weights), np.sort(peer[0]), rtol=1e-5, atol=0)


def exact_hdbscan(X: np.ndarray, min_cluster_size: int, min_samples: int) -> np.ndarray:
    """scikit-learn's HDBSCAN, with its quadratic spanning tree replaced by quitefastmst's."""
    from sklearn.cluster._hdbscan import _linkage, _tree

    lengths, ends, *_ = peer("quitefastmst").mst_euclid(np.asarray(X, float), M=min_samples - 1)
    edges = np.rec.fromarrays([*ends.T, lengths], _linkage.MST_edge_dtype)[np.argsort(lengths)]
    return _tree.tree_to_labels(_linkage.make_single_linkage(edges), min_cluster_size)[0]


def _like_hdbscan(labels: np.ndarray, given: Input) -> Any:
    return alike(valleys.HDBSCAN(given.count, **given.metric).fit_predict(given.X), labels)


def _like_dbscan(labels: np.ndarray, given: Input) -> Any:
    return alike(valleys.dbscan(given.X, given.eps, **given.options)[1], labels)


def like_lof(ours: np.ndarray, theirs: np.ndarray) -> Likeness:
    """scikit-learn drops tied neighbours, and adds a constant to the distances."""
    share = np.isclose(ours, theirs, rtol=1e-3).mean()
    return Likeness(share > 0.9, "same" if share == 1 else f"{min(share, 0.999):.1%} same")


_IN_ELKI = f"{elki.KD_TREE} -algorithm clustering"
PEERS = {
    "quitefastmst": Peer(
        "quitefastmst",
        lambda module, given: module.mst_euclid(given.X, M=given.count - 1),
        lambda tree, given: same_tree(given.ordering(), tree),
        ("euclidean",),
    ),
    "quitefastmst and scikit-learn": Peer(
        "quitefastmst",
        lambda _, given: exact_hdbscan(given.X, given.count, given.count),
        _like_hdbscan,
        ("euclidean",),
    ),
    "hdbscan-rs": Peer(
        "hdbscan_rs",
        lambda module, given: module.HDBSCAN(
            given.count, min_samples=given.count, metric=given.metric["metric"]
        ).fit_predict(np.asarray(given.X, float)),
        None,  # It is inexact; see README.md here.
        ("euclidean", "manhattan", "cosine", "precomputed"),
    ),
    "dbscan": Peer(
        "dbscan",
        lambda module, given: module.DBSCAN(given.X, given.eps, given.count),
        lambda found, given: _like_dbscan(found[0], given),
        ("euclidean",),
    ),
    "scikit-learn OPTICS": Peer(
        "sklearn.cluster",
        lambda module, given: module.OPTICS(**given.options).fit(given.X),
        lambda model, given: np.allclose(model.core_distances_, given.ordering().core_distances),
    ),
    "scikit-learn DBSCAN": Peer(
        "sklearn.cluster",
        lambda module, given: module.dbscan(given.X, given.eps, **given.options, n_jobs=given.jobs),
        lambda found, given: _like_dbscan(found[1], given),
    ),
    "scikit-learn HDBSCAN": Peer(
        "sklearn.cluster",
        lambda module, given: module.HDBSCAN(
            given.count, **given.metric, copy=True, n_jobs=given.jobs
        ).fit(given.X),
        lambda model, given: _like_hdbscan(model.labels_, given),
    ),
    "scikit-learn LOF": Peer(
        "sklearn.neighbors",
        lambda module, given: module.LocalOutlierFactor(
            given.count, **given.metric, n_jobs=given.jobs
        ).fit(given.X),
        lambda model, given: like_lof(
            given.call(valleys.outliers.lof), -model.negative_outlier_factor_
        ),
    ),
    "ELKI DeLiClu": _elki(
        f"{elki.DELICLU_TREE} -algorithm clustering.optics.DeLiClu -deliclu.minpts {{}}"
    ),
    "ELKI FastOPTICS": _elki("-algorithm clustering.optics.FastOPTICS -optics.minpts {}"),
    "ELKI OPTICS-OF": _elki(f"{elki.KD_TREE} -algorithm outlier.OPTICSOF -optics.minpts {{}}"),
    "ELKI HiSC": _elki(f"{_IN_ELKI}.subspace.HiSC -hisc.k 30"),
    "ELKI HiCO": _elki(f"{_IN_ELKI}.correlation.HiCO -hico.mu 10 -hico.k 20"),
    "ELKI DiSH": _elki("-algorithm clustering.subspace.DiSH -dish.epsilon 0.5 -dish.mu 10"),
}


def prepare(cell: Cell, program: str, folder: Path) -> Callable[[], Any]:
    """The call that does a cell's job, by ``"valleys"`` or by a peer."""
    given, task = Input(cell), TASKS[cell.task]
    command = task.command.format(given)  # This also finds eps, before the clock starts.
    if program in PEERS:
        return partial(
            PEERS[program].checked, importlib.import_module(PEERS[program].module), given
        )
    if cell.route != "command":
        return partial(getattr(task, cell.route), given)
    source, target = _files(given, folder)
    flags = f"--scale none --metric {cell.metric} {'--set p=3' * (cell.metric == 'minkowski')}"
    return _python("-m", "valleys", *f"{command} {flags}".split(), source, "-o", target)


def prepare_script(cell: Cell, module: str, folder: Path) -> Callable[[], Any]:
    """What a peer's user runs around it, to do the command's job: import, read and write."""
    code = (
        f"import {'sys' if module == 'elki' else module}, pandas, sys\n"
        "pandas.read_parquet(sys.argv[1]).assign(cluster=0).to_parquet(sys.argv[2])"
    )
    return _python("-c", code, *_files(Input(cell), folder))


def _files(given: Input, folder: Path) -> tuple[str, str]:
    table = pd.DataFrame(given.X, dtype=float).add_prefix("v")
    table.to_parquet(folder / "in.parquet")
    return str(folder / "in.parquet"), str(folder / "out.parquet")


def _python(*arguments: str) -> Callable[[], None]:
    def run() -> None:
        if subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL).returncode:
            raise ValueError("The command refused.")

    return run
