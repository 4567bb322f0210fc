"""Text labels: which spellings mean the same, and which label the user typed."""

import difflib
import re
import unicodedata
import warnings
from collections import defaultdict
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Mask
from optsup.core.errors import InputError
from optsup.core.tables import show

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")
# The space in "1 2" is what tells it from "12".
_SPACING = re.compile(r"(?<!\d) | (?!\d)")


def tidy(text: str) -> str:
    """The text without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """The text without letter case and spacing."""
    return _SPACING.sub("", tidy(text)).casefold()


def cell_at(column: pd.Series, cells: Array, bad: Mask) -> str:
    """The start of a complaint about the first bad cell."""
    row = int(bad.argmax())
    return f"Column {column.name!r} holds {cells[row].strip()[:60]!r} in row {column.index[row]}"


def merge_spellings(column: pd.Series) -> pd.Series:
    """Give labels that differ only in letter case or spacing their commonest spelling, and say so."""
    counts = column.value_counts().to_dict()
    spellings = defaultdict(list)
    for label in counts:
        spellings[fold(label)].append(label)
    rivals = [sorted(group, key=lambda s: (-counts[s], s)) for group in spellings.values() if len(group) > 1]
    if not rivals:
        return column
    example = " and ".join(map(repr, min(rivals)[:2]))
    if any(_case_matters(group, len(spellings)) for group in rivals):
        note = f"{example} are kept apart, since letter case matters in such codes."
    else:
        note = f"{example} are read as one label, like all that differ only in letter case or spacing."
        commonest = {label: group[0] for group in rivals for label in group}
        column = column.map(commonest).where(column.isin(commonest), column)
    warnings.warn(f"Column {column.name!r}: {note}", stacklevel=2)
    return column


def _case_matters(spellings: list[str], n_labels: int) -> bool:
    """True for genotypes (Aa), symbols (mM) and alphabets of codes, but not for M, m, F, f or for words."""
    key = fold(spellings[0])
    if len({label.replace(" ", "") for label in spellings}) == 1:
        return False
    if len(key) == 1:
        return n_labels != 2
    irregular = any(label not in (label.lower(), label.upper(), label.title()) for label in spellings)
    return bool(_GENOTYPE.fullmatch(key)) or (len(key) <= 3 and (irregular or n_labels == 1))


def match_label(wanted: str, column: pd.Series) -> Any:
    """Find the label that a typed text means, whatever its letter case and spacing.

    Parameters
    ----------
    wanted : str
        The text.
    column : pandas.Series
        The labels.

    Returns
    -------
    object
        The column's own value: "1" finds the number 1.

    Raises
    ------
    InputError
        If no label fits, or more than one.

    Examples
    --------
    >>> match_label("CASE", pd.Series(["case", "control"]))
    'case'
    """
    values = column.dropna().unique().tolist()
    if found := _meant(wanted, values, column.name):
        return found[0]
    shown = {fold(show(value)): show(value) for value in values}
    nearest = difflib.get_close_matches(fold(wanted), shown, n=1, cutoff=0.5)
    known = ", ".join(sorted(map(show, values))[:30])
    hint = f"Did you mean {shown[nearest[0]]!r}?" if nearest else f"Its labels are: {known}."
    raise InputError(f"Column {column.name!r} has no label {wanted!r}. {hint}")


def with_order(column: pd.Series, typed_levels: list[str]) -> pd.Series:
    """Give a column's categories an order.

    Parameters
    ----------
    column : pandas.Series
        The labels.
    typed_levels : list of str
        Every label, lowest first, in any letter case. A level that no row has is left out.

    Returns
    -------
    pandas.Series
        An ordered categorical.

    Raises
    ------
    InputError
        If a label is listed twice, or not at all.

    Examples
    --------
    >>> with_order(pd.Series(["good", "poor"]), ["poor", "fair", "good"]).cat.codes.tolist()
    [1, 0]
    """
    values = column.dropna().unique().tolist()
    levels = [value for typed in typed_levels for value in _meant(typed, values, column.name)]
    if twice := [level for level in levels if levels.count(level) > 1]:
        raise InputError(f"The order of column {column.name!r} has {show(twice[0])!r} twice. List it once.")
    codes = pd.Index(levels, dtype=object).get_indexer(column.astype(object))
    if (unlisted := (codes < 0) & column.notna().to_numpy()).any():
        row = int(unlisted.argmax())
        value = show(column.tolist()[row])
        absent = [typed for typed in typed_levels if not _meant(typed, values, column.name)]
        nearest = difflib.get_close_matches(value, absent, n=1, cutoff=0.5)
        raise InputError(
            f"Column {column.name!r} holds {value!r} in row {column.index[row]}, which its order lacks. "
            + (f"Is {nearest[0]!r} mistyped?" if nearest else "List every label, lowest first.")
        )
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True), column.index, name=column.name)


def _meant(typed: str, values: list[Any], name: object) -> list[Any]:
    """The one value that the text means, or none. The closest reading wins."""
    for reading in (tidy, fold, _as_number):
        if found := [value for value in values if reading(show(value)) == reading(typed)]:
            if len(found) > 1:
                choices = " or ".join(repr(show(value)) for value in found)
                raise InputError(f"In column {name!r}, {typed!r} could mean {choices}. Type it exactly.")
            return found
    return []


def _as_number(text: str) -> Decimal | float:
    """The number that the text spells, or else NaN, which equals nothing."""
    key = fold(text)
    try:
        number = Decimal({"true": "1", "false": "0"}.get(key, key))
    except InvalidOperation:
        return np.nan
    return np.nan if number.is_nan() else number
