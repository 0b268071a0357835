"""The Table value: a user's rows, whatever their format, held by DuckDB."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from valleys.files import cells
from valleys.files.names import words
from valleys.runtime.arrays import Floats
from valleys.runtime.job import count_threads
from valleys.runtime.memory import require_memory

SAMPLE_CELLS = 20_000  # What a column holds is judged on about this many cells of the table.

WHOLE_TYPES = frozenset(
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
)
NUMBER_TYPES = WHOLE_TYPES | {"hugeint", "float", "double", "decimal"}

# As pandas writes embeddings to CSV. Two numbers are more likely a place, and whole ones ids.
_is_written_vector = re.compile(r"\[(?=.*\.)[-+.\de ]+(,[-+.\de ]+){2,}\]").fullmatch


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. Whatever is None is worked out from its contents."""

    separator: str | None = None
    decimal: cells.Mark | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    n_jobs: int | None = None

    def connect(self) -> duckdb.DuckDBPyConnection:
        """Open a database in memory that writes, downloads and prints nothing of its own accord."""
        connection = duckdb.connect(
            config={
                "threads": count_threads(self.n_jobs),
                "temp_directory": "",
                "autoinstall_known_extensions": False,
            }
        )
        return connection.execute("SET enable_progress_bar = false")


@dataclass(eq=False)
class Table:
    """Rows and named columns, with every cell as the file had it.

    Attributes
    ----------
    connection : DuckDB connection
        Holds the rows as ``cells``, with columns ``c0``, ``c1`` and so on, so that users' names
        never reach a query and may be empty or repeated.
    header : list of str
        The columns' names as the file had them.
    notes : list of str
        What the reader guessed or skipped, for the summary.
    untyped : set of int
        The columns that are held as text only because the file gave them no one type.
    nominal : set of int
        The columns that the file declares to be categories.
    decimal, likely_decimal : "." or "," or None
        The decimal mark that the user gave, and the one to assume if no cell proves either.
    array : ndarray or None
        The same cells, where the file was a bare matrix.
    """

    connection: duckdb.DuckDBPyConnection
    header: list[str]
    notes: list[str] = field(default_factory=list)
    untyped: set[int] = field(default_factory=set)
    nominal: set[int] = field(default_factory=set)
    decimal: cells.Mark | None = None
    likely_decimal: cells.Mark | None = None
    array: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        self._held: dict[int, Floats] = {}  # What each_column has read, until numbers takes it.

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return int(self.value("count(*)"))

    @cached_property
    def names(self) -> list[str]:
        """The name by which messages and options refer to each column."""
        return [name.strip() or default_name(column) for column, name in enumerate(self.header)]

    @cached_property
    def types(self) -> list[str]:
        """DuckDB's name for each column's type, with ``vector`` for a list of numbers."""
        kinds = self.connection.sql("FROM cells").types
        texts = [column for column, kind in enumerate(kinds) if kind.id == "varchar"]
        first_row = dict(zip(texts, self.row(0, texts), strict=True))
        return [
            "vector"
            if (kind.id in ("list", "array") and _item_type(kind) in NUMBER_TYPES)
            or _is_written_vector(first_row.get(column) or "")
            else kind.id
            for column, kind in enumerate(kinds)
        ]

    @cached_property
    def samples(self) -> dict[int, list[str]]:
        """Cells from all over the table, for each column of text."""
        columns = [column for column, kind in enumerate(self.types) if kind == "varchar"]
        if not columns:
            return {}
        chosen = ", ".join(f"c{column}" for column in columns)
        size = max(50, SAMPLE_CELLS // len(columns))
        # Hashing picks the same rows on every run, and follows no period in the data.
        rows = self.connection.execute(
            f"SELECT {chosen} FROM cells "
            f"QUALIFY hash(row_number() OVER ()) % {len(self) // size + 1} = 0"
        ).fetchall()
        return {column: [row[at] or "" for row in rows] for at, column in enumerate(columns)}

    def value(self, expression: str) -> Any:
        """Return an aggregate of the cells."""
        return self.connection.execute(f"SELECT {expression} FROM cells").fetchall()[0][0]

    def row(self, row: int, columns: Sequence[int]) -> tuple[Any, ...]:
        """Return some of one row's cells as text, with None for an empty one."""
        if not columns:
            return ()
        chosen = ", ".join(f"c{column}::VARCHAR" for column in columns)
        query = f"SELECT {chosen} FROM cells LIMIT 1 OFFSET {row}"
        return self.connection.execute(query).fetchall()[0]

    def text(self, column: int) -> list[str]:
        """Return a column's cells as text."""
        query = f"SELECT coalesce(c{column}::VARCHAR, '') AS text FROM cells"
        return list(self.connection.sql(query).fetchnumpy()["text"])

    def find(self, name: str) -> int:
        """Return the column with this name, in any case and spacing, or this number from 1."""
        found = [at for at, each in enumerate(self.names) if each == name.strip()] or [
            at for at, each in enumerate(self.names) if "".join(words(each)) == "".join(words(name))
        ]
        if len(found) > 1:
            numbers = " and ".join(str(column + 1) for column in found)
            raise ValueError(f"Columns {numbers} are all called {name!r}. Give one by its number.")
        if found:
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise ValueError(f"There is no column {name!r}. The columns are: {listing(self.names)}.")

    def is_numeric(self, column: int) -> bool:
        if self.types[column] == "varchar":
            return column not in self.nominal and self._tallies[column].is_numeric
        return self.types[column] in NUMBER_TYPES

    @cached_property
    def _tallies(self) -> dict[int, cells.Tally]:
        return {column: cells.tally(sample) for column, sample in self.samples.items()}

    def _number_sql(self, column: int, reader: Callable[[str, cells.Mark], str]) -> str:
        if self.types[column] != "varchar":
            return f"TRY_CAST(c{column} AS DOUBLE)"
        sample, lead = self.samples[column], self._tallies[column].point_lead
        mark = self.decimal or cells.decimal_mark(lead) or self._prevailing_mark
        doubtful = (cell for cell in sample if "," in cell and cells.is_number(cell))
        if not mark and (cell := next(doubtful, None)):
            raise ValueError(
                f"{cell!r} in column {self.names[column]!r} may have a decimal comma or a comma "
                "for thousands. Give --decimal ',' for the first or --decimal '.' for the second."
            )
        return reader(f"c{column}", mark or ".")

    @cached_property
    def _prevailing_mark(self) -> cells.Mark | None:
        leads = (each.point_lead for at, each in self._tallies.items() if self.is_numeric(at))
        return cells.decimal_mark(sum(leads)) or self.likely_decimal

    def numbers(self, columns: Sequence[int]) -> Floats:
        """Return the columns as a matrix, with NaN for the cells that are no numbers."""
        if self.array is not None:
            everything = list(columns) == list(range(len(self.names)))
            return self.array if everything else self.array[:, columns]
        found, self._held = self._held, {}
        found |= self.read_columns([column for column in columns if column not in found])
        return np.column_stack([found[column] for column in columns])

    def each_column(self, columns: Sequence[int]) -> Iterator[Floats]:
        """Yield the columns' numbers, for a look at them before they are chosen."""
        self._held = self.read_columns(columns)
        yield from self._held.values()

    def read_columns(self, columns: Sequence[int]) -> dict[int, Floats]:
        """Return the numbers of each column, always read by this process."""
        if self.array is not None:
            return {column: self.array[:, column].astype(float) for column in columns}
        self._require_memory(len(columns))
        found = self._fetch(columns, cells.plain_number_sql)
        # The patterns cost ten times as much, so only the columns that need them get them.
        unread = [at for at in columns if at in self.samples and np.isnan(found[at]).any()]
        return found | self._fetch(unread, cells.number_sql)

    def _fetch(
        self, columns: Sequence[int], reader: Callable[[str, cells.Mark], str]
    ) -> dict[int, Floats]:
        if not columns:
            return {}
        chosen = (f"{self._number_sql(each, reader)} AS n{at}" for at, each in enumerate(columns))
        found = self.connection.execute(f"SELECT {', '.join(chosen)} FROM cells").fetchnumpy()
        filled = (np.ma.filled(values, np.nan) for values in found.values())
        return dict(zip(columns, filled, strict=True))

    def vectors(self, column: int) -> NDArray[np.floating[Any]]:
        """Return a column of vectors as a matrix, with NaN for a missing vector."""
        length = f"nullif(len(TRY_CAST(c{column} AS FLOAT[])), 0)"
        least, most = self.value(f"[min({length}), max({length})]")
        if least != most or not most:
            raise ValueError(
                f"The vectors in column {self.names[column]!r} must have one length, but they "
                f"have from {least or 0} to {most or 0} numbers. For other columns, give --columns."
            )
        single = self.value(f"first(typeof(c{column}))").startswith("FLOAT")
        return self.read_vectors(column, most, np.float32 if single else np.float64)

    def read_vectors(self, column: int, width: int, kind: type) -> NDArray[np.floating[Any]]:
        self._require_memory(width, np.dtype(kind).itemsize)
        vector = f"TRY_CAST(c{column} AS {'FLOAT' if kind is np.float32 else 'DOUBLE'}[])"
        found = self.connection.sql(
            f"SELECT coalesce(unnest(list_resize(coalesce({vector}, []), {width})), 'nan') AS flat "
            "FROM cells"
        ).fetchnumpy()
        return np.asarray(found["flat"]).reshape(-1, width)

    def strays(self, column: int) -> tuple[int, int, str]:
        """Count the cells that are neither a finite number nor a mark for no value.

        Returns the count, and the row and text of the first.
        """
        return self.connection.execute(
            "SELECT count(*), min(at_row), arg_min(cell, at_row) FROM ("
            f"SELECT row_number() OVER () - 1 AS at_row, c{column}::VARCHAR AS cell, "
            f"{self._number_sql(column, cells.number_sql)} AS number FROM cells) "
            "WHERE NOT coalesce(isfinite(number), false) AND lower(trim(cell)) NOT IN $missing",
            {"missing": list(cells.MISSING)},
        ).fetchall()[0]

    def _require_memory(self, width: int, item_bytes: int = 8) -> None:
        # The numbers exist twice while they are fetched.
        purpose = f"Without --scheduler, reading {len(self):,} rows of {width:,} numbers"
        require_memory(2 * item_bytes * len(self) * width, purpose)


def _item_type(kind: object) -> str:
    return str(kind).lower().partition("[")[0]


def default_name(column: int) -> str:
    return f"column{column + 1}"


def listing(names: Sequence[str], most: int = 30) -> str:
    """Join names for a message, leaving out the middle of a long list."""
    if len(names) > most:
        names = [*names[: most - 2], f"... {len(names) - most + 1:,} more ...", names[-1]]
    return " ".join(", ".join(names).split())


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
