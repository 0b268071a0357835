"""Outlier scores of points and of orderings. ``valleys.outliers`` hands them to users."""
