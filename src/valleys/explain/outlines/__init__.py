"""A polygon around each cluster."""
