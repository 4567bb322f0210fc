"""Excel, Parquet, Stata, SPSS and ARFF files."""

import io
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from optsup.core.errors import InputError
from optsup.core.tables import show
from optsup.io.files import extra_package
from optsup.io.header import HEAD_ROWS, Request, column_names, header_row
from optsup.io.labels import fold, tidy
from optsup.io.numerals import decimal_marks
from optsup.io.sheet import Sheet, below_header


def read_workbook(path: Path, request: Request) -> Sheet:
    # The warnings are about styles and other features that hold no data.
    with (
        _reader("openpyxl", "excel", "an Excel workbook") as openpyxl,
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        heads = {sheet.title: _cells(sheet, HEAD_ROWS) for sheet in book.worksheets}
        cells = _cells(book[_sheet_name(heads, request)])
    head = _head(cells)
    top = header_row(head, request.named)
    cells = cells.set_axis(cells.index + 1).iloc[top + 1 :]
    text = [
        [cell if isinstance(cell, str) else "" for cell in row] for row in cells.head(HEAD_ROWS).to_numpy()
    ]
    return below_header(head[top], cells.where(cells != ""), decimal_marks(text))


def _cells(sheet: Any, n_rows: int | None = None) -> pd.DataFrame:
    """Not through pandas, which reads an error such as #DIV/0! as a missing value."""
    sheet.reset_dimensions()  # Some programs store a wrong size.
    cells = pd.DataFrame(list(islice(sheet.iter_rows(values_only=True), n_rows)), dtype=object)
    return cells.where(cells.notna(), "") if cells.notna().any(axis=None) else pd.DataFrame()


def _head(cells: pd.DataFrame) -> list[list[str]]:
    return [[show(cell) for cell in row] for row in cells.head(HEAD_ROWS).to_numpy()]


def _sheet_name(sheets: dict[str, pd.DataFrame], request: Request) -> str:
    """The sheet asked for by name or number, or else the only one with the named columns."""
    if request.sheet is not None:
        known = {str(number): name for number, name in enumerate(sheets, 1)} | {fold(n): n for n in sheets}
        if fold(str(request.sheet)) not in known:
            raise InputError(f"There is no sheet {request.sheet!r}. The sheets are: {', '.join(sheets)}.")
        return known[fold(str(request.sheet))]
    wanted = set(map(fold, request.named))
    scores = {
        name: max((len(wanted.intersection(map(fold, row))) for row in _head(cells)), default=-1)
        for name, cells in sheets.items()
    }
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]] >= 0:
        raise InputError(
            f"The data could be on any of the sheets {', '.join(best)}. Choose one with --sheet."
        )
    return best[0]


def read_parquet(path: Path, request: Request) -> Sheet:
    with _reader("pyarrow", "parquet", "a Parquet file"):
        frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    for position, (_, column) in enumerate(frame.items()):
        if pd.api.types.infer_dtype(column) == "mixed":  # Lists and records can serve only as labels.
            frame.isetitem(position, column.map(str, na_action="ignore"))
    return _numbered(frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame)


def read_arff(text: str) -> Sheet:
    from scipy.io.arff import loadarff

    try:
        records, about = loadarff(io.StringIO(text))
    except Exception as error:  # As in `_reader`.
        raise InputError(
            f"This ARFF file cannot be read ({error}). Only dense files with numeric, date and nominal "
            "attributes in ASCII are. Save it as CSV."
        ) from None
    frame = pd.DataFrame(records)
    nominal = [name for name in about if about[name][0] == "nominal"]
    for name in nominal:
        frame[name] = frame[name].str.decode("ascii").where(frame[name] != b"?")
    return _numbered(frame, nominal)


def read_labelled(path: Path, request: Request) -> Sheet:
    """A Stata or SPSS file. Its reader turns user-missing codes into NaN."""
    is_stata = path.suffix.lower() == ".dta"
    with _reader("pyreadstat", "spss", "a Stata file" if is_stata else "an SPSS file") as pyreadstat:
        read = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
        frame, about = read(str(path), encoding=request.encoding)
    # Back in single precision, 0.1 is again the number that was typed.
    frame = frame.astype(
        {name: "float32" for name, kind in about.readstat_variable_types.items() if kind == "float"}
    )
    nominal = [name for name, measure in about.variable_measure.items() if measure == "nominal"]
    for name, labels in about.variable_value_labels.items():
        frame[name] = _with_value_labels(frame[name], labels, ordered=name not in nominal)
    return _numbered(frame, nominal)


def _with_value_labels(column: pd.Series, labels: dict[Any, str], ordered: bool) -> pd.Series:
    """Categories in the order of their codes, unless some value has no label, as on a 0-10 scale."""
    is_text = pd.api.types.infer_dtype(column) == "string"
    # Stata also labels its missing codes .a to .z.
    codes = sorted(code for code in labels if isinstance(code, str) == is_text)
    if not column.dropna().isin([*codes, ""]).all():
        return column
    uses = Counter(tidy(labels[code]) for code in codes)
    names = [name if uses[name := tidy(labels[code])] == 1 else f"{name} ({show(code)})" for code in codes]
    positions = pd.Index(codes).get_indexer(column)
    return pd.Series(pd.Categorical.from_codes(positions, names, ordered=ordered), column.index)


def _numbered(frame: pd.DataFrame, nominal: Collection[str] = ()) -> Sheet:
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    unordered = {position for position, name in enumerate(frame.columns) if name in nominal}
    return Sheet(dict(enumerate(column_names(list(frame.columns)))), cells, nominal=unordered)


@contextmanager
def _reader(package: str, extra: str, kind: str) -> Iterator[Any]:
    module = extra_package(package, extra, f"Reading {kind}")
    try:
        yield module
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # A damaged file fails with any type of error, deep inside its reader.
        raise InputError(f"This cannot be read as {kind} ({error}). Save it again, or as CSV.") from None
