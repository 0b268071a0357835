"""The Table value: a user's rows, whatever their format, held as Arrow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from valleys.runtime.arrays import Flags, Floats
from valleys.runtime.job import count_threads
from valleys.runtime.memory import require_memory
from valleys.space.names import words
from valleys.tables import cells, types
from valleys.tables.names import default_name
from valleys.tables.numbers import choose_mark, read_numbers
from valleys.tables.vectors import as_lists, as_matrix
from valleys.tables.wording import listing

Item = TypeVar("Item")
Result = TypeVar("Result")

# What a column holds is judged on runs of cells from all over the table.
_SAMPLE_CELLS, _SAMPLE_RUNS = 10_000, 10
HEAD_ROWS = 10_000
MARK_KEY = b"valleys:decimal"  # In the metadata of a field of text whose decimal mark is known.
NO_DATA_KEY = b"valleys:no_data"  # In that of a field whose file declares a code for no value.
_FEW_CELLS = 20_000  # Threads cost more than these do.


@dataclass
class Origin:
    """What a table's file or frame tells besides its cells, and what the user says of them.

    Attributes
    ----------
    notes : list of str
        What the reader guessed or skipped, for the summary.
    untyped : set of int
        The columns that are held as text only because the file gave them no one type.
    decimal : "." or "," or None
        The decimal mark that the user gave.
    semicolons : bool
        Whether semicolons parted the cells, as they do where the comma is the decimal mark.
    dates : "dmy" or "mdy" or None
        The order of day and month that the user gave.
    geometry : int or None
        The column that the file declares to be its geometry.
    crs : str or None
        The reference system of the positions, as pyproj takes it.
    is_matrix : bool
        Whether the file was a bare matrix, all of whose columns are coordinates.
    missing : sequence of float or None
        The codes that the user gave for no value.
    extras : dict
        What a format's reader leaves for the writer of the same format.
    """

    notes: list[str] = field(default_factory=list)
    untyped: set[int] = field(default_factory=set)
    decimal: cells.Mark | None = None
    semicolons: bool = False
    dates: str | None = None
    geometry: int | None = None
    crs: str | None = None
    is_matrix: bool = False
    missing: Sequence[float] | None = None
    extras: dict[str, Any] = field(default_factory=dict)


class Table:
    """Rows and named columns, with every cell as the file or frame had it.

    Names may be empty or repeated, so columns go by their position.
    """

    def __init__(
        self, arrow: pa.Table, origin: Origin | None = None, n_jobs: int | None = None
    ) -> None:
        self._arrow, self.origin, self.n_jobs = arrow, origin or Origin(), n_jobs
        self._samples: dict[int, list[str]] = {}
        self._numbers: dict[int, Floats] = {}

    def __len__(self) -> int:
        return self._arrow.num_rows

    @property
    def schema(self) -> pa.Schema:
        return self._arrow.schema

    @property
    def arrow(self) -> pa.Table:
        """All cells, in their own types."""
        return self._arrow

    def parts(self) -> Iterator[pa.Table]:
        """Yield all cells, in runs of rows that fit in memory."""
        yield self.arrow

    def stored(self, column: int) -> pa.ChunkedArray:
        return self._arrow.column(column)

    def head(self, column: int) -> pa.ChunkedArray:
        """Return a column's first cells, which is cheap even if it is not in memory."""
        return self.stored(column).slice(0, HEAD_ROWS)

    @cached_property
    def header(self) -> list[str]:
        """The columns' names as the file had them."""
        return self.schema.names

    @cached_property
    def names(self) -> list[str]:
        """The name by which messages and options refer to each column."""
        return [name.strip() or default_name(column) for column, name in enumerate(self.header)]

    @cached_property
    def types(self) -> list[types.Type]:
        """How each column is stored. ``kinds.kind_of`` tells what it means."""
        return [types.type_of(each) for each in self.schema]

    def find(self, name: str) -> int:
        """Return the column with this name, in any case and spacing, or this number from 1."""
        found = self._by_name.get(name.strip()) or [
            at for at, each in enumerate(self.names) if _loosely(each) == _loosely(name)
        ]
        if len(found) > 1:
            numbers = " and ".join(str(column + 1) for column in found)
            raise ValueError(f"Columns {numbers} are all called {name!r}. Give one by its number.")
        if found:
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise ValueError(f"There is no column {name!r}. The columns are: {listing(self.names)}.")

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            found.setdefault(name, []).append(column)
        return found

    def strings(self, column: int) -> pa.ChunkedArray:
        """Return a column's cells as Arrow text, with null for an empty one."""
        return types.as_text(self.stored(column), self.schema.field(column))

    def text(self, column: int, rows: Iterable[int] | None = None) -> list[str]:
        """Return a column's cells, or a few of them, as text."""
        stored = self.stored(column)
        if rows is not None:
            chunks = [chunk for row in rows for chunk in stored.slice(row, 1).chunks]
            stored = pa.chunked_array(chunks, stored.type)
        return [cell or "" for cell in types.as_text(stored, self.schema.field(column)).to_pylist()]

    def sample(self, column: int) -> list[str]:
        """Return as text some cells, from all over the column, that hold a value."""
        if column not in self._samples:
            stored = self.stored(column)
            stored = types.plain(stored).drop_null() if stored.null_count else stored
            size = max(40, min(_SAMPLE_CELLS // len(self.names), 1000))
            if len(stored) > size:
                runs = min(_SAMPLE_RUNS, size // 10)
                run = size // runs
                starts = [at * (len(stored) - run) // (runs - 1) for at in range(runs)]
                chunks = [chunk for start in starts for chunk in stored.slice(start, run).chunks]
                stored = pa.chunked_array(chunks)
            if self.types[column] == "binary":  # The start tells geometry from a picture.
                stored = pc.binary_slice(types.plain(stored), 0, 200)
            found = types.as_text(stored, self.schema.field(column)).to_pylist()
            self._samples[column] = cells.present(found)
        return self._samples[column]

    @cached_property
    def tallies(self) -> dict[int, cells.Tally]:
        """The numbers and words in the sample of each column of text."""
        texts = (column for column, kind in enumerate(self.types) if kind == "text")
        return {column: cells.tally(self.sample(column)) for column in texts}

    def holds_numbers(self, column: int) -> bool:
        if self.types[column] == "text":
            return self.tallies[column].is_numeric
        return self.types[column] == "number"

    @cached_property
    def is_blank(self) -> Flags:
        """Which rows have no cell at all."""
        blank = np.ones(len(self), bool)
        for column in range(len(self.names)):
            if not (stored := self.stored(column)).null_count:
                return np.zeros(len(self), bool)
            blank &= stored.is_null().to_numpy()
        return blank

    def column(self, column: int) -> Floats:
        """Return a column's numbers, with NaN for the cells that hold none. Do not change them."""
        [values] = self.each_column([column])
        return values

    def each_column(self, columns: Sequence[int]) -> Iterator[Floats]:
        unread = [column for column in columns if column not in self._numbers]
        self._numbers |= zip(unread, self.read_columns(unread), strict=True)
        return (self._numbers[column] for column in columns)

    def read_columns(self, columns: Sequence[int]) -> list[Floats]:
        """Read the numbers of several columns at once, and keep none of them."""
        self.require_memory(len(columns))
        marks = [self.mark(column) for column in columns]
        stored = map(self.stored, columns)
        return self.map(lambda pair: read_numbers(*pair), list(zip(stored, marks, strict=True)))

    def numbers(self, columns: Sequence[int]) -> Floats:
        """Return the columns as a matrix, with NaN for the cells that hold no number."""
        return np.stack(list(self.each_column(columns)), dtype=self.float_type(columns)).T

    def forget_numbers(self) -> None:
        """Free the columns that were kept while they were being judged."""
        self._numbers = {}

    def float_type(self, columns: Sequence[int]) -> type:
        small = (pa.float16(), pa.float32())
        is_single = all(self.schema.field(column).type in small for column in columns)
        return np.float32 if is_single else np.float64

    def vectors(self, column: int) -> Floats:
        """Return a column of vectors as a matrix, with NaN for a missing vector."""
        name = self.names[column]
        return as_matrix(as_lists(self.stored(column), name, self.map), name)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Work on columns or chunks on the allowed threads. Arrow lets go of the GIL."""
        threads = min(count_threads(self.n_jobs), len(items))
        if threads < 2 or len(self) * len(self.names) < _FEW_CELLS:
            return list(map(work, items))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))

    def require_memory(self, width: int) -> None:
        # The numbers exist twice while they are gathered.
        purpose = f"Reading {len(self):,} rows of {width:,} numbers"
        require_memory(2 * 8 * len(self) * width, purpose)

    def mark(self, column: int) -> cells.Mark:
        """Return the decimal mark of a column, or raise ValueError to ask for it."""
        if self.origin.decimal or self.types[column] != "text":
            return self.origin.decimal or "."
        if declared := (self.schema.field(column).metadata or {}).get(MARK_KEY):
            return "," if declared == b"," else "."
        own = self.tallies[column].point_lead
        return cells.decimal_mark(own) or choose_mark(
            self.sample(column), self.names[column], self._prevailing_mark, self.origin.semicolons
        )

    @cached_property
    def _prevailing_mark(self) -> cells.Mark | None:
        return cells.decimal_mark(
            sum(each.point_lead for each in self.tallies.values() if each.is_numeric)
        )


class Matrix(Table):
    """A table that is one array of numbers, which is used as it is and may stay on disk."""

    def __init__(
        self, array: NDArray[Any], names: Sequence[str] | None = None, n_jobs: int | None = None
    ) -> None:
        names = names or [default_name(column) for column in range(array.shape[1])]
        kind = pa.from_numpy_dtype(array.dtype)
        empty = pa.schema([(name, kind) for name in names]).empty_table()
        super().__init__(empty, Origin(is_matrix=True), n_jobs)
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @property
    def arrow(self) -> pa.Table:
        return self._cells(self.array)

    def parts(self) -> Iterator[pa.Table]:
        step = max(1, 2**24 // len(self.names))
        return (
            self._cells(self.array[start : start + step]) for start in range(0, len(self), step)
        )

    def _cells(self, rows: NDArray[Any]) -> pa.Table:
        return pa.table(list(np.ascontiguousarray(rows.T)), schema=self.schema)

    def stored(self, column: int) -> pa.ChunkedArray:
        return pa.chunked_array([np.ascontiguousarray(self.array[:, column])])

    def numbers(self, columns: Sequence[int]) -> Floats:
        everything = list(columns) == list(range(len(self.names)))
        return self.array if everything else self.array[:, columns]


def _loosely(name: str) -> str:
    return "".join(words(name)) or name
