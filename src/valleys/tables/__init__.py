"""From a table to points: what each column holds, which of them are used, and their scaling.

pyarrow takes a quarter of a second to import, so ``selection`` and ``wording``, which every result
needs, do without it.
"""
