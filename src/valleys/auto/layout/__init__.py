"""Laying out the graph of nearest neighbours in a few columns, where density has dips again."""
