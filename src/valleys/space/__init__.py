"""Checked points, their weights and their metric."""

from importlib import import_module

import_module("valleys.space.metrics")  # The metrics register themselves.
