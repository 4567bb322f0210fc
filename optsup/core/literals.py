"""Yes/no statements about one column, and the scaling of a table into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from optsup.core.arrays import Array, Ints, Mask, sum_by
from optsup.core.errors import InputError, require_choice, require_count, require_memory
from optsup.core.tables import column_position, is_number, is_ordered, numbers, show

SCALES = ("nominal", "ordinal", "interordinal")
_PAIRS = (("is", "not"), ("=", "!="), ("<=", ">"), ("missing", "present"))
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


@dataclass(frozen=True)
class Literal:
    """`column relation value`, such as age > 50.

    The relations "is" and "not" read a Boolean column; "missing" and "present" ask whether a cell is empty.
    On an empty cell every other statement is false, and so is its negation.
    """

    column: str
    relation: str = "is"
    value: Any = None
    order: tuple[Any, ...] = ()  # The categories, lowest first, of an ordered column.

    def negated(self) -> "Literal":
        return replace(self, relation=_OPPOSITE[self.relation])

    def __str__(self) -> str:
        if self.relation in ("is", "not"):
            return self.column if self.relation == "is" else f"NOT {self.column}"
        if self.relation in ("missing", "present"):
            return f"{self.column} is {self.relation}"
        return f"{self.column} {self.relation} {show(self.value)}"


def evaluate(literals: Sequence[Literal], frame: pd.DataFrame) -> Mask:
    """Rows x literals: which hold where."""
    require_memory(
        len(frame) * len(literals),
        f"A table of {len(frame):,} rows by {len(literals):,} attributes",
        "Use fewer cuts, or leave out text columns with many different values.",
    )
    # Each literal is judged on a column's distinct values, so text is compared once a value.
    coded = {name: _coded(frame[name]) for name in {literal.column for literal in literals}}
    truth = np.empty((len(literals), len(frame)), bool)
    for row, literal in zip(truth, literals, strict=True):
        codes, values = coded[literal.column]
        # An empty cell has the code -1.
        np.take(
            np.append(_holds(literal, values), literal.relation == "missing"), codes, out=row, mode="wrap"
        )
    return truth.T


def _coded(column: pd.Series) -> tuple[Array, Array]:
    codes, values = column.array.factorize()
    return codes, np.asarray(values)


def _holds(literal: Literal, values: Array) -> Mask:
    if literal.relation in ("missing", "present") or not len(values):
        return np.full(len(values), literal.relation == "present")
    if literal.relation in ("is", "not"):
        return values.astype(bool) == (literal.relation == "is")
    if literal.relation in ("=", "!="):
        return (values == literal.value) == (literal.relation == "=")
    if literal.order:
        position = pd.Index(literal.order).get_indexer(values)
        if (position < 0).any():
            raise InputError(
                f"Column {literal.column!r} holds {values[position.argmin()]!r}, which is not among its "
                f"ordered categories {list(literal.order)}."
            )
        above = position > literal.order.index(literal.value)
    else:
        if values.dtype not in (np.int64, np.float64):
            values = numbers(pd.Series(values), f"Column {literal.column!r}")
        above = values > literal.value
    return above == (literal.relation == ">")


def scale(
    frame: pd.DataFrame,
    cuts: int | None,
    scales: Mapping[Any, str] | None = None,
    frequency: Ints | None = None,
) -> list[Literal]:
    """The attributes of a table.

    A text or Boolean column is nominal: one attribute for each value. A numeric or ordered one is
    interordinal: `<=` and `>` at `cuts` quantiles, or at every value if it has few or `cuts` is None.
    `scales` overrides that by column; "ordinal" keeps `>` alone. A column with gaps adds "is missing" and
    "is present". A row counts `frequency` times.
    """
    if cuts is not None:
        require_count("cuts", cuts, 1)
    chosen = {frame.columns[column_position(key, frame.columns)]: how for key, how in (scales or {}).items()}
    literals = []
    counts = np.ones(len(frame), np.int64) if frequency is None else np.asarray(frequency, np.int64)
    for name, column in frame.items():
        gaps = column.isna().to_numpy()
        kept = ~gaps & (counts > 0)
        column = column[kept]
        column = column.infer_objects() if column.dtype == object else column
        has_order = is_ordered(column) or (is_number(column) and not is_bool_dtype(column))
        how = chosen.get(name, "interordinal" if has_order else "nominal")
        require_choice(f"The scale of {name!r}", how, SCALES)
        if not kept.any():
            continue
        if how == "nominal":
            literals += _nominal(name, column)
        else:
            above = _thresholds(name, column, cuts, counts[kept])
            literals += above if how == "ordinal" else above + [literal.negated() for literal in above]
        if counts[gaps].any():
            literals += [Literal(name, "missing"), Literal(name, "present")]
    return literals


def _nominal(name: str, column: pd.Series) -> list[Literal]:
    if is_bool_dtype(column):
        return [Literal(name, "is"), Literal(name, "not")]
    return [Literal(name, "=", value) for value in sorted(column.unique().tolist(), key=str)]


def _thresholds(name: str, column: pd.Series, cuts: int | None, counts: Ints) -> list[Literal]:
    order = tuple(column.cat.categories.tolist()) if is_ordered(column) else ()
    values = column.cat.codes.to_numpy() if order else numbers(column, f"Column {name!r}")
    levels, level_of_row = np.unique(values, return_inverse=True)
    if cuts is None or len(levels) <= cuts + 1:
        chosen = levels[:-1]
    else:
        ends = np.cumsum(sum_by(level_of_row, counts, len(levels)))
        places = [(int(ends[-1]) - 1) * cut // (cuts + 1) for cut in range(1, cuts + 1)]
        quantiles = levels[np.searchsorted(ends, places, side="right")]
        # A cut at the maximum would say nothing, so it moves to the value below.
        chosen = np.unique(np.minimum(quantiles, levels[-2]))
    return [Literal(name, ">", order[cut] if order else cut, order) for cut in chosen.tolist()]


def with_negations(literals: Sequence[Literal]) -> list[Literal]:
    return list(dict.fromkeys([*literals, *(literal.negated() for literal in literals)]))


def format_term(term: Sequence[Literal]) -> str:
    return " AND ".join(map(str, term)) or "TRUE"


def format_dnf(terms: Sequence[Sequence[Literal]]) -> str:
    """`(age > 50 AND NOT smoker) OR dose <= 2`."""
    bracket = len(terms) > 1
    parts = [f"({format_term(term)})" if bracket and len(term) > 1 else format_term(term) for term in terms]
    return " OR ".join(parts) or "FALSE"
