"""Rows and columns that must not reach a test."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from optsup.core.errors import InputError
from optsup.core.tables import is_number, is_ordered
from optsup.io.cells import narrowed
from optsup.io.header import UNNAMED
from optsup.io.labels import match_label

_UNNAMED = re.compile(rf"{UNNAMED}\W*\d+", re.IGNORECASE)
_ID_WORD = re.compile(
    r"(^|[\W_])(ids?|idx|index|key|code|serial|seqn?|row|rownames?|obs|record|case|subject|participant|patient"
    r"|respondent|no|nr|number)$|^(row|case|subject|user|patient|record|[phu])id$|^id[\W_]|#$",
    re.IGNORECASE,
)
# In fewer rows, a measurement is often a run of numbers, or all distinct, by chance.
_ENOUGH_ROWS = 8


def drop_missing(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Leave out the rows that have a missing value.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table.

    Returns
    -------
    kept : pandas.DataFrame
        The complete rows, typed as if the file had held no others.
    n_dropped : int
        How many others there were.

    Raises
    ------
    InputError
        If no row is complete.

    Examples
    --------
    >>> drop_missing(pd.DataFrame({"x": [1, None, 3]}))[1]
    1
    """
    gaps = frame.isna()
    kept = frame[~gaps.any(axis=1).to_numpy()].copy()
    if kept.empty and len(frame):
        raise InputError(
            f"Every row has a missing value, most often in column {gaps.sum().idxmax()!r}. "
            "Leave that column out."
        )
    for name in frame.columns[gaps.any()]:
        kept[name] = narrowed(kept[name])
    return kept, len(frame) - len(kept)


def only_labels(frame: pd.DataFrame, name: str, typed: Sequence[str]) -> pd.DataFrame:
    """The rows with one of these labels in the column `name`, typed as if the file had held no others."""
    kept = frame[frame[name].isin([match_label(text, frame[name]) for text in typed])].copy()
    for other, column in kept.items():
        kept[other] = column.cat.remove_unused_categories() if is_ordered(column) else narrowed(column)
    return kept


def refuse_row_ids(frame: pd.DataFrame) -> None:
    """Refuse a column that only names the rows: in a file sorted by group it would separate the groups.

    Parameters
    ----------
    frame : pandas.DataFrame
        The columns to be analysed.

    Raises
    ------
    InputError
        If one is unnamed, is a running number, or has a value of its own in each row and is text or named
        like an id.

    Examples
    --------
    >>> refuse_row_ids(pd.DataFrame({"age": [31, 58, 44]}))
    """
    for name, column in frame.items():
        if reason := _id_sign(str(name), column.dropna()):
            raise InputError(
                f"Column {name!r} looks like a row id: {reason}. Leave it out with --exclude {name!r}, "
                "or, if it is a measurement, list the columns with --columns."
            )


def _id_sign(name: str, column: pd.Series) -> str | None:
    if _UNNAMED.fullmatch(name):
        return "it has no name"
    if len(column) < 3 or column.dtype.kind in "bmM" or is_ordered(column) or infer_dtype(column) == "time":
        return None
    enough = len(column) >= _ENOUGH_ROWS
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    id_name = bool(_ID_WORD.search(words))
    if not is_number(column):
        return "every row has its own text" if (enough or id_name) and column.is_unique else None
    values = column.to_numpy()
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.rint(values))).all():
        return None
    if column.is_unique and id_name:
        return "it is named like one, and no number in it repeats"
    if re.search(r"(^|[\W_])id$", words, re.IGNORECASE) and column.nunique() >= max(len(column) / 2, 3):
        return "it is named like one, and few numbers in it repeat"
    # Most steps are enough: rows get deleted, and the count may start again in each group or file.
    steps = np.diff(values)
    counts_up = max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.8 and column.nunique() >= len(column) / 2
    shuffled = len(column) >= 3 * _ENOUGH_ROWS and column.is_unique and np.ptp(values) == len(values) - 1
    running = counts_up and column.nunique() >= _ENOUGH_ROWS
    from_the_start = values[0] in (0, 1) and (steps == 1).all() and len(values) >= 5
    return "it is a running number" if running or shuffled or from_the_start else None
