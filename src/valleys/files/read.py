"""From a file of any known format to a table."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from valleys.files.formats import Format, format_of, function
from valleys.files.reading import Reading
from valleys.space.checks import check_choice
from valleys.tables.cells import Mark, check_codes
from valleys.tables.crs import system
from valleys.tables.frames import with_origin
from valleys.tables.table import Table
from valleys.tables.typed import with_types
from valleys.tables.wording import Message, Option

_FOR_ANY_FORMAT = ("decimal", "dates", "n_jobs", "crs")


def read(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: Mark | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    dates: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    missing: float | Iterable[float] | None = None,
    n_jobs: int | None = None,
) -> pa.Table:
    """Read any file that the command reads, as a table for ``cluster``.

    The format is told by the contents, and whatever is not given is worked out from them.

    Parameters
    ----------
    path : path
        A file, or a folder of Parquet files.
    separator : str, optional
        The character between the cells of a text file. A space stands for any white space.
    decimal : "." or ",", optional
    encoding : str, optional
    header : bool, optional
        Whether the first row has the columns' names.
    skip_rows : int, optional
        The rows above the table.
    sheet : str, optional
        The sheet of a workbook.
    dates : "dmy" or "mdy", optional
        Whether the day or the month comes first in a date such as 01/02/2024.
    layer : str, optional
        The layer of a map.
    crs : str or int, optional
        The reference system, such as ``"EPSG:2263"``, where the file gives none or a wrong one.
    missing : list of float, optional
        As for ``cluster``, to which the table passes it on. The cells keep their codes.
    n_jobs : int, optional
        The most threads to use. All cores by default.

    Returns
    -------
    pyarrow.Table
        Plain numbers are numbers, and other text, such as ``007`` or ``$5``, stays as it was. For a
        data frame, call ``to_pandas()`` or pass it to ``polars.DataFrame``.

    Examples
    --------
    >>> import pathlib, tempfile, valleys
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "stops.csv")
    ...     _ = path.write_text("Survey\\nid;lat;lon\\n007;52,52;13,4\\n008;48,1;11,58\\n")
    ...     valleys.read(path).to_pydict()
    {'id': ['007', '008'], 'lat': [52.52, 48.1], 'lon': [13.4, 11.58]}
    """
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("dates", dates, (None, "dmy", "mdy"))
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"separator must be one character, not {separator!r}.")
    crs = None if crs is None else str(crs)
    reading = Reading(
        separator, decimal, encoding, header, skip_rows, sheet, dates, n_jobs, layer, crs
    )
    table = read_table(Path(path).expanduser(), reading)
    table.origin.missing = check_codes(missing)
    return with_origin(with_types(table, range(len(table.names)), has_nulls=True), table.origin)


def read_table(path: Path, reading: Reading | None = None) -> Table:
    reading, found = reading or Reading(), format_of(path)
    if found.read is None:
        raise ValueError(
            f"The file is {found.name}, which is not read. Save its table as CSV, xlsx or Parquet."
        )
    refuse_options(found, reading)
    return settle(function(found.read)(path, reading), reading)


def settle(table: Table, reading: Reading) -> Table:
    """Give a reader's table the options that hold for any format."""
    if not len(table) or table.is_blank.all():
        raise ValueError("The file has no rows of data.")
    origin, table.n_jobs = table.origin, reading.n_jobs
    origin.decimal, origin.dates = reading.decimal or origin.decimal, reading.dates or origin.dates
    if reading.crs is not None:
        origin.crs = system(reading.crs).srs
    return table


def refuse_options(found: Format, reading: Reading) -> None:
    for name, value in asdict(reading).items():
        if value is not None and name not in (*found.options, *_FOR_ANY_FORMAT):
            raise ValueError(
                Message("The file is {}, so {} has no effect.", found.name, Option(name))
            )
