"""The Outlines value."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from valleys.extraction.table import Table
from valleys.runtime.arrays import Floats, Integers
from valleys.runtime.extras import import_extra


@dataclass(frozen=True, eq=False, repr=False)
class Outlines:
    """A polygon for each cluster. ``outlines[label]`` is one of shapely's multipolygons.

    Attributes
    ----------
    polygons : ndarray of shapely.MultiPolygon
        With x or the longitude first. Nearly all have one part.
    count : ndarray
        The rows of each cluster, or their weight.
    area : ndarray of float
        In the square of the ``unit``.
    unit : str
        ``"m"`` where the data's unit is known, ``"deg"`` in the sky, or ``""`` for the data's own.
    crs : str or None
        The reference system: that of the data.
    numbers, names
        As in ``Clusters``. The arrays have an entry for each of the numbers.

    Examples
    --------
    >>> import valleys
    >>> places = [[52.5, 13.4], [52.501, 13.4], [52.5, 13.401], [48.1, 11.6]]
    >>> ordering = valleys.optics(places, min_samples=2, metric="earth")
    >>> outlines = valleys.extract.threshold(ordering, eps=150).outlines()
    >>> len(outlines), outlines.count, outlines.unit, outlines.crs
    (1, array([3]), 'm', 'EPSG:4326')
    """

    polygons: Any
    count: Any
    area: Floats
    unit: str
    crs: str | None
    numbers: Integers
    names: Mapping[int, str] = field(default_factory=dict)

    @property
    def density(self) -> Floats:
        """The count in one unit of area."""
        return self.count / self.area

    def __len__(self) -> int:
        return len(self.polygons)

    def __getitem__(self, label: int) -> Any:
        has_gaps = len(self) and self.numbers[-1] >= len(self)
        return self.polygons[self.numbers.tolist().index(label) if has_gaps else label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.polygons)

    def __repr__(self) -> str:
        table = self.table()
        table.note = f"Areas are in {self.unit}²." if self.unit else ""
        return repr(table)

    def table(self) -> Table:
        """Return all but the polygons, as columns."""
        table = Table(cluster=self.numbers, count=self.count, area=self.area, density=self.density)
        if self.names:
            table["cluster_name"] = np.array([*map(self.names.get, self.numbers.tolist())], object)
        return table

    def to_frame(self) -> Any:
        """Return a GeoDataFrame, with a row for each cluster."""
        geopandas = import_extra("geopandas", "maps", "A GeoDataFrame")
        return geopandas.GeoDataFrame(self.table(), geometry=self.polygons, crs=self.crs)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        import shapely

        columns = {name: column.tolist() for name, column in self.table().items()}
        features = [
            {
                "type": "Feature",
                "geometry": json.loads(shape),
                "properties": {name: column[label] for name, column in columns.items()},
            }
            for label, shape in enumerate(shapely.to_geojson(self.polygons))
        ]
        return {"type": "FeatureCollection", "features": features}
