"""Users' tables, checked once at the entrance."""

import difflib
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_complex_dtype, is_numeric_dtype

from optsup.core.arrays import Array, Mask
from optsup.core.errors import InputError


def as_frame(data: Any, argument: str = "X", allow_missing: bool = False) -> pd.DataFrame:
    """`data` as a frame with distinct text column names (x0, x1, ... for an array) and no missing value."""
    if isinstance(data, pd.Series):
        data = data.to_frame("x0" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        frame = data if all(type(name) is str for name in data.columns.tolist()) else data.rename(columns=str)
    else:
        array = _rectangular(data, argument)
        array = array[:, None] if array.ndim == 1 else array
        frame = pd.DataFrame(array, columns=pd.Index(array_names(array), object))
        frame = frame.infer_objects() if array.dtype == object else frame
    if 0 in frame.shape:
        raise InputError(f"{argument} has {frame.shape[0]} rows and {frame.shape[1]} columns; it needs some.")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{argument} has two columns named {twice!r}. Rename or drop one.")
    for name, column in frame.items():
        require_complete(column.dropna() if allow_missing else column, f"Column {name!r}")
    return frame


def require_same_index(**labelled: Any) -> None:
    """Refuse pandas objects or indexes that hold the same labels in another order; ignore anything else.

    Rows are matched by position, which is not what someone who shuffled or sorted only one of them means.
    """
    indexes = {
        name: item if isinstance(item, pd.Index) else item.index
        for name, item in labelled.items()
        if isinstance(item, pd.Index | pd.Series | pd.DataFrame)
    }
    for (name, index), (other_name, other) in itertools.combinations(indexes.items(), 2):
        if len(index) != len(other) or index.equals(other):
            continue
        if index.isin(other).all() and other.isin(index).all():
            row = int(
                np.argmax(index.to_flat_index().to_numpy(object) != other.to_flat_index().to_numpy(object))
            )
            raise InputError(
                f"{name} and {other_name} have the same index in another order: position {row} is row "
                f"{index[row]} in one and row {other[row]} in the other. Take both from the same table, "
                "align them with .loc or .reindex, or pass .to_numpy() to match by position."
            )


def array_names(array: Array) -> list[str]:
    return [f"x{j}" for j in range(array.shape[1])]


def _rectangular(data: Any, argument: str) -> Array:
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {argument} differ in length; give every row every column.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"{argument} must be a table of rows and columns; it has {array.ndim} dimensions.")
    if np.ma.is_masked(data):
        return np.where(data.mask, np.nan, array.astype(object))
    # NumPy turns a list that mixes numbers and text into all text.
    return np.asarray(data, object) if array.dtype.kind == "U" else array


def require_complete(column: pd.Series, what: str) -> None:
    """Refuse missing and infinite values, naming the first by its row label."""
    bad, problem = np.asarray(column.array.isna()), "a missing value (NaN)"
    if not bad.any() and column.dtype.kind == "f":
        bad, problem = np.isinf(column.to_numpy(float)), "an infinite value"
    if bad.any():
        raise InputError(
            f"{what} has {problem} in row {column.index[bad.argmax()]} ({bad.sum()} in all). "
            "Fill in or drop those rows."
        )


def as_column(values: Any, argument: str, n_rows: int) -> pd.Series:
    """One complete value for each row."""
    if np.ndim(values) != 1:
        raise InputError(f"{argument} must hold one value for each row, as a list, array or Series.")
    column = values if isinstance(values, pd.Series) else pd.Series(values)
    if len(column) != n_rows:
        raise InputError(
            f"{argument} has length {len(column)}, but the data have {n_rows} rows. Give one value a row."
        )
    require_complete(column, argument if column.name is None else f"{argument} (column {column.name!r})")
    return column


def is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def is_number(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_complex_dtype(column)


def numbers(column: pd.Series, what: str) -> Array:
    """The column as int64 or float64."""
    column = column.infer_objects() if column.dtype == object else column
    if not is_number(column):
        row = int(pd.to_numeric(column.astype(str), errors="coerce").isna().to_numpy().argmax())
        raise InputError(
            f"{what} must hold numbers, but row {column.index[row]} holds {column.iloc[row]!r}. "
            "Correct the value, or give the categories an order."
        )
    values = column.to_numpy()
    if values.dtype.kind == "f" and values.itemsize < 8:
        # Widening would turn the 0.1 that was typed into 0.10000000149.
        return values.astype(str).astype(float)
    return values.astype(np.int64 if np.can_cast(values.dtype, np.int64) else float)


def ordinal_values(frame: pd.DataFrame) -> list[Array]:
    """Each column as numbers; an ordered category counts by its position."""
    return [
        column.cat.codes.to_numpy(np.int64) if is_ordered(column) else numbers(column, f"Column {name!r}")
        for name, column in frame.items()
    ]


def booleans(frame: pd.DataFrame, remedy: str) -> Mask:
    """A frame of True/False or 0/1 as a Boolean array."""
    for name, column in frame.items():
        if not is_bool_dtype(column) and (bad := ~column.isin([0, 1]).to_numpy()).any():
            row = int(bad.argmax())
            raise InputError(
                f"Column {name!r} must hold True/False or 0/1, but row {column.index[row]} holds "
                f"{column.iloc[row]}. {remedy}"
            )
    return frame.to_numpy(bool)


def column_position(wanted: Any, names: Iterable[str]) -> int:
    """Find a column by name or by position; a mistyped name is answered with the nearest one."""
    names = list(names)
    if str(wanted) in names:
        return names.index(str(wanted))
    if isinstance(wanted, int | np.integer) and 0 <= wanted < len(names):
        return int(wanted)
    nearest = difflib.get_close_matches(str(wanted), names, n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"The columns are: {', '.join(names[:30])}."
    raise InputError(f"There is no column {wanted!r}. {hint}")


def show(value: Any) -> str:
    """A cell as a person would write it, without loss."""
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
