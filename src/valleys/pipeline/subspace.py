"""HiSC, HiCO and DiSH as users get them."""

from collections.abc import Callable
from typing import Any, ParamSpec

from valleys.pipeline.clusters import Clusters
from valleys.pipeline.public import publish
from valleys.subspace.clusters import SubspaceClustering
from valleys.subspace.dish import dish as _dish
from valleys.subspace.hico import hico as _hico
from valleys.subspace.hisc import hisc as _hisc

Arguments = ParamSpec("Arguments")


def _of_clustering(name: str) -> Any:
    return property(lambda clusters: getattr(clusters.clustering, name))


class SubspaceClusters(Clusters):
    """Clusters that each lie in a flat. Labels count from the lowest dimension up.

    ``subspaces`` describes them one by one, and ``summary()`` in a table, with each one's
    ``dimension``, ``parents`` and ``equations``. ``predict`` gives the lowest label whose flat is
    within its radius of the row.

    ``parameters`` has the
    values that were used, and ``ordering.levels`` the level plot. A cluster can lie in several
    others: ``tree`` keeps the first of its parents, and ``edges`` all.

    Attributes
    ----------
    dimensions, centres, radii : ndarray
        By label: the flat's dimension, a point of it, and how far from it the cluster reaches.
    bases : ndarray of shape (clusters, greatest dimension, columns)
        By label: orthonormal directions along the flat, and then zeros.
    edges : ndarray of shape (edges, 2)
        The hierarchy, as (child, parent) labels. The parent -1 is the whole space, with the noise.
    local_dimensions : ndarray of int
        The dimension of each row's own surroundings.
    preferences : ndarray of bool or None
        For HiSC and DiSH, whether each row's surroundings are narrow in each column.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 5] for x in range(40)] + [[70, y] for y in range(10, 50)]
    >>> clusters = valleys.hisc(X)
    >>> clusters.subspaces
    (<Subspace 0: 40 rows in 1 dimension, where x1 = 5>,
     <Subspace 1: 40 rows in 1 dimension, where x0 = 70>)
    >>> clusters.predict([[70, 0], [20, 20]])
    array([ 1, -1])
    """

    subspaces = _of_clustering("subspaces")
    dimensions = _of_clustering("dimensions")
    centres = _of_clustering("centres")
    radii = _of_clustering("radii")
    bases = _of_clustering("bases")
    edges = _of_clustering("edges")
    local_dimensions = _of_clustering("local_dimensions")
    preferences = _of_clustering("preferences")


def _public(find: Callable[Arguments, SubspaceClustering]) -> Callable[Arguments, SubspaceClusters]:
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> SubspaceClusters:
        return SubspaceClusters.of(find(*arguments, **options))

    return publish(run, find, __name__)


hisc, hico, dish = _public(_hisc), _public(_hico), _public(_dish)
