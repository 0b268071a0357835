"""What will run for an input, and why. A plan changes an exact run's time, never its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from valleys.runtime.job import Job
from valleys.search import costs
from valleys.search.choice import fastest
from valleys.search.direct import FoldedSearch
from valleys.search.interface import Ability, Search
from valleys.space.space import Space, check_space

Walk = Literal["lists", "tree", "lazy tree", "rows"]

_DESCRIPTIONS: dict[Walk, str] = {
    "lists": "over stored neighbour lists and spanning edges",
    "tree": "asks the tree for each point's near edges",
    "lazy tree": "asks the tree for all edges",
    "rows": "over one row of distances at each step",
}


@dataclass(frozen=True)
class Plan:
    """How OPTICS will run.

    Attributes
    ----------
    search : type
        What finds the neighbours. Its ``name`` is such as ``"tree"`` or ``"tiles"``.
    walk : str
        ``"lists"``, ``"tree"``, ``"lazy tree"`` or ``"rows"``. Lists give way to another walk if
        ties or light weights turn out to make them too long.
    seconds : float
        A rough figure for the time, without compiling, at a small ``min_samples``.
    """

    search: type[Search]
    walk: Walk
    seconds: float = 0.0

    def __str__(self) -> str:
        return (
            f"Search: {self.search.name}\n"
            f"Walk: {_DESCRIPTIONS[self.walk]}\n"
            f"Time: about {float(f'{self.seconds:.1g}'):,g} s"
        )


def plan(
    X: Any,
    min_samples: int | float = 5,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    approximate: bool = False,
) -> Plan:
    """Say what ``optics`` would run for these arguments, and for about how long.

    Parameters
    ----------
    X, min_samples, metric, metric_params, sample_weight, n_jobs, approximate
        As for ``optics``.

    Returns
    -------
    Plan

    Examples
    --------
    >>> import numpy as np, valleys
    >>> print(valleys.plan(np.random.default_rng(0).normal(size=(100_000, 2))))
    Search: tree
    Walk: over stored neighbour lists and spanning edges
    Time: about ... s
    """
    space = check_space(X, metric, metric_params, sample_weight)
    with Job(n_jobs) as job:
        return make_plan(space, space.check_min_samples(min_samples), job, approximate)


def make_plan(
    space: Space, count: int, job: Job, approximate: bool = False, alpha: float = 1.0
) -> Plan:
    # A few hundred rows are walked before any search would have got going.
    if costs.is_small(space) and FoldedSearch.serves(space) and not approximate:
        return Plan(FoldedSearch, "rows", costs.pair_seconds(space))
    survey = costs.take_survey(space, job)
    search = fastest(survey, approximate)
    walk = choose_walk(search, space, space.rows_for(count), alpha)
    return Plan(search, walk, search.seconds(survey.of_all_rows()))


def choose_walk(search: type[Search], space: Space, length: float, alpha: float = 1.0) -> Walk:
    """Stored lists are fastest while they are short. With ``alpha`` they lack some near edges."""
    can_store = Ability.EDGES in search.abilities and alpha == 1
    if can_store and length <= search.longest_list(space):
        return "lists"
    return "tree" if Ability.TREE in search.abilities else "rows"


def walk_under_ties(search: type[Search]) -> Walk:
    """The walk that takes over when masses of ties make the edges too many to store."""
    return "lazy tree" if Ability.TREE in search.abilities else "rows"


def exact_seconds(space: Space, n_jobs: int | None = None, short: float = 0) -> float:
    """A plan's ``seconds``. Up to ``short`` they may be too many, which spares the probes."""
    with Job(n_jobs) as job:
        worst = costs.assume_worst(space, job)
        seconds = fastest(worst).seconds(worst)
        return seconds if seconds <= short else make_plan(space, 1, job).seconds
