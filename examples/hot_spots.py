"""Find the hot spots among GPS points: python hot_spots.py [CSV with name, lat and lon]."""

import csv
import sys
from pathlib import Path

import numpy as np

import valleys

path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("places.csv")
with path.open(encoding="utf-8", newline="") as file:
    rows = list(csv.DictReader(file))
places = np.array([[row["lat"], row["lon"]] for row in rows], dtype=float)

# The earth metric takes degrees and gives metres.
clusters = valleys.cluster(places, metric="earth")
print(f"{clusters.n_clusters} hot spots among {len(places):,} points. The largest:")
spots = clusters.summary()
for spot in np.argsort(-spots["size"])[:10]:
    centre = rows[spots["representative"][spot]]["name"]
    print(
        f"{spots['size'][spot]:6,} points within {spots['extent'][spot] / 1000:4.0f} km of {centre}"
    )

# The same ordering answers for any radius, with no new search.
for kilometres in (10, 25, 50):
    cut = valleys.extract.threshold(clusters.ordering, eps=1000 * kilometres)
    print(f"Within {kilometres} km: {cut.n_clusters} spots, {cut.n_noise:,} points in none")
