"""The explorer: one HTML file in which to pick clusters by eye."""

from valleys.explorer.page import Page, explore

__all__ = ["Page", "explore"]
