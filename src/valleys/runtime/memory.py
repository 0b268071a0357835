"""Refusing a job that cannot fit in memory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

GIGABYTE = 10**9
_TRIFLE = GIGABYTE / 50  # Smaller jobs are not worth the asking.
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The bytes that this process may hold: its container's limit, or else the machine's memory."""
    import psutil

    return min([psutil.virtual_memory().total, *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """The limits on this process's cgroup and those above it. Version 2 names no controller."""
    membership = _MEMBERSHIP.read_text() if _MEMBERSHIP.exists() else ""
    for controller, group in re.findall(r"(?m)^\d+:(memory|):/(.*)", membership):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in group, *PurePosixPath(group).parents:
            with suppress(OSError, ValueError):  # A container hides the folder, or it says "max".
                yield int((_CGROUPS / controller / folder / name).read_text())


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
