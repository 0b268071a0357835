"""Find the outliers in a table, and say why: python odd_rows.py [FILE]."""

import sys

from sklearn.datasets import load_wine

import valleys

# By default, chemical analyses of 178 wines from the UCI repository. They come with scikit-learn.
table = valleys.read(sys.argv[1]) if len(sys.argv) > 1 else load_wine(as_frame=True).data
odd = valleys.outliers.find(table)

print(f"The oddest of {len(odd.scores):,} rows:")
for reason in odd.reasons(5):
    print(f"Row {reason.rows[0] + 1}: {reason.text}")
