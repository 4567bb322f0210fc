"""Star-shaped sets: with each member, all rows between it and a centre."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np

from optsup.algorithms.orders import condense
from optsup.core.arrays import Ints, Mask, distinct_rows
from optsup.core.errors import InputError
from optsup.core.witnesses import Witnesses
from optsup.families import quick
from optsup.families.base import Family, OnColumns
from optsup.families.columns import Columns
from optsup.families.quick import Quick
from optsup.families.routes.cuts import Order
from optsup.families.unions import Union
from optsup.families.upsets import OrderSystem
from optsup.families.view import Alike, View, common_views
from optsup.regions import NOTHING, Rows, Shape, Star

_NAME = "star-shaped sets"


class StarShaped(OnColumns, Union):
    """The sets that hold, for some row as the centre, every row between it and a member, column by column.

    For one centre these are the upsets of "is nearer the centre", so a statistic costs one minimum cut for
    each distinct row.

    Parameters
    ----------
    X
        A table or array with one row for each observation. Columns hold numbers, dates or ordered categories.

    Raises
    ------
    InputError
        If a cell is missing or infinite, or a column has no order.

    Examples
    --------
    >>> import optsup
    >>> cross = [[0, 0], [0, 2], [2, 0], [1, 1]]
    >>> optsup.maximize(optsup.StarShaped(cross), [1, 1, 1, -9]).value
    3
    """

    _between: Mask | None = None

    def __init__(self, X: Any) -> None:
        self._build(X)

    def _set_up(self, columns: Columns) -> None:
        n = len(columns.ranks)
        Union.__init__(self, columns.point_of_row, Alike(n, partial(_around, columns), n), _NAME)
        self._centres: Witnesses[int] = Witnesses()

    @classmethod
    def from_betweenness(cls, between: Any) -> Self:
        """The star-shaped sets of any notion of lying between.

        Parameters
        ----------
        between
            An N x N x N Boolean array in which `between[a, b, c]` says that row b is between a and c.

        Returns
        -------
        StarShaped
            Its sets are described by row numbers.

        Raises
        ------
        InputError
            If the array has another shape or type.

        Examples
        --------
        >>> import numpy as np, optsup
        >>> a, b, c = np.indices((3, 3, 3))
        >>> [0, 2] in optsup.StarShaped.from_betweenness((a - b) * (b - c) >= 0)
        False
        """
        between = np.asarray(between)
        if between.dtype != bool or between.shape != between.shape[:1] * 3 or between.ndim != 3:
            raise InputError(
                f"between must be N x N x N Booleans; got {between.dtype} of shape {between.shape}."
            )
        star = object.__new__(cls)
        star._relate(between.copy(), np.arange(len(between)))
        return star

    def _relate(self, between: Mask, row_numbers: Ints) -> None:
        self._between, self._row_numbers = between, row_numbers
        parts = [_AroundRow(it.T, row_numbers, centre) for centre, it in enumerate(between)]
        Union.__init__(self, *common_views(parts), _NAME)

    def _restricted(self, frequency: Ints) -> Family:
        if self._between is None or frequency.all():
            return super()._restricted(frequency)
        other, rows = self._without_tables(), np.flatnonzero(frequency)
        other._relate(self._between[np.ix_(rows, rows, rows)], self._row_numbers[rows])
        return other

    def quick(self, mass: Ints) -> Quick:
        if self._between is not None:
            return super().quick(mass)
        return quick.stars(self.coordinates.ranks, mass, self._centres.remember)

    def _likely_parts(self, inside: Mask, outside: Mask) -> Iterator[int]:
        """A point that lies between a failed centre and a member rules out all centres beyond it too."""
        if self._between is not None or not inside.any():
            yield from range(len(self.parts))
            return
        if (known := self._centres.of(inside)) is not None:
            yield known
        ranks, possible = self.coordinates.ranks, ~outside
        held = ranks[inside]
        while possible.any():
            yield (centre := int(possible.argmax()))
            possible[centre] = False
            in_the_way = ranks[self.parts[centre].close(inside) & outside]
            for obstacle in in_the_way[:: 1 + len(in_the_way) // 8]:
                hidden = held[_is_between(ranks[centre], obstacle, held).argmax()]
                possible &= ~_is_between(ranks, obstacle, hidden)


def _is_between(one: Ints, middle: Ints, other: Ints) -> Mask:
    return np.asarray(((one - middle) * (middle - other) >= 0).all(axis=-1))


def _around(columns: Columns, centre: int) -> View:
    part = _AroundPoint(columns, centre)
    return View(part, part.point_of_row)


class _AroundPoint(OrderSystem):
    """Its rows are the star's points."""

    def __init__(self, columns: Columns, centre: int) -> None:
        ranks, middle = columns.ranks, columns.ranks[centre]
        nearness = np.hstack([np.minimum(ranks, middle), ranks.max(axis=0) - np.maximum(ranks, middle)])
        self._points, point_of = distinct_rows(nearness)
        self._set_order(point_of, Order(nearness[self._points].astype(np.int32)), may_layer=False)
        self._columns, self._centre = columns, np.array([centre])

    def describe(self, members: Mask) -> Shape:
        tips = np.sort(self._points[self.extremes(members)])
        return Star(self._columns.points(self._centre), self._columns.points(tips)) if len(tips) else NOTHING


class _AroundRow(OrderSystem):
    def __init__(self, nearer: Mask, row_numbers: Ints, centre: int) -> None:
        point_of_row, leq = condense(nearer)
        self._set_order(point_of_row, Order(leq=leq))
        self._rows, self._centre = row_numbers[self.first_rows], int(row_numbers[centre])

    def describe(self, members: Mask) -> Shape:
        tips = np.sort(self._rows[self.extremes(members)]).tolist()
        text = f"between row {self._centre} and one of the rows {tips}"
        return Rows(text, {"centre_row": self._centre, "tip_rows": tips}) if tips else NOTHING
