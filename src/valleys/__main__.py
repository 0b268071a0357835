"""Starts the command in a process of its own, as ``valleys`` or ``python -m valleys``."""

import atexit
import gc
import os

from valleys.cli import main


def run() -> None:
    """Tune the whole process, as a library must not, before NumPy and Arrow read their settings."""
    # An idle thread of OpenBLAS spins for 0.1 s after each product, and takes a core from ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # As a power of two, in cycles.
    # With an allocator of its own, Arrow keeps memory that NumPy could have used again.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing Numba makes many objects and no garbage. Searching them took 15% of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main(prog_name="valleys")


if __name__ == "__main__":
    run()
