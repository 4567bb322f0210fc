"""CSV and TSV files."""

import io
import re
import warnings

import numpy as np
import pandas as pd

from optsup.core.errors import InputError
from optsup.core.words import counted
from optsup.io.cells import EXACT_FLOATS, MISSING
from optsup.io.crosses import CROSSES
from optsup.io.dialect import NO_SEPARATOR, SPACES, UNCLOSED, Dialect, find_dialect
from optsup.io.header import Request, column_names, positions_of
from optsup.io.labels import fold
from optsup.io.layout import Layout, find_layout, refuse_swallowed_rows
from optsup.io.numerals import decimal_marks
from optsup.io.sheet import Sheet, below_header

# Before 3.1, pandas' default parser can be off in the last digit.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_PARSER = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_TOO_WIDE = (
    "Row {} has more cells than the header has names. Name every column, "
    "and put quotation marks around any value that holds the separator."
)


def read_delimited(data: bytes, request: Request) -> Sheet:
    dialect = find_dialect(data, request)
    layout = find_layout(data, dialect, request)
    header, below = layout.header, layout.sample
    if len(header) == 1 and any(fold(name) != fold(header[0]) for name in request.named):
        raise InputError(
            f"The header is read as the single column {header[0][:60]!r}. Check the names you gave, "
            "and that commas, semicolons, tabs, spaces or | separate the columns."
        )
    marks = decimal_marks(below)
    has_commas = any(re.search(r"\d,\d", cell) for row in below for cell in row)
    if dialect.separator in (",", SPACES) and not marks and not has_commas:
        marks = {"."}
    mark = request.decimal or (min(marks) if len(marks) == 1 else None)

    # Numbers that pandas can read are never made into text, which takes several times the time and memory.
    names = dict(enumerate(column_names(header)))
    as_text = {position for name in request.labels for position in positions_of(name, names)}
    as_text |= request.positions(names) if request.layout == "context" else set()
    cells = _body(data, dialect, layout, mark, as_text)
    n_lines = data.count(b"\n") + (not data.endswith(b"\n"))
    if request.quotes is None and n_lines > layout.top + 1 + len(layout.skipped) + len(cells):
        refuse_swallowed_rows(data, dialect, layout)
    if doubtful := {p for p in request.positions(names) - as_text if not _is_faithful(cells[p], mark)}:
        del cells
        cells = _body(data, dialect, layout, mark, as_text | doubtful)
    if (surplus := cells.iloc[:, len(header) :].notna().any(axis=1)).any():
        raise InputError(_TOO_WIDE.format(surplus.idxmax()))
    if (dialect.separator == SPACES or layout.has_row_names) and cells[len(header) - 1].hasnans:
        _refuse_short_rows(data, dialect, layout)
    if layout.has_row_names:
        header, cells = header[1:], cells.iloc[:, 1:].rename(columns=lambda position: position - 1)
    return below_header(header, cells, marks)


def _refuse_short_rows(data: bytes, dialect: Dialect, layout: Layout) -> None:
    """Where no separator keeps an empty cell's place, the cells after it would slip into other columns."""
    for number, record in layout.rows(data, dialect):
        if len(record.cells) < len(layout.header):
            raise InputError(
                f"Row {number} has {counted(len(record.cells), 'cell')} in place of {len(layout.header)}, "
                "so it is unclear which is missing. Write NA for a missing value."
            )


def _body(data: bytes, dialect: Dialect, layout: Layout, mark: str | None, as_text: set[int]) -> pd.DataFrame:
    """The rows below the header, by their number in a spreadsheet."""
    width, first = max(map(len, [layout.header, *layout.sample])) + 1, int(layout.has_row_names)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if dialect.separator == SPACES else dialect.separator,
                names=range(width),
                skiprows=[*range(layout.top + 1), *layout.skipped],
                skip_blank_lines=False,
                dtype=dict.fromkeys(as_text, object),
                decimal=NO_SEPARATOR if mark == dialect.separator else mark or ".",
                keep_default_na=False,
                # The first column keeps its markers, so that a row of NA is not taken for a blank one.
                na_values={p: MISSING if p > first and p not in as_text else [""] for p in range(width)},
                **dialect.options,
                **_EXACT_PARSER,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(_TOO_WIDE.format(found[1])) from None
        if found := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(UNCLOSED.format(int(found[1]) + 1)) from None
        raise InputError(f"The file cannot be read as CSV: {error}") from None
    numbers = pd.RangeIndex(layout.top + 2, layout.top + 2 + len(cells) + len(layout.skipped))
    return cells.set_axis(
        numbers.difference([row + 1 for row in layout.skipped]) if layout.skipped else numbers
    )


def _is_faithful(column: pd.Series, mark: str | None) -> bool:
    """Whether the column as pandas typed it says all that its text does."""
    if column.dtype.kind == "f":
        return column.isna().all() or (mark is not None and not (np.abs(column) >= EXACT_FLOATS).any())
    if column.dtype.kind in "ib":
        return True
    # Beside crosses, a blank means "no" and NA does not.
    return pd.api.types.infer_dtype(column) == "string" and not column.dropna().isin(CROSSES).all()
