"""The default: clusters with no parameter to choose. docs/auto.md explains it.

``order`` orders the rows and gives a ``hierarchy`` of them, by one of two rules: ``density`` for
rows in few dimensions, and ``ward`` on a ``layout`` of the others.
"""
