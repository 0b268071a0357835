"""Runs the command as ``python -m valleys``."""

from valleys.cli import main

if __name__ == "__main__":
    main(prog_name="valleys")
