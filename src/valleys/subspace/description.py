"""The Subspace value: one cluster, as a user reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valleys.runtime.arrays import Flags, Floats

ROUNDING = 1e-13  # A term this much smaller than the others is an error of rounding.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subspace:
    """One cluster of HiSC, HiCO or DiSH, and the flat that it lies in.

    Attributes
    ----------
    label : int
    size : int
        The number of rows with this label. Those of its children are not among them.
    parents : tuple of int
        The labels of the clusters that it lies in directly. Empty if there are none.
    centre : ndarray of float
        A point of the flat: the mean of the rows.
    basis : ndarray of shape (dimension, columns)
        Orthonormal directions along the flat.
    radius : float
        How far from the flat the cluster reaches.
    names : tuple of str
        The names of all columns: the table's own, or x0, x1 and so on.

    Examples
    --------
    >>> import valleys
    >>> X = [[x, 2 * x + 1] for x in range(40)]
    >>> line = valleys.hico(X).subspaces[0]
    >>> line
    <Subspace 0: 40 rows in 1 dimension, where x0 = 0.5*x1 - 0.5>
    >>> line.dimension, line.coefficients, line.constants
    (1, array([[ 1. , -0.5]]), array([-0.5]))
    """

    label: int
    size: int
    parents: tuple[int, ...]
    centre: Floats
    basis: Floats
    radius: float
    names: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Subspace {self.label}: {self}>"

    def __str__(self) -> str:
        dimensions = f"{self.dimension} dimension{'s' * (self.dimension != 1)}"
        inside = f"; inside {' and '.join(map(str, self.parents))}" if self.parents else ""
        return f"{self.size:,} rows in {dimensions}, where {', '.join(self.equations)}{inside}"

    @property
    def dimension(self) -> int:
        """0 for a point, 1 for a line, 2 for a plane, and so on."""
        return len(self.basis)

    @property
    def narrow(self) -> Flags:
        """Whether each column is constant along the flat."""
        return np.count_nonzero(self.basis, axis=0) == 0

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the narrow columns."""
        return tuple(name for name, narrow in zip(self.names, self.narrow, strict=True) if narrow)

    @cached_property
    def coefficients(self) -> Floats:
        """The matrix A of the flat's equations ``A @ x = constants``, each solved for a column."""
        free = self._free
        coefficients = np.eye(len(free))[~free]
        coefficients[:, free] -= np.linalg.solve(self.basis[:, free], self.basis[:, ~free]).T
        coefficients[np.abs(coefficients) < ROUNDING] = 0
        return coefficients

    @property
    def constants(self) -> Floats:
        """The right sides of the flat's equations."""
        constants = self.coefficients @ self.centre
        is_real = np.abs(constants) > ROUNDING * (np.abs(self.coefficients) @ np.abs(self.centre))
        return np.where(is_real, constants, 0)

    @property
    def equations(self) -> tuple[str, ...]:
        """The equations as text, such as ``"depth = 0.5*x - 2*y + 10"``."""
        free, solved = np.flatnonzero(self._free), np.flatnonzero(~self._free)
        equations = []
        for column, row, constant in zip(solved, self.coefficients, self.constants, strict=True):
            terms = [f"{-row[other]:.6g}*{self.names[other]}" for other in free if row[other]]
            first, *rest = *terms, f"{constant:.6g}"
            signed = [f"- {term[1:]}" if term.startswith("-") else f"+ {term}" for term in rest]
            equations.append(" ".join([self.names[column], "=", first, *signed]))
        return tuple(equations)

    @cached_property
    def _free(self) -> Flags:
        """The columns that the others are expressed in. Pivoting keeps the coefficients small."""
        from scipy.linalg import qr

        pivots = qr(self.basis, mode="r", pivoting=True)[1]
        return np.isin(np.arange(len(self.names)), pivots[: self.dimension])
