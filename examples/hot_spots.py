"""Find where half of the events lie, and map it: python hot_spots.py [points [share]].

The points are any file that valleys reads, such as a CSV with lat and lon, or a GeoPackage.
"""

import sys
from pathlib import Path

import numpy as np

import valleys

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("places.csv")
share = float(sys.argv[2]) if len(sys.argv) > 2 else 0.5

events = valleys.read(path)
districts = valleys.cluster(events)
# The same ordering answers for any share or radius, with no new search.
spots = valleys.extract.threshold(districts.ordering, share=share)
outlines = spots.outlines()

scale, unit = (1e6, "km²") if outlines.unit == "m" else (1, "square units")
print(
    f"{districts.n_clusters} districts cover {districts.outlines().area.sum() / scale:,.0f} {unit}."
)
print(
    f"{len(outlines)} hot spots hold {outlines.count.sum():,} of {len(events):,} points "
    f"in {outlines.area.sum() / scale:,.0f} {unit}. The largest:"
)
descriptions = spots.describe(events)
for spot in np.argsort(-outlines.count)[:10]:
    area = outlines.area[spot] / scale
    print(f"{outlines.count[spot]:6,} in {area:8,.1f} {unit}: {descriptions[spot].name}")

valleys.write(outlines, "hot_spots.gpkg")
valleys.plot.points(spots).figure.savefig("hot_spots.png", dpi=150)
print("Wrote hot_spots.gpkg and hot_spots.png.")
