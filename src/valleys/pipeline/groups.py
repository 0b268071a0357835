"""The Groups value: which rows were clustered together, and what each group chose for itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from valleys.auto.hierarchy import Hierarchy
from valleys.auto.layout.value import Layout
from valleys.pipeline.methods import SHORTHANDS
from valleys.pipeline.settings import Settings
from valleys.runtime.arrays import Integers
from valleys.space.metric import Metric

if TYPE_CHECKING:
    from valleys.tables.scaling import Scaling


@dataclass(frozen=True, eq=False, repr=False)
class GroupFit:
    """What a group's fit holds beside its rows of the whole's arrays. None means as the whole."""

    min_samples: int
    scaling: "Scaling | None" = None
    metric: Metric | None = None
    points: Any = None  # Those of its layout.
    layout: Layout | None = None
    hierarchy: Hierarchy | None = None
    parameters: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """The groups of ``by``. The order visits them one after another, and last the rows of none.

    Attributes
    ----------
    keys : ndarray
        The groups' values, in rising order.
    of_points : ndarray of int
        Each point's place in ``keys``, or -1.
    fits : tuple
        By group: its ``min_samples``, ``scaling``, ``layout`` and ``parameters``, or None if it
        has too few rows to be ordered.
    """

    keys: NDArray[Any]
    of_points: Integers
    fits: tuple[GroupFit | None, ...] = ()

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f"<Groups: {len(self):,} among {len(self.of_points):,} rows>"

    @cached_property
    def starts(self) -> Integers:
        """The position in the order at which each group starts, and that at which the last ends."""
        sizes = np.bincount(self.of_points + 1, minlength=len(self) + 1)[1:]
        return np.cumulative_sum(sizes, include_initial=True)

    @cached_property
    def rows(self) -> Integers:
        """The points, group by group. Within each they keep their order, which settles ties."""
        return np.argsort(self.of_points % (len(self) + 1), kind="stable")

    def rows_in(self, group: int) -> Integers:
        return self.rows[self.starts[group] : self.starts[group + 1]]

    @cached_property
    def places(self) -> Integers:
        """Each point's place among those of its group, and then -1 for the index -1."""
        places = np.full(len(self.rows) + 1, -1)
        places[self.rows] = np.arange(len(self.rows)) - self.starts[self.of_points[self.rows]]
        return places

    @cached_property
    def fitted(self) -> dict[int, GroupFit]:
        """The fits that exist, by group."""
        return {group: fit for group, fit in enumerate(self.fits) if fit is not None}

    def left_open(self, asked: Settings) -> dict[str, Any]:
        """Return the settings that no one value can settle, since each group chooses its own."""
        fits = self.fitted.values()
        is_laid_out = any(fit.layout for fit in fits)
        layout = {"layout": asked.layout} if is_laid_out else {}
        is_same = len({fit.min_samples for fit in fits}) == 1 and len(fits) == len(self)
        is_named = asked.algorithm in SHORTHANDS and asked.min_samples is None
        return layout | ({} if is_same or is_named else {"min_samples": asked.min_samples})

    def suit(self, order: Integers, *sources: Integers) -> bool:
        """Whether an ordering's arrays keep within the groups, as a damaged file's may not."""
        own = self.of_points
        if own.shape != order.shape or not -1 <= own.min() <= own.max() < len(self.fits):
            return False
        sizes = np.diff(self.starts)
        return (
            len(self.fits) == len(self)
            and np.array_equal(own[order], own[self.rows])
            and all(((own[each] == own) | (each < 0)).all() for each in sources)
            and all(
                (fit.points is None or len(fit.points) == sizes[group])
                and all(each.fits(sizes[group]) for each in (fit.layout, fit.hierarchy) if each)
                for group, fit in self.fitted.items()
            )
        )
