"""Starts the command in a process of its own, as ``valleys`` or ``python -m valleys``."""

import atexit
import gc
import os

from valleys.cli import main


def run() -> None:
    """Tune the whole process, as a library must not, before Arrow reads its settings."""
    # With an allocator of its own, Arrow keeps memory that NumPy could have used again.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing Numba makes many objects and no garbage. Searching them took 15% of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main(prog_name="valleys")


if __name__ == "__main__":
    run()
