"""The ways to take the textbook's walk. All give the same result; ``plan.py`` chooses among them.

lists   Over stored neighbour lists and spanning edges; ``threaded`` shares that among threads.
tree    With no lists: the tree gives a site's near edges, and ``lazy_prim`` its long ones.
rows    Over all edges, a row of distances at each visit.
"""
