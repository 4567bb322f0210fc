"""Tables of any library as NumPy-backed pandas, without losing a digit, a gap or an order."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from optsup.core.arrays import Array
from optsup.core.errors import InputError


def to_frame(data: Any, argument: str, only: Collection[str] | None = None) -> pd.DataFrame:
    """`data` as a frame with distinct text column names; with `only`, without the other columns."""
    data = to_pandas(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("x0" if data.name is None else data.name)
    frame = data if isinstance(data, pd.DataFrame) else _from_array(_rectangular(data, argument))
    if not all(type(name) is str for name in frame.columns.tolist()):
        frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if only is not None and set(only) <= set(frame.columns):
        frame = frame.loc[:, frame.columns.isin(only)]
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{argument} has two columns named {twice!r}. Rename or drop one.")
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return frame
    return pd.DataFrame({name: plain_column(it).array for name, it in frame.items()}, frame.index, copy=False)


def has_names(data: Any) -> bool:
    """Whether the user named the columns of `data`."""
    data = to_pandas(data)
    if isinstance(data, pd.DataFrame):
        return any(isinstance(name, str) for name in data.columns)
    return isinstance(data, pd.Series) and data.name is not None


def array_names(array: Array) -> list[str]:
    return [f"x{j}" for j in range(array.shape[1])]


def to_pandas(data: Any) -> Any:
    """A table or column of another library, or named columns, as pandas; anything else as it is."""
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray) and not isinstance(data, pd.MultiIndex):
        return pd.Series(data)
    if hasattr(data, "toarray"):  # A sparse matrix, which may be a dictionary too.
        return data
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        return _from_named(data)
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray | list | tuple | range):
        return data
    import narwhals.stable.v2 as narwhals

    if hasattr(data, "__arrow_c_array__"):  # Arrow's arrays and record batches, which narwhals leaves out.
        import pyarrow

        data = (
            pyarrow.table(data) if hasattr(data, "schema") else pyarrow.chunked_array([pyarrow.array(data)])
        )
    data = narwhals.from_native(data, allow_series=True, pass_through=True)
    if isinstance(data, narwhals.LazyFrame):
        data = data.collect()
    if isinstance(data, narwhals.DataFrame):
        return pd.DataFrame({column.name: _from_narwhals(column) for column in data.iter_columns()})
    return _from_narwhals(data).rename(data.name or None) if isinstance(data, narwhals.Series) else data


def _from_named(columns: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(columns)
    except ValueError:
        raise InputError("Give each named column as a list or array, all of one length.") from None


def _from_narwhals(column: Any) -> pd.Series:
    """Column by column, since polars' own conversion needs pyarrow and rounds integers beside a gap."""
    import narwhals.stable.v2 as narwhals

    dtype = column.dtype
    if narwhals.is_ordered_categorical(column):
        return pd.Series(
            pd.Categorical(column.to_list(), column.cat.get_categories().to_list(), ordered=True)
        )
    if dtype == narwhals.Datetime and dtype.time_zone:
        return pd.Series(column.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    is_whole = dtype.is_integer() and dtype not in (narwhals.Int128, narwhals.UInt128)
    if (
        dtype.is_float()
        or dtype in (narwhals.Datetime, narwhals.Duration)
        or ((is_whole or dtype == narwhals.Boolean) and not column.null_count())
    ):
        return pd.Series(column.to_numpy())
    return pd.Series(column.to_list(), dtype=object)


def plain_column(column: pd.Series) -> pd.Series:
    """`column` backed by NumPy, where NaN is a gap; whole numbers and flags with gaps keep their mask."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        plain = column.array.__arrow_array__().to_pandas(integer_object_nulls=True)
        return plain.set_axis(column.index).rename(column.name)
    if isinstance(dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if hasattr(dtype, "numpy_dtype") and (dtype.kind == "f" or not column.hasnans):
        return column.astype(dtype.numpy_dtype)
    return column


def _rectangular(data: Any, argument: str) -> Array:
    if hasattr(data, "toarray"):
        raise InputError(f"{argument} is a sparse matrix. Make it dense with .toarray().")
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {argument} differ in length; give every row every column.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"{argument} must be a table of rows and columns; it has {array.ndim} dimensions.")
    if np.ma.is_masked(data):
        return np.where(data.mask, np.nan, array.astype(object))
    # NumPy turns a list that mixes numbers and text into all text, and rounds huge integers beside floats.
    is_rounded = isinstance(data, list | tuple) and array.dtype == float and (np.abs(array) >= 2**53).any()
    return np.asarray(data, object) if array.dtype.kind == "U" or is_rounded else array


def _from_array(array: Array) -> pd.DataFrame:
    array = array[:, None] if array.ndim == 1 else array
    frame = pd.DataFrame(array, columns=pd.Index(array_names(array), object))
    if array.dtype == object:
        for name, column in frame.items():
            mixes_types = infer_dtype(column, skipna=False) in ("mixed-integer-float", "integer-na")
            if not (mixes_types and any(abs(cell) >= 2**53 for cell in column)):
                frame[name] = column.infer_objects()
    return frame
