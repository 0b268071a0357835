"""Importing the libraries that only some users install."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'{purpose} needs the {extra} extra. Install it with: pip install "valleys[{extra}]"'
        ) from error
