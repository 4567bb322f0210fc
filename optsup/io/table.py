"""One table from one file, or from two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from optsup.core.errors import InputError
from optsup.core.tables import is_number, is_ordered
from optsup.io.cells import EXACT_FLOATS, narrowed, typed
from optsup.io.crosses import crossed
from optsup.io.files import reading
from optsup.io.formats import read_sheet
from optsup.io.header import Request, find_column, positions_of
from optsup.io.labels import fold, merge_spellings


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that were asked for, and what the file says of them beyond their values."""

    frame: pd.DataFrame
    # Columns of a formal context, of which only "true" is an attribute.
    attributes: frozenset[str]
    # Columns that have no order, even if they hold numbers.
    nominal: frozenset[str]
    # With two files, each row's file.
    source: pd.Series | None = None


def read_table(
    path: str | Path,
    *,
    columns: Sequence[str] = (),
    all_columns: bool = False,
    exclude: Sequence[str] = (),
    labels: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    dates: str | None = None,
    quotes: str | None = None,
    hash_rows: str | None = None,
    layout: str | None = None,
) -> pd.DataFrame:
    """Read a table from a text, Excel, Parquet, Stata, SPSS, ARFF or .cxt file.

    The options from `decimal` on are needed only where the file leaves doubt; an error then asks for them.

    Parameters
    ----------
    path : str or Path
        The file. A text file may be compressed as .gz, .bz2, .xz or .zip.
    columns : sequence of str, optional
        The columns to return. They match regardless of letter case and spacing, and keep this spelling.
        With neither `columns` nor `labels`, the whole table is returned.
    all_columns : bool, default False
        Also return every other column.
    exclude : sequence of str, optional
        Columns that `all_columns` leaves out.
    labels : sequence of str, optional
        Columns, also returned, in which numbers and text may mix: groups, strata, ordered categories.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The text encoding, if it is not Unicode or Windows-1252.
    sheet : str or int, optional
        The sheet of a workbook, by name or counted from 1.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates such as 01/02/2024.
    quotes : {"cells", "text"}, optional
        Whether quotation marks enclose cells, or are text like any other.
    hash_rows : {"skip", "keep"}, optional
        Whether rows below the header that start with # are comments or data.
    layout : {"context", "baskets"}, optional
        "context": every column but `labels` says yes or no, and a blank means no. "baskets": there is no
        header, and each line lists its items, which become columns. Both give true and false.

    Returns
    -------
    pandas.DataFrame
        Numbers, dates, times, true and false, ordered categories or text, with NaN for missing values.
        The index holds the row numbers that a spreadsheet would show.

    Raises
    ------
    InputError
        If the file cannot be read, or could mean two things. The message names the row and the remedy.

    Warns
    -----
    UserWarning
        For each judgement that the user should know of: spellings of a label merged or kept apart,
        a note or a comment left out, numbers read as labels.

    Examples
    --------
    >>> _ = Path("survey.csv").write_text("Survey 2024\\n\\nIncome;Town\\n1.250,5;Bonn\\n980;Kiel\\n")
    >>> read_table("survey.csv")["Income"].to_dict()
    {4: 1250.5, 5: 980.0}
    """
    request = Request(
        columns, all_columns, exclude, labels, decimal, encoding, sheet, dates, quotes, hash_rows, layout
    )
    return one_file(Path(path), request).frame


def read_two(
    first_path: str | Path, second_path: str | Path, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """Read two files, one a group. They may differ in format and in the order of their columns.

    Parameters
    ----------
    first_path, second_path : str or Path
        The files.
    **options
        Those of `read_table`.

    Returns
    -------
    table : pandas.DataFrame
        The rows of both files, indexed like "3 of a.csv".
    groups : pandas.Series
        Each row's group, named after its file.

    Raises
    ------
    InputError
        As `read_table` does, and if a column is in one file only or holds numbers in one only.

    Examples
    --------
    >>> _ = Path("case.csv").write_text("x,y\\n1,2\\n"), Path("control.csv").write_text("y,x\\n4,3\\n")
    >>> table, groups = read_two("case.csv", "control.csv")
    >>> table["x"].tolist(), groups.tolist()
    ([1, 3], ['case', 'control'])
    """
    table = two_files((Path(first_path), Path(second_path)), Request(**options))
    return table.frame, table.source


def one_file(path: Path, request: Request) -> Table:
    table, names = _read(path, request)
    _require_known(request.exclude, names)
    return replace(table, frame=_finished(table.frame))


def two_files(paths: tuple[Path, Path], request: Request) -> Table:
    (one, first_names), (other, second_names) = (_read(path, request) for path in paths)
    _require_known(request.exclude, first_names + second_names)
    first, second = one.frame, other.frame
    if request.layout == "baskets":
        first, second = first.align(second, axis=1, fill_value=False)
    second = _aligned(second, first, paths)
    groups = _distinct_names(paths, ("stem", "name"))
    for frame, file in zip((first, second), _distinct_names(paths, ("name",)), strict=True):
        frame.index = frame.index.astype(str) + f" of {file}"
    joined = {name: _joined(first[name], second[name], name in request.labels, paths) for name in first}
    index = first.index.append(second.index)
    source = pd.Series(np.array(groups, object).repeat([len(first), len(second)]), index, name="file")
    frame = _finished(pd.DataFrame(joined, index))
    return Table(frame, one.attributes | other.attributes, one.nominal | other.nominal, source)


def _read(path: Path, request: Request) -> tuple[Table, list[str]]:
    """The typed columns that were asked for, and the names of all."""
    with reading(path):
        sheet = read_sheet(path, request)
        selected = request.select(sheet.names)
        if sheet.cells.empty:
            raise InputError("There are no rows of data below the header.")
        cells = {name: sheet.cells[position].rename(name) for name, position in selected.items()}
        measured = {name: column for name, column in cells.items() if name not in request.labels}
        attributes = measured if sheet.is_context else crossed(measured, request)
        hints: dict[str, Any] = {"decimal": request.decimal, "marks": sheet.marks, "dates": request.dates}
        columns = {
            name: attributes[name]
            if name in attributes
            else typed(column, is_label=name in request.labels, **hints)
            for name, column in cells.items()
        }
    frame = pd.DataFrame(columns, sheet.cells.index, copy=False).rename_axis("row")
    nominal = frozenset(name for name, position in selected.items() if position in sheet.nominal)
    return Table(frame, frozenset(attributes), nominal), list(sheet.names.values())


def _require_known(wanted: Sequence[str], names: list[str]) -> None:
    for name in wanted:
        find_column(name, dict(enumerate(names)))


def _finished(frame: pd.DataFrame) -> pd.DataFrame:
    for name, column in frame.items():
        if is_ordered(column):
            frame[name] = column.cat.remove_unused_categories()
        elif infer_dtype(column) == "string":
            frame[name] = merge_spellings(column)
    return frame


def _distinct_names(paths: tuple[Path, Path], parts: tuple[str, ...]) -> list[str]:
    """The shortest names that tell the two files apart."""
    choices = [[getattr(path, part) for path in paths] for part in parts]
    choices += [[f"{path.absolute().parent.name}/{getattr(path, parts[0])}" for path in paths]]
    numbered = [f"{name} ({number})" for number, name in enumerate(choices[0], 1)]
    return next((names for names in choices if fold(names[0]) != fold(names[1])), numbered)


def _aligned(second: pd.DataFrame, first: pd.DataFrame, paths: tuple[Path, Path]) -> pd.DataFrame:
    """The second table under the column names of the first."""
    unmatched, matched = dict(enumerate(second.columns)), {}
    for name in sorted(first.columns, key=lambda name: name not in second):
        if found := positions_of(name, unmatched):
            matched[name] = unmatched.pop(found[0])
    for path, extra in zip(paths, (first.columns.difference(list(matched)), unmatched.values()), strict=True):
        for name in extra:
            raise InputError(f"Only {path} has a column {name!r}. Rename it, or leave it out with --exclude.")
    return second[list(matched.values())].set_axis(list(matched), axis=1)


def _joined(first: pd.Series, second: pd.Series, is_label: bool, paths: tuple[Path, Path]) -> pd.Series:
    """One column from both files, typed as if they had been one file."""
    parts = (first, second)
    if first.dtype == second.dtype:
        return pd.concat(parts)
    if all(is_number(part) and part.dtype.kind != "b" and part.abs().max() < EXACT_FLOATS for part in parts):
        return narrowed(pd.concat(parts))
    column = pd.concat([part.astype(object) for part in parts])
    for order in (part.cat.categories for part in parts if is_ordered(part)):
        levels = {fold(str(level)): level for level in order}
        matched = {value: levels.get(fold(str(value))) for value in column.dropna().unique()}
        agreed = all(
            list(order.intersection(part.cat.categories)) == list(part.cat.categories.intersection(order))
            for part in parts
            if is_ordered(part)
        )
        if agreed and len(levels) == len(order) and None not in matched.values():
            return column.map(matched).astype(pd.CategoricalDtype(order, ordered=True))
    for numeric, other, path in ((first, second, paths[0]), (second, first, paths[1])):
        both_filled = numeric.count() and other.count()
        if is_number(numeric) and both_filled and not is_label and not _has_like(other, numeric):
            row = other.first_valid_index()
            raise InputError(
                f"Column {first.name!r} holds {'true and false' if numeric.dtype.kind == 'b' else 'numbers'} "
                f"in {path}, but {str(other[row])!r} in row {row}. Write it the same way in both files."
            )
    return typed(column, is_label=is_label, decimal=".", marks=set())


def _has_like(other: pd.Series, numeric: pd.Series) -> bool:
    """Whether `other` holds any value of the kind that fills `numeric`."""
    if "b" in (numeric.dtype.kind, other.dtype.kind):
        return numeric.dtype.kind == other.dtype.kind
    return bool(pd.to_numeric(other.astype(object), errors="coerce").notna().any())
