"""The valleys command.

The modules that declare commands and options import only click, so that --help is instant. They
load the rest when a command runs.
"""

from valleys.cli.commands import main

__all__ = ["main"]
