"""Sites: the distinct points. Identical rows are searched once, as one site with their weight."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valleys.runtime.arrays import INDEX, Integers, read_only
from valleys.runtime.job import Job
from valleys.runtime.kernel import kernel
from valleys.runtime.simd import bits_of

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which mixes bits well.
_SHARE = 1 << 15  # Rows that are worth another thread.


class Sites(NamedTuple):
    rows: Integers  # The lowest row of each site.
    copies: Integers  # How many rows it has.
    units: Integers  # Their total weight.
    next_row: Integers  # By row: the next higher row of the same site, or -1.

    @property
    def size(self) -> int:
        return len(self.rows)

    def take(self, sites: Integers, job: Job | None = None) -> "Sites":
        """The same sites in another order."""
        take = job.take if job else np.take
        rows, copies, units = (take(values, sites) for values in self[:3])
        return Sites(rows, copies, units, self.next_row)

    def of_rows(self, job: Job | None = None) -> Integers:
        """The site of each row."""
        site_of_row = np.empty_like(self.next_row)
        (job or Job(1)).map(partial(_number_rows, self, site_of_row), self.size, 2 * _SHARE)
        return site_of_row


def separate_sites(units: Integers) -> Sites:
    """A site for every row."""
    count = len(units)
    return Sites(
        np.arange(count, dtype=INDEX), np.ones(count, INDEX), units, np.full(count, -1, INDEX)
    )


def find_sites(values: Any, units: Integers, job: Job) -> Sites:
    """Join the identical rows of a C-ordered array. The sites are in the order of their rows."""
    values = read_only(values)
    keys, rows = np.empty(len(values), np.uint64), np.empty(len(values), INDEX)
    sites = Sites(rows, np.empty_like(rows), np.empty_like(units), np.empty_like(rows))
    row_mask = np.uint64((1 << len(values).bit_length()) - 1)

    def start_sites(start: int, stop: int) -> None:
        _hash_rows(values, row_mask, keys, start, stop)
        sites.rows[start:stop], sites.units[start:stop] = np.arange(start, stop), units[start:stop]
        sites.copies[start:stop], sites.next_row[start:stop] = 1, -1

    job.map(start_sites, len(values), 1 + (1 << 19) // (values.shape[1] + 8))
    shares = min(job.threads, 1 + len(keys) // _SHARE, 16)

    def join_share(share: int, _: int) -> bool:
        own = keys
        if shares > 1:
            own = np.empty(len(keys) + 1, np.uint64)
            own = own[: _take_share(keys, share, shares, own)]
        # Sorting plain integers is vectorised, and beats a hash table's cache misses threefold.
        own.sort()
        return _join_rows(values, own, row_mask, sites, np.empty(len(own), INDEX))

    if any(job.map(join_share, shares, 1)):
        return sites.take(np.flatnonzero(sites.copies != 0), job)
    return sites


@kernel
def _hash_rows(values: Any, row_mask: Any, keys: Integers, start: int, stop: int) -> None:
    """Give each row a key with a hash in its high bits and the row's number in the low ones."""
    for row in range(start, stop):
        key = _MULTIPLIER
        for axis in range(values.shape[1]):
            # Adding zero makes -0.0 and 0.0 alike.
            key ^= np.uint64(bits_of(values[row, axis] + 0.0))
            key = (key ^ (key >> np.uint64(32))) * _MULTIPLIER
        keys[row] = key & ~row_mask | np.uint64(row)


@kernel
def _take_share(keys: Integers, share: int, shares: int, out: Integers) -> int:
    """Copy the keys that fall to one thread by their highest bits, and count them."""
    count = 0
    for row in range(len(keys)):
        out[count] = keys[row]
        count += np.int64(keys[row] >> np.uint64(48)) * shares >> 16 == share
    return count


@kernel
def _join_rows(values: Any, keys: Integers, row_mask: Any, sites: Sites, firsts: Integers) -> bool:
    """Move each row into the lowest one like it, and say whether there were any."""
    joined, distinct = False, 0
    # Going from high rows to low ones, each row takes over the chain of those after it.
    for position in range(len(keys) - 1, -1, -1):
        row = np.int64(keys[position] & row_mask)
        if distinct and keys[position] ^ keys[position + 1] > row_mask:
            distinct = 0
        # Different rows seldom share a hash, so this list of candidates is short.
        slot = 0
        while slot < distinct:
            later, differences = firsts[slot], 0
            for axis in range(values.shape[1]):
                differences += values[row, axis] != values[later, axis]
            if not differences:
                sites.next_row[row], joined = later, True
                sites.units[row] += sites.units[later]
                sites.copies[row], sites.copies[later] = sites.copies[later] + 1, 0
                break
            slot += 1
        firsts[slot] = row
        distinct += slot == distinct
    return joined


@kernel
def _number_rows(sites: Sites, site_of_row: Integers, start: int, stop: int) -> None:
    for site in range(start, stop):
        row = sites.rows[site]
        site_of_row[row] = site
        for _ in range(1, sites.copies[site]):
            row = sites.next_row[row]
            site_of_row[row] = site
