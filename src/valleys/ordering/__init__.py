"""The cluster ordering, and the algorithms that compute it."""
