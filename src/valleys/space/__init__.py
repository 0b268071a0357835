"""Checked points, their weights and their metric."""
