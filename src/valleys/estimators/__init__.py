"""Thin scikit-learn classes over the functions. Only this package imports scikit-learn."""
