"""The regression's arguments, checked at the entrance."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar
from sklearn.utils.validation import check_array, column_or_1d

from optsup.core import tables
from optsup.core.arrays import Array, Floats
from optsup.core.errors import InputError
from optsup.core.frames import has_names, to_pandas


def require_number(name: str, value: Any, is_legal: Callable[[float], bool], legal: str) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not is_legal(float(value)):
        raise InputError(f"{name} must be {legal}; got {value!r}.")


def require_level(level: Any) -> None:
    require_number("confidence_level", level, lambda x: 0 < x < 1, "between 0 and 1, such as 0.9")


def rows_needed(coverage: Any, n_rows: int) -> int:
    require_number("coverage", coverage, lambda x: 0 < x <= 1, "a share of the rows, above 0 and at most 1")
    return max(1, math.ceil(round(float(coverage) * n_rows, 6)))  # In floating point 0.07 * 100 exceeds 7.


def features(X: Any) -> pd.DataFrame:
    X = to_pandas(X)
    if not isinstance(X, pd.DataFrame):
        array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        X = X if isinstance(X, list | tuple | np.ndarray) else array
    return _named_frame(X, "X", "x")


def _named_frame(data: Any, argument: str, prefix: str) -> pd.DataFrame:
    """`data` as a frame that may have gaps. Columns without text names are called x0, x1, ..."""
    frame = tables.as_frame(data, argument, allow_missing=True).infer_objects()
    return (
        frame if has_names(data) else frame.set_axis([f"{prefix}{j}" for j in range(frame.shape[1])], axis=1)
    )


def present(column: pd.Series) -> pd.Series:
    """The cells that are not empty, in their own type: gaps make a column of Booleans one of objects."""
    return column.dropna().infer_objects() if column.hasnans else column


def chosen_columns(wanted: Any, frame: pd.DataFrame) -> list[str]:
    """The names of the columns `wanted`, each a name or a position, in the frame's order."""
    keys = [wanted] if is_scalar(wanted) else list(wanted)
    if any(isinstance(key, bool | np.bool_) for key in keys):
        raise InputError("Choose columns by name or by position, not by a mask of True and False.")
    return [frame.columns[j] for j in sorted({tables.column_position(key, frame.columns) for key in keys})]


def condition_frame(conditions: Any, n_rows: int) -> pd.DataFrame:
    frame = _named_frame(conditions, "conditions", "c")
    if len(frame) != n_rows:
        raise InputError(
            f"conditions has length {len(frame):,}, but the data have length {n_rows:,}. Give one a row."
        )
    for _, column in frame.items():
        tables.booleans(
            present(column).to_frame(), "To have conditions made from other columns, put them in X."
        )
    return frame.astype("boolean" if frame.isna().any(axis=None) else bool)


def target(y: Any, n_rows: int) -> pd.Series:
    if y is None:
        raise InputError("Regression requires y to be passed, but the target y is None.")
    y = to_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    column = tables.as_column(y if isinstance(y, pd.Series) else column_or_1d(y, warn=True), "y", n_rows)
    name = "y" if column.name is None else str(column.name)
    column = column.infer_objects()
    if column.dtype.kind in "mM":
        raise InputError(f"The target {name!r} holds dates or times. Convert it to numbers, such as days.")
    values = numeric(column, f"The target {name!r}", "Correct the value, or choose a numeric target.")
    return pd.Series(values, name=name)


def numeric(column: pd.Series, what: str, remedy: str) -> Floats:
    if not tables.holds_numbers(column):
        row = int(pd.to_numeric(column.astype(str), errors="coerce").isna().to_numpy().argmax())
        raise InputError(
            f"{what} must hold numbers, but row {column.index[row]} holds {column.iloc[row]!r}. {remedy}"
        )
    return tables.numbers(column, what).astype(float)


def _weights(sample_weight: Any, n_rows: int) -> Floats:
    given = to_pandas(sample_weight)
    given = given if isinstance(given, pd.Series) else np.asarray(given)
    column = tables.as_column(given, "sample_weight", n_rows).infer_objects()
    weights = numeric(column, "sample_weight", "Correct the value.")
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative in row {column.index[weights.argmin()]}. Correct it.")
    if not weights.any():
        raise InputError("sample_weight is zero in every row. Give some rows a positive weight.")
    return weights


@dataclass(frozen=True, eq=False)
class Sample:
    """Checked rows: the table, the target, and the caller's conditions and weights if any."""

    X: pd.DataFrame
    y: pd.Series
    conditions: pd.DataFrame | None
    weights: Floats | None

    @classmethod
    def of(cls, frame: pd.DataFrame, X: Any, y: Any, conditions: Any, sample_weight: Any) -> "Sample":
        """`frame` is `X` as `features` returns it."""
        tables.require_same_index(X=X, y=y, conditions=conditions, sample_weight=sample_weight)
        return cls(
            frame,
            target(y, len(frame)),
            None if conditions is None else condition_frame(conditions, len(frame)),
            None if sample_weight is None else _weights(sample_weight, len(frame)),
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> "Sample":
        conditions = None if self.conditions is None else self.conditions.iloc[rows]
        weights = None if self.weights is None else self.weights[rows]
        X = self.X.iloc[rows]
        return Sample(X, self.y.iloc[rows].set_axis(X.index), conditions, weights)

    @property
    def columns(self) -> list[pd.Series]:
        """Everything that tells rows apart, the target first."""
        frames = [self.X] if self.conditions is None else [self.X, self.conditions]
        return [self.y, *(column for frame in frames for _, column in frame.items())]

    def without_weightless(self) -> "Sample":
        return self if self.weights is None else self[np.flatnonzero(self.weights)]
