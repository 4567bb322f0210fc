"""Tables of objects by attributes: crosses and blanks, or lists of items."""

import re

import numpy as np
import pandas as pd

from optsup.core.errors import InputError, require_memory
from optsup.core.tables import show
from optsup.io.header import Request
from optsup.io.labels import fold, tidy
from optsup.io.sheet import Sheet

CROSSES = frozenset("xX\u00d7\u2713\u2714")
_TRUE, _FALSE = {*CROSSES, "1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}
_EMPTY = {"", ".", "-"}
_ROWS_TO_RULE_OUT = 50


def crossed(columns: dict[str, pd.Series], request: Request) -> dict[str, pd.Series]:
    """As true and false, the columns that say which rows have an attribute."""
    if request.layout == "context":
        return {name: _as_attribute(column) for name, column in columns.items()}
    marks = {name: found for name, column in columns.items() if (found := _marks(column)) is not None}
    # A column of crosses alone, or of blanks alone, says nothing of itself.
    if not any("" in found and found & CROSSES for found in marks.values()):
        return {}
    return {
        name: _as_attribute(columns[name])
        for name in marks
        if marks[name] & CROSSES or len(marks) == len(columns)
    }


def is_yes_or_no(column: pd.Series) -> bool:
    return all(_words(part) <= _TRUE | _FALSE for part in (column.head(_ROWS_TO_RULE_OUT), column))


def _word(cell: object) -> str:
    return "" if pd.isna(cell) else fold(show(cell))


def _words(column: pd.Series) -> set[str]:
    return set(map(_word, column.unique()))


def _marks(column: pd.Series) -> set[str] | None:
    only_marks = all(_words(part) <= CROSSES | {""} for part in (column.head(_ROWS_TO_RULE_OUT), column))
    return _words(column) if only_marks else None


def _as_attribute(column: pd.Series) -> pd.Series:
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    words = np.array([_word(cell) for cell in cells], object)
    if (bad := ~np.isin(words, list(_TRUE | _FALSE | _EMPTY))[codes]).any():
        raise InputError(
            f"Column {column.name!r} holds {show(column[bad].iloc[0])!r} in row {column.index[bad][0]}, "
            "but a context holds only 1 and 0, true and false, yes and no, or X and blank. "
            "Correct the cell, or leave the column out with --exclude."
        )
    return pd.Series(np.isin(words, list(_TRUE))[codes], column.index, name=column.name)


def read_baskets(text: str, request: Request) -> Sheet:
    """One transaction a line, and a column of true and false for each item."""
    separator = next((mark for mark in "\t;," if mark in text), r"\s")
    lines = {row: line for row, line in enumerate(text.split("\n"), 1) if line.strip() and line[0] != "#"}
    baskets = [
        list(filter(None, (tidy(item).strip('"') for item in re.split(separator, line))))
        for line in lines.values()
    ]
    codes, items = pd.factorize(np.array([item for basket in baskets for item in basket], object))
    what = f"A table of {len(baskets):,} transactions by {len(items):,} items"
    require_memory(len(baskets) * len(items), what, "Remove the rare items first.")
    has = np.zeros((len(baskets), len(items)), bool)
    has[np.arange(len(baskets)).repeat(list(map(len, baskets))), codes] = True
    return Sheet(dict(enumerate(items)), pd.DataFrame(has, list(lines)), is_context=True)
