"""Refusing a job that cannot fit in memory."""

GIGABYTE = 10**9


def require_memory(needed: float, purpose: str) -> None:
    """Raise MemoryError, with the estimate, if this machine has fewer than ``needed`` bytes."""
    if needed < GIGABYTE / 4:
        return
    import psutil

    present = psutil.virtual_memory().total
    if needed > present:
        raise MemoryError(
            f"{purpose} needs about {needed / GIGABYTE:,.1f} GB of memory, and this machine has "
            f"{present / GIGABYTE:,.1f} GB."
        )
