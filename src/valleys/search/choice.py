"""The list of searches, and the choice. Among the exact ones it changes only the time."""

from valleys.runtime.job import Job
from valleys.search.costs import Survey, take_survey
from valleys.search.direct import DirectSearch, MatrixSearch
from valleys.search.distributed.search import RegionSearch, RunSearch
from valleys.search.interface import Ability, Search
from valleys.search.tiles.search import TileSearch
from valleys.search.tree.search import TreeSearch
from valleys.space.space import Space

# The exact searches. Of two that are equally fast, the earlier is chosen.
SEARCHES: list[type[Search]] = [
    TreeSearch,
    TileSearch,
    RegionSearch,
    RunSearch,
    DirectSearch,
    MatrixSearch,
]


def choose_search(space: Space, job: Job, approximate: bool = False) -> Search:
    """Build the search that suits the data. It is valid while the job is."""
    return build(fastest(take_survey(space, job), approximate), space, job, approximate)


def fastest(survey: Survey, approximate: bool = False) -> type[Search]:
    """Of the searches that serve a space, the one that should take the least time."""
    kinds = [kind for kind in SEARCHES if kind.serves(survey.space)]
    if not kinds:
        raise ValueError(
            f"No search takes this kind of X under the {survey.space.metric.name} metric."
        )
    exact = min(kinds, key=lambda kind: kind.seconds(survey))
    if not approximate:
        return exact
    inexact = _approximate_search(survey.space)
    return exact if Ability.LINEAR in exact.abilities else inexact  # No index beats the tree.


def build(kind: type[Search], space: Space, job: Job, approximate: bool) -> Search:
    """If the user allowed an approximate search, an exact one says that it lost nothing."""
    search = kind(space, job)
    if approximate and search.recall is None:
        search.recall = 1.0
    return search


def _approximate_search(space: Space) -> type[Search]:
    # It needs SciPy's graphs, which take a while to import.
    from valleys.search.approximate.search import ApproximateSearch

    if not ApproximateSearch.serves(space):
        raise ValueError(
            "The approximate search takes dense rows under a metric that is Euclidean at heart, "
            "such as euclidean, cosine or correlation."
        )
    return ApproximateSearch
