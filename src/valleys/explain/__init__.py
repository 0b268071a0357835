"""What each cluster is and how far to trust it. ``Clusters`` has a method for most of it."""
