"""Users' tables, checked once at the entrance."""

import difflib
import itertools
import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_complex_dtype, is_numeric_dtype

from optsup.core.arrays import Array, Mask
from optsup.core.errors import InputError
from optsup.core.exact import narrowest, to_floats, widened
from optsup.core.frames import plain_column, to_frame, to_pandas
from optsup.core.words import counted

_NUMBERS = (int, float, Decimal, np.integer, np.floating, np.bool_)


def as_frame(data: Any, argument: str = "X", allow_missing: bool = False) -> pd.DataFrame:
    """Any table as a frame with distinct text column names (x0, x1, ... for an array) and finite values."""
    frame = to_frame(data, argument)
    if 0 in frame.shape:
        raise InputError(
            f"{argument} has {counted(frame.shape[0], 'row')} and {counted(frame.shape[1], 'column')}; "
            "it needs some."
        )
    for name, column in frame.items():
        require_complete(column, f"Column {name!r}", allow_missing)
    return frame


def as_column(values: Any, argument: str, n_rows: int) -> pd.Series:
    """One complete value for each row."""
    values = to_pandas(values)
    if np.ndim(values) != 1:
        raise InputError(f"{argument} must hold one value for each row, as a list, array or Series.")
    column = plain_column(values if isinstance(values, pd.Series) else pd.Series(values))
    if len(column) != n_rows:
        raise InputError(
            f"{argument} has length {len(column)}, but the data have {counted(n_rows, 'row')}. "
            "Give one value a row."
        )
    require_complete(column, argument if column.name is None else f"{argument} (column {column.name!r})")
    return column


def require_complete(column: pd.Series, what: str, allow_missing: bool = False) -> None:
    """Refuse missing and infinite values, naming the first by its row label."""
    column = plain_column(column)
    bad, problem = np.asarray(column.array.isna()), "a missing value (NaN)"
    if allow_missing or not bad.any():
        bad, problem = _infinite(column), "an infinite value"
    if bad.any():
        raise InputError(
            f"{what} has {problem} in row {column.index[bad.argmax()]} ({bad.sum()} in all). "
            "Fill in or drop those rows."
        )


def _infinite(column: pd.Series) -> Mask:
    if column.dtype.kind == "f":
        return np.asarray(np.isinf(column.to_numpy()))
    if column.dtype == object and infer_dtype(column) != "string":
        return np.array([isinstance(it, _NUMBERS) and it in (math.inf, -math.inf) for it in column], bool)
    return np.zeros(len(column), bool)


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


def is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def is_number(column: pd.Series) -> bool:
    if column.dtype == object:
        return infer_dtype(column) == "decimal"
    return is_numeric_dtype(column) and not is_complex_dtype(column)


def holds_numbers(column: pd.Series) -> bool:
    """Like `is_number`, but also true of Python numbers of mixed types, or too large for NumPy."""
    return all(isinstance(it, _NUMBERS) for it in column) if column.dtype == object else is_number(column)


def exact_numbers(column: pd.Series, what: str) -> Array:
    """A column without gaps as int64 or float64, or as Python numbers where those would lose digits."""
    if not holds_numbers(column):
        is_text = pd.to_numeric(column.astype(str), errors="coerce").isna().to_numpy()
        row = int(is_text.argmax())
        raise InputError(
            f"{what} must hold numbers, but row {column.index[row]} holds {column.iloc[row]!r}. "
            + (
                "Correct the value, or give the categories an order."
                if is_text.any()
                else "Convert the column with pd.to_numeric."
            )
        )
    values = column.to_numpy()
    if values.dtype.kind == "f":
        return widened(values)
    if values.dtype == object or (values.dtype == np.uint64 and values.max(initial=0) >= 2**63):
        return narrowest(values.tolist())
    return values.astype(np.int64)


def numbers(column: pd.Series, what: str) -> Array:
    """The column as int64 or float64, for arithmetic."""
    values = exact_numbers(column, what)
    if values.dtype == object and (huge := np.isinf(values := to_floats(values))).any():
        raise InputError(
            f"{what} holds a number past 1e308 in row {column.index[huge.argmax()]}. Rescale it."
        )
    return values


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
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime | timedelta):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
