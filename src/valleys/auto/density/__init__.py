"""The default rule for rows in few dimensions: splits at gaps and at dips of the density."""
