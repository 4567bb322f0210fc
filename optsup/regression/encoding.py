"""From a user's table to literals, an order of the rows and scaled columns."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from optsup.core.arrays import Floats, Ints
from optsup.core.errors import InputError
from optsup.core.literals import Literal, scale, with_negations
from optsup.core.tables import is_number, numbers
from optsup.regression.inputs import present


def require_plain(column: pd.Series) -> None:
    """Refuse a column that is neither numbers nor categories."""
    name = column.name
    if column.dtype.kind == "c":
        raise InputError(f"Column {name!r} has type {column.dtype}. Convert it to real numbers, or drop it.")
    if column.dtype == object and not (plain := column.map(is_scalar).to_numpy(bool)).all():
        raise TypeError(
            f"Column {name!r} holds a {type(column.iloc[plain.argmin()]).__name__} in row "
            f"{column.index[plain.argmin()]}, but each cell of the argument must be a string or a number."
        )
    if column.dtype == object and column.map(lambda cell: isinstance(cell, float)).any():
        numbers(column, f"Column {name!r}")  # Measurements with a bad cell are not categories.


def literals_of(frame: pd.DataFrame, cuts: int | None) -> list[Literal]:
    """Statements about the columns, and their negations. A 0/1 column reads better as `= 1` than `> 0`."""
    columns = {name: present(column) for name, column in frame.items()}
    for column in columns.values():
        require_plain(column)
    flags = {
        name: "nominal" for name, column in columns.items() if is_number(column) and column.isin([0, 1]).all()
    }
    literals = []
    for name, group in itertools.groupby(scale(frame, cuts, flags), lambda literal: literal.column):
        own = list(group)
        # Computed columns have digits that nobody wants to read.
        long = [it for it in own if it.relation in ("<=", ">") and not it.order and _is_long(it.value)]
        short = dict(zip(long, shortened(long, numbers(columns[name], name)), strict=True)) if long else {}
        literals += [short.get(it, it) for it in own]
    # With two values, each is the other's negation already.
    needs_negation = {
        name for name, column in columns.items() if not is_number(column) and column.nunique() > 2
    }
    negated = with_negations([item for item in literals if item.column in needs_negation])
    return list(dict.fromkeys([*literals, *negated]))


def _is_long(value: Any) -> bool:
    return isinstance(value, float) and float(f"{value:.12g}") != value


def shortened(literals: Sequence[Literal], values: Floats) -> list[Literal]:
    """Thresholds on `values` moved into the gap above them, to a number with few digits."""
    levels, moved = np.unique(values), []
    for literal in literals:
        low, high = literal.value, float(levels[np.searchsorted(levels, literal.value) + 1])
        cuts = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(3, 16))
        moved.append(replace(literal, value=next((cut for cut in cuts if low < cut < high), low)))
    return moved


def row_kinds(columns: Iterable[pd.Series]) -> Ints:
    """A number for each distinct row, which depends on the rows' contents and not on their order."""
    key: Any = 0
    for column in columns:
        ranks = pd.factorize(column if is_number(column) else column.astype(str), sort=True)[0]
        kinds, key = np.unique(key * (len(column) + 1) + ranks + 1, return_inverse=True)
        if len(kinds) == len(column):
            break
    return key


def shuffled_order(kinds: Ints, rng: np.random.Generator) -> Ints:
    """A random order of the rows that depends on their contents, and not on the order they came in."""
    return rng.permutation(np.argsort(kinds))


@dataclass(frozen=True, eq=False)
class Units:
    """Brings each column within [-1, 1] without rounding, which would blur a segment of small values."""

    offsets: Floats
    scales: Floats

    @classmethod
    def of(cls, columns: Floats) -> "Units":
        low, high = columns.min(axis=0), columns.max(axis=0)
        # Subtraction is exact between numbers within a factor of two.
        offsets = np.where((low >= high / 2) | (high <= low / 2), low, 0)
        largest = np.maximum(np.abs(high - offsets), np.abs(low - offsets))
        return cls(offsets, np.ldexp(1.0, np.minimum(np.frexp(largest)[1], 1023)))

    def table(self, columns: Floats) -> Floats:
        return np.column_stack([np.ones(len(columns)), (columns - self.offsets) / self.scales])

    def restore(self, rule: Floats) -> tuple[Floats, float]:
        """The coefficients and intercept of a rule for `table`. The target is the last column."""
        coefficients = rule[1:] * self.scales[-1] / self.scales[:-1]
        return coefficients, float(
            rule[0] * self.scales[-1] + self.offsets[-1] - coefficients @ self.offsets[:-1]
        )
