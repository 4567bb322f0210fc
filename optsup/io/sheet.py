"""What every format is read into, and the rows of it that are data."""

import re
import warnings
from collections.abc import Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optsup.core.arrays import Mask
from optsup.core.errors import InputError
from optsup.io.header import UNNAMED, column_names
from optsup.io.labels import fold

_SUMMARY = re.compile(r"((grand|sub)?totals?|sum|summe|gesamt|mean|average):?")


@dataclass(frozen=True)
class Sheet:
    """Untyped cells by row number and column position, with the decimal marks that the file shows."""

    names: dict[int, str]
    cells: pd.DataFrame
    marks: Set[str] = frozenset()
    # The positions of the columns that the file declares to have no order.
    nominal: Set[int] = frozenset()
    is_context: bool = False


def below_header(header: list[str], cells: pd.DataFrame, marks: Set[str]) -> Sheet:
    """The table under a header, without blank rows, blank unnamed columns and notes set off below it."""
    names = {
        position: name
        for position, name in enumerate(column_names(header))
        if name != f"{UNNAMED}{position + 1}" or not _blank(cells[[position]]).all()
    }
    cells = cells[list(names)]
    blank = _blank(cells)
    # A note is set off by a blank row, and fills the first column alone.
    data_rows = np.flatnonzero(~_blank(cells.iloc[:, 1:]))
    if len(data_rows):
        for row in range(data_rows[-1] + 1, len(cells)):
            note = cells.iat[row, 0]
            if blank[row - 1] and not blank[row] and _is_unique_text(note, cells.iloc[:, 0]):
                blank[row] = True
                warnings.warn(f"Row {cells.index[row]} is read as a note: {note[:60]!r}.", stacklevel=2)
    cells = cells[~blank] if blank.any() else cells
    _refuse_summary(cells)
    _refuse_second_header(cells, header)
    return Sheet(names, cells, marks)


def _blank(cells: pd.DataFrame) -> Mask:
    blank = np.ones(len(cells), bool)
    # Numeric columns go first, as they rule out most rows at no cost.
    for _, column in sorted(cells.items(), key=lambda item: item[1].dtype.kind == "O"):
        if not blank.any():
            break
        rest = column[blank]
        text = rest.astype("string").str.strip() if rest.dtype.kind == "O" else rest
        blank[blank] = text.isna() | text.isin([""])
    return blank


def _is_unique_text(cell: object, column: pd.Series) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell)) and (column == cell).sum() == 1


def _refuse_summary(cells: pd.DataFrame) -> None:
    """A row of totals would pass for an observation wherever its label is not among the columns read."""
    for row, values in cells.tail(3).iterrows():
        for position, cell in values.dropna().head(1).items():
            column = cells[position]
            if _SUMMARY.fullmatch(fold(str(cell))) and _is_unique_text(cell, column) and cells.shape[1] > 1:
                raise InputError(
                    f"Row {row} starts with {cell!r}, so it looks like a summary. Delete or rename it."
                )


def _refuse_second_header(cells: pd.DataFrame, header: list[str]) -> None:
    named = [position for position in cells if header[position].strip()]
    if len(named) < 2 or any(cells[position].dtype.kind != "O" for position in named):
        return
    rows = cells.index
    for position in named:
        rows = rows[cells[position].loc[rows].isin([header[position]])]
    if len(rows):
        raise InputError(f"Row {rows[0]} repeats the header. Delete it, or give each table its own file.")
