"""Shapes that only the order of each column matters to: boxes, upsets and stars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Ints, Mask
from optsup.core.axes import Axis
from optsup.core.exact import comparable
from optsup.core.literals import Literal
from optsup.core.tables import require_complete, show
from optsup.regions.points import Points
from optsup.regions.rules import Stated
from optsup.regions.shape import Shape, Terms
from optsup.regions.storage import read_axes, read_cell, read_points, write_axes, write_cell, write_points


def _within(axis: Axis, low: Any, high: Any) -> list[Literal]:
    order = axis.categories if axis.kind == "order" else ()
    return [Literal(axis.name, it, end, order) for it, end in ((">=", low), ("<=", high)) if end is not None]


class Box(Stated):
    """The rows within an interval of each column. An orthant is a box with open ends.

    Parameters
    ----------
    axes : sequence of Axis
        How each column is read.
    intervals : dict or None
        As in `details`; None for the empty set.

    Attributes
    ----------
    details : dict
        "intervals" maps each limited column to [low, high], with None for an open end.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Orthants([1, 2, 3]), [-1, 2, 3]).shape.details
    {'intervals': {'x0': [2, None]}}
    """

    kind = "box"

    def __init__(self, axes: Sequence[Axis], intervals: Mapping[str, Sequence[Any]] | None) -> None:
        self.axes, self._intervals, self.details = tuple(axes), intervals, {"intervals": intervals}
        self.text = "no rows"
        if intervals is not None:
            self.text = " AND ".join(_interval(name, *ends) for name, ends in intervals.items()) or "all rows"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._intervals or ())

    @property
    def terms(self) -> Terms:
        if self._intervals is None:
            return []
        axes = {axis.name: axis for axis in self.axes}
        return [[it for name, ends in self._intervals.items() for it in _within(axes[name], *ends)]]

    def holds(self, frame: pd.DataFrame) -> Mask:
        for name in self.columns:
            require_complete(frame[name], f"Column {name!r}")
        return super().holds(frame)

    def _fields(self) -> dict[str, Any]:
        return {"columns": write_axes(self.axes), "intervals": _each_end(write_cell, self._intervals)}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        axes, intervals = {it.name: it for it in read_axes(record)}, _each_end(read_cell, record["intervals"])
        for name, ends in (intervals or {}).items():
            axes[name].values([end for end in ends if end is not None])  # Refuses what is of another kind.
        return Box(list(axes.values()), intervals)


def _each_end(convert: Any, intervals: Any) -> Any:
    return intervals and {name: list(map(convert, ends)) for name, ends in intervals.items()}


def _interval(name: str, low: Any, high: Any) -> str:
    if (low is True and high is None) or (low is None and high is False):
        low = high = low is True
    if low is None or high is None:
        return f"{name} <= {show(high)}" if low is None else f"{name} >= {show(low)}"
    return f"{name} = {show(low)}" if low == high else f"{show(low)} <= {name} <= {show(high)}"


class Upset(Stated):
    """The rows that are, in every column, at or above one of the minimal points.

    Parameters
    ----------
    minimal : Points
        The lowest rows of the set.
    descending : sequence of str
        The columns in which less counts as more.

    Attributes
    ----------
    details : dict
        The "minimal" points, and the "descending" columns, in which less counts as more.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Upsets([[1, 1], [1, 2], [2, 1]]), [-1, 1, 1]).shape
    <Upset: at or above one of (x0, x1) = (1, 2), (2, 1)>
    """

    kind = "upset"

    def __init__(self, minimal: Points, descending: Sequence[str] = ()) -> None:
        self.axes, self._minimal, self._descending = minimal.axes, minimal, list(descending)
        sense = f" (less counts as more in {', '.join(descending)})" if descending else ""
        self.text = f"at or above one of {minimal.listing()}{sense}" if len(minimal) else "no rows"
        self.details = {"minimal": minimal.records(), "descending": self._descending}

    @property
    def terms(self) -> Terms:
        def limits(axis: Axis, cell: Any) -> list[Literal]:
            return _within(axis, None, cell) if axis.name in self._descending else _within(axis, cell, None)

        return [
            [it for axis in self.axes for it in limits(axis, at[axis.name])] for at in self.details["minimal"]
        ]

    def holds(self, frame: pd.DataFrame) -> Mask:
        signs = np.array([-1 if name in self._descending else 1 for name in self.columns])[:, None]
        corners, rows = _places(self._minimal, Points.read(self.axes, frame))
        return _reach_any(signs * corners, signs * rows)

    def _fields(self) -> dict[str, Any]:
        minimal = write_points(self._minimal)
        return {"columns": write_axes(self.axes), "minimal": minimal, "descending": self._descending}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        return Upset(read_points(read_axes(record), record["minimal"]), record["descending"])


class Star(Stated):
    """The rows that lie, in every column, between the centre and one of the tips.

    Parameters
    ----------
    centre, tips : Points
        One row, and the rows of the set that lie farthest from it.

    Attributes
    ----------
    details : dict
        The "centre" and the "tips".

    Examples
    --------
    >>> import optsup
    >>> star = optsup.maximize(optsup.StarShaped([[0, 0], [0, 2], [2, 0], [1, 1]]), [1, 1, 1, -9]).shape
    >>> star.contains([[0, 1], [1, 1]]).tolist()
    [True, False]
    """

    kind = "star"

    def __init__(self, centre: Points, tips: Points) -> None:
        self.axes, self._centre, self._tips = tips.axes, centre, tips
        self.text = f"between the centre {centre.listing()} and one of {tips.listing()}"
        (middle,) = centre.records()
        self.details = {"centre": middle, "tips": tips.records()}

    @property
    def terms(self) -> Terms:
        def between(axis: Axis, tip: Mapping[str, Any]) -> list[Literal]:
            ends = tip[axis.name], self.details["centre"][axis.name]
            return _within(axis, *sorted(ends, key=axis.categories.index if axis.categories else None))

        return [[it for axis in self.axes for it in between(axis, tip)] for tip in self.details["tips"]]

    def holds(self, frame: pd.DataFrame) -> Mask:
        own = Points.from_records(self.axes, [self.details["centre"], *self.details["tips"]])
        corners, rows = _places(own, Points.read(self.axes, frame))
        centre, tips = corners[:, :1], corners[:, 1:]
        ends = np.vstack([np.minimum(tips, centre), -np.maximum(tips, centre)])
        return _reach_any(ends, np.vstack([rows, -rows]))

    def _fields(self) -> dict[str, Any]:
        centre, tips = write_points(self._centre)[0], write_points(self._tips)
        return {"columns": write_axes(self.axes), "centre": centre, "tips": tips}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        axes = read_axes(record)
        return Star(read_points(axes, [record["centre"]]), read_points(axes, record["tips"]))


def _places(corners: Points, rows: Points) -> tuple[Ints, Ints]:
    """Both as columns x points of small integers, which compare with the corners as the values do."""
    own, asked = [], []
    for columns in zip(corners.values, rows.values, strict=True):
        limits, values = comparable(*columns)
        levels, level_of_corner = np.unique(limits, return_inverse=True)
        below = np.searchsorted(levels, values)
        own.append(2 * level_of_corner + 1)
        asked.append(2 * below + (np.append(levels, values[:1])[below] == values) * (below < len(levels)))
    return np.array(own), np.array(asked)


def _reach_any(corners: Ints, rows: Ints) -> Mask:
    """Which rows are at or above some corner in every column, for 64 corners at a time."""
    least = int(min(corners.min(initial=0), rows.min()))
    corners, rows = corners - least, rows - least
    left, inside = np.arange(rows.shape[1]), np.zeros(rows.shape[1], bool)
    size = int(max(corners.max(initial=0), rows.max())) + 1
    for first in range(0, corners.shape[1], 64):
        reached = np.full(len(left), ~np.uint64(0))
        for limits, values in zip(corners[:, first : first + 64], rows, strict=True):
            table = np.zeros(size, np.uint64)
            np.bitwise_or.at(table, limits, np.uint64(1) << np.arange(len(limits), dtype=np.uint64))
            reached &= np.bitwise_or.accumulate(table)[values]
        inside[left[reached != 0]] = True
        if 8 * np.count_nonzero(reached) > len(left):
            left, rows = left[reached == 0], rows[:, reached == 0]
    return inside
