"""Flat clusters at one radius, which need no ordering."""
