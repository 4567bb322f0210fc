"""Two labelled groups of rows, and the weights that turn their difference into a heaviest set.

Within strata the difference is a weighted mean of each stratum's own, with Mantel and Haenszel's weights
n1 n2 / (n1 + n2). So a stratum that holds one group counts for nothing.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Floats, Ints, Mask, distinct_rows, sum_by
from optsup.core.errors import InputError
from optsup.core.exact import integer_weights
from optsup.core.tables import show
from optsup.inference.study import Study, title

SIGNS = {"two-sided": (1, -1), "greater": (1,), "less": (-1,)}
_LARGEST_UNIT, _ROUNDED_UNIT = 2**60, 2**52


@dataclass(frozen=True, eq=False)
class Groups:
    labels: tuple[Any, Any]
    is_first: Mask
    frequency: Ints
    # Each row's survey weight, in whole units; None if they are equal within each group.
    survey: Ints | None
    strata: Ints

    @classmethod
    def of(cls, study: Study, first: Any, alternative: str) -> "Groups":
        labels, is_first = split(study.columns["groups"], "groups", first, alternative, study.kept.all())
        survey = None
        if study.weight is not None and any(np.ptp(study.weight[own]) for own in (is_first, ~is_first)):
            survey = _whole_weights(study.weight, study.frequency, is_first)
        groups = cls(labels, is_first, study.frequency, survey, study.strata)
        if not groups.rows_by_block.all(axis=1).any():
            raise InputError(
                f"No stratum of {title(study.columns['strata'], 'strata')} holds both groups, so there is "
                "nothing to compare within them. If these are a survey's strata, give them as "
                "sampling_strata (--sampling-strata)."
            )
        return groups

    def on_given_rows(self, study: Study) -> "Groups":
        if study.kept.all():
            return self
        spread = study.on_given_rows
        survey = None if self.survey is None else spread(self.survey)
        return Groups(self.labels, spread(self.is_first), spread(self.frequency), survey, spread(self.strata))

    @property
    def names(self) -> tuple[str, str]:
        """The labels as they read in a sentence."""
        first, second = (label if isinstance(label, str) else f"group {show(label)}" for label in self.labels)
        return first, second

    @cached_property
    def block(self) -> Ints:
        """Each row's stratum and group as one number."""
        return 2 * self.strata + ~self.is_first

    def by_block(self, values: Array) -> Array:
        """Strata x groups: the totals of one value a row."""
        return sum_by(self.block, values, 2 * int(self.strata.max()) + 2).reshape(-1, 2)

    @cached_property
    def rows_by_block(self) -> Ints:
        return self.by_block(self.frequency)

    @property
    def sizes(self) -> tuple[int, int]:
        first, second = self.rows_by_block.sum(axis=0).tolist()
        return first, second

    @property
    def n_unmatched(self) -> int:
        """Rows in strata that lack the other group."""
        return int(self.rows_by_block[~self.rows_by_block.all(axis=1)].sum())

    def held(self, rows: Mask) -> tuple[int, int]:
        first, second = self.by_block(self.frequency * rows).sum(axis=0).tolist()
        return first, second

    @property
    def mass(self) -> Ints:
        return self.frequency if self.survey is None else self.frequency * self.survey

    @cached_property
    def relative_weight(self) -> Floats:
        """The survey weights, scaled to a mean of 1 in each group."""
        if self.survey is None:
            return np.ones(len(self.is_first))
        first, second = np.array(self.sizes) / self.by_block(self.mass).sum(axis=0)
        return self.survey * np.where(self.is_first, first, second)

    @cached_property
    def stratum_weights(self) -> Floats:
        first, second = self.by_block(self.relative_weight * self.frequency).T
        evidence = first * second / (first + second)
        return np.asarray(evidence / evidence.sum())

    @cached_property
    def row_shares(self) -> Floats:
        """What one copy of each row adds to its group's share of a set."""
        totals = self.by_block(self.relative_weight * self.frequency).ravel()
        return np.asarray(self.relative_weight * self.stratum_weights[self.strata] / totals[self.block])

    def shares(self, rows: Mask) -> tuple[float, float]:
        within = self.by_block(self.mass * rows) / np.maximum(self.by_block(self.mass), 1)
        first, second = np.minimum(self.stratum_weights @ within, 1).tolist()
        return first, second

    @property
    def effective_sizes(self) -> tuple[float, float]:
        """Kish's: the number of equally weighted, independent rows that would be as precise."""
        first, second = (1 / self.by_block(self.row_shares**2 * self.frequency).sum(axis=0)).tolist()
        return first, second

    @cached_property
    def row_values(self) -> tuple[Ints, int]:
        """Strata x groups: a row's whole weight; and the `unit`. For rows without survey weights.

        The weights of a stratum add up to 0, whichever of its rows carry which label.
        """
        rows = self.rows_by_block
        sizes, pairs = rows.sum(axis=1), rows.prod(axis=1)
        finest = int(_LARGEST_UNIT / (pairs / sizes).sum())
        # Where the strata's sizes have no common multiple in range, only their relative weights are rounded.
        common = min(math.lcm(*np.unique(sizes[pairs > 0]).tolist()), finest)
        values = (rows[:, ::-1] * ((pairs > 0) * (common // sizes))[:, None] * [1, -1]).astype(np.int64)
        values //= np.gcd.reduce(values, axis=None)
        return values, int(values[:, 0] @ rows[:, 0])

    def point_weights(self, point_of_row: Ints, n_points: int) -> tuple[Ints, int]:
        """Weights under which a set weighs `unit` times the first group's share less the second's."""
        if self.survey is None:
            values, unit = self.row_values
            return sum_by(point_of_row, values.ravel()[self.block] * self.frequency, n_points), unit
        totals = self.by_block(self.mass).ravel()
        if len(totals) == 2 and (unit := math.lcm(*totals.tolist())) < _LARGEST_UNIT:
            return sum_by(point_of_row, self.mass * (unit // totals * [1, -1])[self.block], n_points), unit
        # Rounding each block's running total keeps its sum exact, and equal laws at exactly 0.
        first, cell = distinct_rows(np.column_stack([self.block, point_of_row]))
        block, mass = self.block[first], sum_by(cell, self.mass, len(first))
        whole = np.rint(self.stratum_weights * _ROUNDED_UNIT)
        after = np.cumsum(mass) - (np.cumsum(totals) - totals)[block]
        ends = [np.rint(end / totals[block] * whole[block // 2]) for end in (after, after - mass)]
        signed = (ends[0] - ends[1]).astype(np.int64) * (1 - 2 * (block % 2))
        return sum_by(point_of_row[first], signed, n_points), int(whole.sum())


def split(
    column: pd.Series, argument: str, first: Any, alternative: str, is_whole: Any
) -> tuple[tuple[Any, Any], Mask]:
    """The two labels with that of group 1 ahead, and the rows of group 1."""
    codes, distinct = pd.factorize(column)
    labels, what = distinct.tolist(), title(column, argument)
    if len(labels) > 2:
        row = column.index[(codes == 2).argmax()]
        raise InputError(
            f"{what} has a third label, {labels[2]!r}, in row {row}, beside {labels[0]!r} and {labels[1]!r} "
            f"({len(labels)} in all). Correct the label, keep the rows of two groups (--only A,B), or "
            "compare all groups with optsup scan."
        )
    if len(labels) < 2:
        where = "" if is_whole else " in the rows whose weight and frequency are above 0"
        raise InputError(
            f"{what} holds only {labels[0]!r}{where}, so the other group is empty. It needs two labels."
        )
    if first is None and set(labels) == {0, 1}:
        first = 1
    elif first is None:
        first = min(labels, key=show) if any(isinstance(label, str) for label in labels) else min(labels)
        if alternative != "two-sided":
            raise InputError(
                f"A one-sided test needs `first`: say whether {labels[0]!r} or {labels[1]!r} is group 1."
            )
    if first not in labels:
        raise InputError(f"first is {first!r}, but the labels of {what} are {labels[0]!r} and {labels[1]!r}.")
    position = labels.index(first)
    return (labels[position], labels[1 - position]), codes == position


def _whole_weights(weights: Array, repeats: Ints, is_first: Mask) -> Ints:
    """Only ratios within a group matter, so each gets the unit that suits it. No row drops to 0."""
    whole = np.zeros(len(weights), np.int64)
    for own in (is_first, ~is_first):
        largest = weights[own].max()
        integers = integer_weights(weights[own] if 1e-9 < largest < 1e15 else weights[own] / largest)[0]
        if (excess := float(integers.astype(float) @ repeats[own]) / 2**60) > 1:
            integers = np.ceil(integers / excess).astype(np.int64)
        integers = np.maximum(integers, 1)
        whole[own] = integers // np.gcd.reduce(integers)
    return whole
