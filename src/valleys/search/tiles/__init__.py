"""The search for many columns and for sparse rows: cheap lower bounds on all pairs, then proof."""
