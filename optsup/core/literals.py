"""Yes/no statements about one column, and the scaling of a table into them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Ints, Mask, sum_by
from optsup.core.axes import Axis, distinct_cells, kind_of, label_positions
from optsup.core.errors import require_choice, require_count, require_memory
from optsup.core.exact import comparable
from optsup.core.tables import column_position, show

SCALES = ("nominal", "ordinal", "interordinal")
_PAIRS = (("is", "not"), ("=", "!="), ("<=", ">"), ("<", ">="), ("missing", "present"))
OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}
COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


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
        return replace(self, relation=OPPOSITE[self.relation])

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
    # Each column is read once for all the literals that ask the same kind of question.
    alike = defaultdict(list)
    for position, it in enumerate(literals):
        alike[it.column, _JUDGES[it.relation], it.order].append(position)
    truth = np.zeros((len(literals), len(frame)), bool)
    for (name, judge, _), positions in alike.items():
        column = frame[name]
        gaps = np.asarray(column.array.isna())
        rows = np.flatnonzero(~gaps) if gaps.any() else slice(None)
        verdicts = judge([literals[position] for position in positions], column.iloc[rows])
        for position, verdict in zip(positions, verdicts, strict=True):
            truth[position, rows] = verdict
            if literals[position].relation == "missing":
                truth[position] = gaps
    return truth.T


def _presence(literals: Sequence[Literal], cells: pd.Series) -> Iterator[Mask]:
    return (np.full(len(cells), it.relation == "present") for it in literals)


def _flags(literals: Sequence[Literal], cells: pd.Series) -> Iterator[Mask]:
    values = Axis.like(literals[0].column, True).read(cells)
    return (values == (it.relation == "is") for it in literals)


def _labels(literals: Sequence[Literal], cells: pd.Series) -> Iterator[Mask]:
    place = {label: position for position, label in enumerate(dict.fromkeys(it.value for it in literals))}
    found = label_positions(cells, list(place))
    return ((found == place[it.value]) == (it.relation == "=") for it in literals)


def _limits(literals: Sequence[Literal], cells: pd.Series) -> Iterator[Mask]:
    axis = Axis.like(literals[0].column, literals[0].value, literals[0].order)
    values, limits = comparable(axis.read(cells), axis.values([it.value for it in literals]))
    return (COMPARISONS[it.relation](values, limits[j : j + 1]) for j, it in enumerate(literals))


_JUDGES = {
    relation: judge
    for pair, judge in zip(_PAIRS, (_flags, _labels, _limits, _limits, _presence), strict=True)
    for relation in pair
}


def scale(
    frame: pd.DataFrame,
    cuts: int | None,
    scales: Mapping[Any, str] | None = None,
    frequency: Ints | None = None,
) -> list[Literal]:
    """The attributes of a table, in which a row counts `frequency` times.

    A text or Boolean column is nominal: one attribute for each value. Numbers, times and ordered categories
    are interordinal: `<=` and `>` at `cuts` quantiles, or at every value if there are few or `cuts` is None.
    `scales` overrides that by column; "ordinal" keeps `>` alone. A column with gaps adds "is missing" and
    "is present".
    """
    if cuts is not None:
        require_count("cuts", cuts, 1)
    chosen = {frame.columns[column_position(key, frame.columns)]: how for key, how in (scales or {}).items()}
    counts = np.ones(len(frame), np.int64) if frequency is None else np.asarray(frequency, np.int64)
    literals = []
    for name, column in frame.items():
        gaps = np.asarray(column.array.isna())
        kept = ~gaps & (counts > 0)
        column = column if kept.all() else column[kept]
        kind = kind_of(column)
        how = chosen.get(name, "nominal" if kind in ("text", "flag") else "interordinal")
        require_choice(f"The scale of {name!r}", how, SCALES)
        if not kept.any():
            continue
        if how != "nominal":
            above = _thresholds(column, cuts, counts[kept])
            literals += above if how == "ordinal" else above + [literal.negated() for literal in above]
        elif kind == "flag":
            literals += [Literal(name, "is"), Literal(name, "not")]
        else:
            literals += [Literal(name, "=", value) for value in sorted(distinct_cells(column)[1], key=str)]
        if counts[gaps].any():
            literals += [Literal(name, "missing"), Literal(name, "present")]
    return literals


def _thresholds(column: pd.Series, cuts: int | None, counts: Ints) -> list[Literal]:
    axis, values = Axis.of(column)
    levels, level_of_row = np.unique(values, return_inverse=True)
    chosen = np.arange(len(levels) - 1)
    if cuts is not None and len(levels) > cuts + 1:
        ends = np.cumsum(sum_by(level_of_row, counts, len(levels)))
        places = [(int(ends[-1]) - 1) * cut // (cuts + 1) for cut in range(1, cuts + 1)]
        # A cut at the maximum would say nothing, so it moves to the value below.
        chosen = np.unique(np.minimum(np.searchsorted(ends, places, side="right"), len(levels) - 2))
    return [Literal(axis.name, ">", cut, axis.categories) for cut in axis.cells(levels[chosen])]


def with_negations(literals: Sequence[Literal]) -> list[Literal]:
    return list(dict.fromkeys([*literals, *(literal.negated() for literal in literals)]))


def format_term(term: Sequence[Literal]) -> str:
    return " AND ".join(map(str, term)) or "TRUE"


def format_dnf(terms: Sequence[Sequence[Literal]]) -> str:
    """`(age > 50 AND NOT smoker) OR dose <= 2`."""
    bracket = len(terms) > 1
    parts = [f"({format_term(term)})" if bracket and len(term) > 1 else format_term(term) for term in terms]
    return " OR ".join(parts) or "FALSE"
