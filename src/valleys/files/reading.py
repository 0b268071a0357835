"""What every reader is given, and the limit that they share."""

from dataclasses import dataclass

from valleys.runtime.memory import memory_limit
from valleys.tables.cells import Mark

# Reading takes several times a file's unpacked size in memory.
MAX_TEXT_BYTES = min(2 * 10**9, memory_limit() // 8)


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. Whatever is None is worked out from its contents."""

    separator: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    dates: str | None = None
    n_jobs: int | None = None
    layer: str | None = None
    crs: str | None = None


def check_size(size: int, kind: str, share: float = 1) -> None:
    """Refuse more than a share of the most text that is read."""
    if size > (limit := share * MAX_TEXT_BYTES):
        raise ValueError(
            f"The {kind} is over the limit of {limit / 1e9:.2g} GB, unpacked. Use Parquet."
        )
