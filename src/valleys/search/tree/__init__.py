"""The search for few columns: a k-d tree that sixteen queries descend together."""
