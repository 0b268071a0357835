"""Find the outliers in a table: python odd_rows.py [CSV of numbers, with a header]."""

import sys

import numpy as np
from sklearn.datasets import load_wine

import valleys

if len(sys.argv) > 1:
    names, *rows = np.loadtxt(sys.argv[1], dtype=str, delimiter=",", encoding="utf-8")
    table = np.array(rows, dtype=float)
else:  # Chemical analyses of 178 wines, from the UCI repository. They come with scikit-learn.
    wines = load_wine()
    names, table = wines.feature_names, wines.data

# The columns have unlike units, so measure each in its own standard deviations.
spreads = table.std(axis=0)
deviations = (table - np.median(table, axis=0)) / np.where(spreads > 0, spreads, 1)
scores = valleys.outliers.lof(deviations, n_neighbors=20)

print(f"The oddest of {len(table):,} rows. An ordinary row scores about 1.")
for row in np.argsort(-scores)[:5]:
    column = np.abs(deviations[row]).argmax()
    print(
        f"Row {row + 1:4} scores {scores[row]:.2f}: {names[column]} is {table[row, column]:g}, "
        f"where the median is {np.median(table[:, column]):g}"
    )
