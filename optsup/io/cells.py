"""Deciding what a column holds: numbers, true and false, or labels."""

import re
import warnings
from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype

from optsup.core.arrays import Array, Mask
from optsup.core.errors import InputError
from optsup.core.tables import is_number, is_ordered, numbers, show
from optsup.io.dates import as_dates
from optsup.io.labels import cell_at, tidy
from optsup.io.numerals import Shapes, plain_numerals

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", "#NULL!")
EXACT_FLOATS = 2**53
_MISSING = re.compile("|".join(MISSING))
# Among labels these are values: "?" is an answer, "-" a test result and "Na" sodium.
_MISSING_NUMBER = re.compile(r"None|[-\u2013\u2014.?]|(?i:n/?a|n\.a\.|-?nan|null)")
_INTEGER = re.compile(r"\W?[\d\s]+")
_WITH_UNIT = re.compile(r"[-(]?[$€£¥]? ?-?\d[\d., ]*\s?([%$€£¥)]|(?<=\s)[^\W\d]{1,3}|°[CF]?|[kmc]?[gm])?")
_PADDED = re.compile(r"(?:^|\0)0\d")
_FEW_CODES = 10


def typed(
    column: pd.Series, *, is_label: bool, decimal: str | None, marks: Set[str], dates: str | None = None
) -> pd.Series:
    """The column as int64, float64, bool, dates, times, ordered categories or tidy text.

    `decimal` is the mark that the user gave, and `marks` are those that the rest of the file shows.
    `dates` is the order of day, month and year that the user gave.
    """
    if column.dtype == object and infer_dtype(column) == "timedelta":
        column = pd.to_timedelta(column)
    if is_ordered(column) or (column.dtype.kind in "mM" and not is_label):
        return column
    if column.dtype == object and infer_dtype(column) == "floating":
        column = column.astype(float)
    if is_bool_dtype(column) or (is_number(column) and (column.dtype.kind == "f" or _fits_floats(column))):
        return narrowed(column)
    cells, stored = _as_text(column)
    shapes = Shapes.of(cells)
    gaps = shapes.match(_MISSING) | shapes.match(_MISSING_NUMBER)
    if not is_label and (moments := as_dates(column, cells, shapes, gaps, dates)) is not None:
        return moments
    written = Shapes(shapes.codes[~stored], shapes.shapes)
    mark = decimal or written.settled_mark() or _mark_of_file(column, cells, shapes, stored, marks, is_label)
    if mark == "," and stored.any():
        cells, numerals = cells.copy(), stored & shapes.numbers(".")
        cells[numerals] = [cell.replace(".", ",") for cell in cells[numerals]]
        shapes = Shapes.of(cells)

    is_numeral, missing = shapes.numbers(mark), shapes.match(_MISSING)
    is_text = ~(is_numeral | missing)
    if is_numeral.any() and not is_label:
        is_text &= ~shapes.match(_MISSING_NUMBER)
    if is_numeral.any() and not is_text.any():
        parsed = _parse(column, plain_numerals(cells[is_numeral], mark), is_numeral, shapes, is_label)
        if parsed is not None:
            return parsed
    elif is_text.any() and not is_label:
        _refuse_spoilt_numbers(column, cells, shapes, is_numeral, is_text, mark)
    return _labels(column, np.where(missing, "", cells))


def narrowed(column: pd.Series) -> pd.Series:
    """The plainest dtype, so that neither the file's format nor a dropped gap changes a column."""
    if is_bool_dtype(column):
        return column.astype("boolean" if column.hasnans else bool)
    if not is_number(column) or column.dtype == np.int64:
        return column
    # Single precision stays for `numbers`, which widens it to the decimal that was typed.
    plain = getattr(column.dtype, "numpy_dtype", column.dtype) if column.dtype.kind == "f" else float
    values = numbers(column.astype(plain), "A column")
    whole = (np.abs(values) < EXACT_FLOATS).all() and (values == np.rint(values)).all()
    return pd.Series(values.astype(np.int64) if whole else values, column.index, name=column.name)


def _fits_floats(column: pd.Series) -> bool:
    return bool(column.dropna().between(-EXACT_FLOATS + 1, EXACT_FLOATS - 1).all())


def _as_text(column: pd.Series) -> tuple[Array, Mask]:
    """The cells as text, and which of them the file stores as numbers, beyond any doubt about the mark."""
    cells = np.where(column.isna(), "", column.astype(object).to_numpy())
    if infer_dtype(cells) == "string":
        return cells, np.zeros(len(cells), bool)
    stored = np.array([not isinstance(cell, str) for cell in cells])
    return np.array([show(cell) for cell in cells], object), stored


def _mark_of_file(
    column: pd.Series, cells: Array, shapes: Shapes, stored: Mask, marks: Set[str], is_label: bool
) -> str:
    """The decimal mark of a column whose own cells do not settle it."""
    if len(marks) == 1:
        return min(marks)
    doubtful = shapes.numbers(".") & shapes.numbers(",") & shapes.match(re.compile(".*[.,].*")) & ~stored
    if doubtful.any() and not is_label and shapes.numbers(".").sum() > (cells != "").sum() / 2:
        raise InputError(
            f"{cell_at(column, cells, doubtful)}, which could be a decimal or a number of thousands. "
            "Say which mark starts the decimals: --decimal . or --decimal ,"
        )
    return "."


def _parse(
    column: pd.Series, numerals: Array, present: Mask, shapes: Shapes, is_label: bool
) -> pd.Series | None:
    """The numbers; None for labels that would lose something as numbers, such as 007, or 1.1 and 1.10."""
    if is_label and _PADDED.search("\0".join(numerals)):
        return None
    values = np.full(len(column), np.nan)
    values[present] = numerals.astype(float)
    parsed = narrowed(pd.Series(values, column.index, name=column.name))
    huge = (np.abs(values) >= EXACT_FLOATS) & np.isfinite(values) & shapes.match(_INTEGER)
    if huge.any():
        if shapes.match(_INTEGER).all() and np.abs(values).max() < 2**63:
            return pd.Series(numerals.astype(np.int64), column.index, name=column.name)
        if is_label:
            return None
        if len(set(map(int, numerals[huge[present]]))) > len(set(values[huge])):
            raise InputError(
                f"Column {column.name!r} has integers too long to tell apart, as in row "
                f"{column.index[huge.argmax()]}. Subtract a constant from them, or leave the column out."
            )
    if is_label and (parsed.round() != parsed)[present].any() and parsed.nunique() < len(set(numerals)):
        return None
    return parsed


def _refuse_spoilt_numbers(
    column: pd.Series, cells: Array, shapes: Shapes, is_numeral: Mask, is_text: Mask, mark: str
) -> None:
    """Pass a column with text in it only if it is plainly one of categories."""
    words = pd.Series(cells[is_text], dtype=object).value_counts()
    other_mark = shapes.numbers("," if mark == "." else ".")
    if other_mark[is_text].all():
        remedy = f"The decimal mark is taken to be {mark!r}: use one mark throughout, or check --decimal."
    elif len(words) > _FEW_CODES and shapes.match(_WITH_UNIT)[is_text].mean() > 0.9:
        remedy = "Remove the units, or format the cells as plain numbers."
    elif not is_numeral.any():
        return
    elif is_text[0] and not is_text[2:].any() and not re.search(r"\d|^#", cells[0]):
        remedy = (
            "If that is a row of units or a second header, delete it. Otherwise correct or empty the cell."
        )
    elif _are_categories(plain_numerals(cells[is_numeral], mark).astype(float), words):
        warnings.warn(f"{cell_at(column, cells, is_text)}, so its numbers are read as labels.", stacklevel=2)
        return
    else:
        remedy = "Correct or empty such cells. If the column holds categories, list them with --order."
    raise InputError(
        f"{cell_at(column, cells, is_text)}, which is not a number ({is_text.sum()} in all). {remedy}"
    )


def _are_categories(values: Array, words: pd.Series) -> bool:
    """Whether numbers and words in one column are codes, such as 2, 3, 4 and 5more, and not slips."""
    codes, n_words = np.unique(values), words.sum()
    if n_words > max(len(values), 3):
        return len(codes) <= max(_FEW_CODES, len(words))
    few_and_whole = len(codes) <= _FEW_CODES and (codes == np.rint(codes)).all()
    return bool(few_and_whole and words.min() > 3 and n_words >= len(values) / 10)


def _labels(column: pd.Series, cells: Array) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    spellings = [tidy(cell) or None for cell in distinct]
    words = [spelling and spelling.lower() for spelling in spellings]
    values: list[Any] = spellings
    is_boolean = any(words) and {"true", "false", None}.issuperset(words)
    if is_boolean:
        values = [word and word == "true" for word in words]
    cells = np.array([np.nan if value is None else value for value in values], object)[codes]
    labels = pd.Series(cells, column.index, name=column.name, dtype="boolean" if is_boolean else None)
    return narrowed(labels) if is_boolean else labels.infer_objects()
