"""Refusing a job that cannot fit in memory."""

import proclimits

GIGABYTE = 10**9
_TRIFLE = GIGABYTE / 50  # Smaller jobs are not worth the asking.


def memory_limit() -> int:
    """The bytes that this process may hold: its container's limit, or else the machine's memory."""
    import psutil

    budget = proclimits.get_memory_budget()
    return budget.limit if budget else psutil.virtual_memory().total


def require_memory(needed: float, purpose: str) -> None:
    """Raise MemoryError, with the estimate, unless ``needed`` more bytes fit within the limit."""
    if needed < _TRIFLE:
        return
    import psutil

    # Mapped files give way when memory runs short, and what other processes hold comes and goes.
    usage, limit = psutil.Process().memory_info(), memory_limit()
    held = usage.rss - getattr(usage, "shared", 0)
    if needed > limit - held:
        raise MemoryError(
            f"{purpose} needs about {needed / GIGABYTE:,.1f} GB of memory. This machine or "
            f"container has {limit / GIGABYTE:,.1f} GB, of which {held / GIGABYTE:,.1f} are in use."
        )
