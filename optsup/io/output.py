"""Rows as a file, in the format that its ending names."""

import csv
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from optsup.core.errors import InputError
from optsup.core.files import replacing, require_suffix
from optsup.core.tables import is_number
from optsup.io.files import extra_package

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _CELL_DIGITS = 2**20 - 1, 2**14, 2**15 - 1, 15

Writer = Callable[[pd.DataFrame, Path], None]


def write_rows(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a table, each row after its row number, so that a spreadsheet runs none of its text.

    Parameters
    ----------
    frame : pandas.DataFrame
        The rows. Their index becomes the first column, ``row``.
    path : str or Path
        The file, whose ending names the format: .csv (also .txt, or none), .tsv, .xlsx or .parquet.

    Raises
    ------
    InputError
        If the ending is another one, the format cannot hold the table, or the file cannot be written.

    Examples
    --------
    >>> write_rows(pd.DataFrame({"x": [1.5]}, index=[7]), "rows.csv")
    >>> print(Path("rows.csv").read_text("utf-8-sig"), end="")
    "row","x"
    7,1.5
    """
    write = rows_writer(path)
    index_name = "row"
    while index_name in frame.columns:
        index_name = f"source_{index_name}"
    with replacing(path) as draft:
        write(frame.rename_axis(index_name).reset_index(), draft)


def rows_writer(path: str | Path) -> Writer:
    """What writes the format of `path`. Refuses an unknown format, and one whose package is missing."""
    writer = _WRITERS[require_suffix(path, _WRITERS)]
    if writer is _write_workbook:
        extra_package("openpyxl", "excel", "Writing an Excel workbook")
    if writer is _write_parquet:
        extra_package("pyarrow", "parquet", "Writing a Parquet file")
    return writer


def _write_text(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    for position, (_, column) in enumerate(table.items()):
        if not is_number(column) and column.dtype.kind not in "mM":
            cells = column.astype(object)
            changed = {cell: _inert(cell) for cell in cells.dropna().unique() if _inert(cell) is not cell}
            table.isetitem(position, cells.mask(cells.isin(changed), cells.map(changed)))
    # Excel takes UTF-8 for a Windows code page unless it starts with a byte-order mark.
    table.rename(columns=_inert).to_csv(
        path, sep=separator, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC
    )


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    table.rename(columns=str).to_parquet(path, index=False)


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(table) > _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise InputError(
            f"An Excel sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and the table has "
            f"{len(table):,} and {table.shape[1]:,}. Write .csv or .parquet."
        )
    book = Workbook()
    rows = [list(table.columns), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(map(_as_cell, values), 1):
            if isinstance(value, str) and (
                len(value) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(value)
            ):
                raise InputError(
                    f"An Excel cell cannot hold the text {value[:60]!r}. Write .csv or .parquet."
                )
            cell = book.active.cell(row, column, value)
            if isinstance(value, str):
                # openpyxl would store "=..." as a formula and "#N/A" as an error.
                cell.data_type, cell.quotePrefix = "s", bool(_FORMULA.match(value))
    book.save(path)


def _as_cell(value: Any) -> Any:
    """As text, what Excel would change as a value: it has no time zones, and rounds long integers."""
    too_long = isinstance(value, int) and abs(value) >= 10**_CELL_DIGITS
    return str(value) if too_long or getattr(value, "tzinfo", None) else value


_WRITERS: dict[str, Writer] = {
    ".csv": _write_text,
    ".tsv": partial(_write_text, separator="\t"),
    ".txt": _write_text,
    "": _write_text,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
