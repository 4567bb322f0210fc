"""Balls: the rows within some distance of a row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optsup.algorithms.distances import Distances
from optsup.algorithms.prefixes import Prefixes
from optsup.core import sphere
from optsup.core.arrays import Floats, Ints, Mask, mask_of, sum_by
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.exact import to_floats
from optsup.families.base import Family
from optsup.families.capacity import Capacity
from optsup.families.columns import Columns
from optsup.families.prefixed import PrefixCapacity, Prefixed, PrefixWalk, require_distances
from optsup.families.quick.sweeps import SomeBalls
from optsup.regions import NOTHING, Ball, Shape


class Balls(Prefixed):
    """The rows within any distance of one of the rows, and the empty set: Kulldorff's circles in the plane.

    Distance is Euclidean in the columns as given, or in standard deviations. Coordinates count
    as the decimals that were typed, and rows that are equally far from the centre enter together. There are
    at most n^2 balls on n distinct rows, and the exact search weighs them all.

    Parameters
    ----------
    X
        A table or array with one row for each observation, and any number of numeric columns.
    lonlat
        The two columns are longitude and latitude in degrees. Distances are then along great circles, to the
        millimetre, and radii are in km.
    standardize
        Measure each column in its standard deviation, rounded to three digits. Use it where the columns have
        different units, since otherwise the widest one decides.

    Raises
    ------
    InputError
        If a cell is missing or infinite, a column has no distances, or a time stands beside other columns.
        Without `lonlat`, if columns named like longitude and latitude straddle longitude 180.

    References
    ----------
    Kulldorff (1997), A spatial scan statistic.

    Examples
    --------
    >>> import optsup
    >>> places = [[179, 0], [-179, 0], [170, 0], [-170, 0]]
    >>> optsup.maximize(optsup.Balls(places, lonlat=True), [1, 1, -1, -1]).description
    'within 222.39 km of (x0, x1) = (-179, 0)'
    """

    name = "balls"

    def __init__(self, X: Any, *, lonlat: bool = False, standardize: bool = False) -> None:
        if lonlat and standardize:
            raise InputError("Distances on the sphere have their own unit. Leave out standardize or lonlat.")
        self.lonlat, self.standardize = lonlat, standardize
        self._build(X)

    def _set_up(self, columns: Columns) -> None:
        require_distances(columns)
        if len(columns.axes) > 1 and (times := [axis.name for axis in columns.axes if axis.is_time]):
            raise InputError(
                f"Column {times[0]!r} holds times, which share no unit of distance with the other columns. "
                "Turn it into numbers, or use apposition(Balls(places), Boxes(times)) for cylinders."
            )
        self._scales: list[float] | None = None
        if self.lonlat:
            self.name = "balls on the sphere"
            self._distances = Distances(sphere.lonlat_of(columns.names, columns.values), lonlat=True)
        else:
            sphere.refuse_straddling(columns.names, columns.values)
            self._measure(np.bincount(columns.point_of_row))
        Family.__init__(self, columns.point_of_row)
        self.route = PrefixWalk(self.n_points**2)

    def _measure(self, mass: Ints) -> None:
        typed = self.coordinates.typed
        if self.standardize and len(typed) > 1:
            self._scales = [_deviation(to_floats(column), mass) for column in typed]
        self._distances = Distances(typed, self._scales)

    def _restricted(self, frequency: Ints) -> Family:
        if not self.standardize or (frequency == 1).all():
            return super()._restricted(frequency)
        other = self._without_tables()
        other._build(replace(self.coordinates, point_of_row=self.point_of_row).kept(frequency > 0))
        other._measure(sum_by(other.point_of_row, frequency[frequency > 0], other.n_points))
        return other

    def _pieces(self, deadline: Deadline) -> Iterator[Prefixes]:
        for centre in range(self.n_points):
            deadline.check()
            yield Prefixes.of_order(self.n_points, *self._distances.order(centre))

    def _around(self, centre: int, inside: Mask, outside: Mask) -> Ints | None:
        """The points, nearest first, of the least ball around `centre` that will do."""
        order, ends = self._distances.order(centre)
        ends[: np.flatnonzero(inside[order])[-1]] = False
        if self._limits is not None:
            ends &= np.cumsum(self._limits[0][order]) >= self._limits[1]
        held = order[: ends.argmax() + 1]
        will_do = ends.any() and not outside[held].any() and self._fits(mask_of(held, self.n_points))
        return held if will_do else None

    def _find(self, inside: Mask, outside: Mask) -> tuple[int, Ints] | None:
        """A centre and its ball. Each centre that fails rules out all on its side of a plane."""
        distances, centres = self._distances, np.flatnonzero(~outside)
        held, avoided = np.flatnonzero(inside), np.flatnonzero(outside)
        while len(centres):
            places = distances.places[centres]
            tried = int(np.square(places - places.mean(axis=0)).sum(axis=1).argmin())
            is_left, centre = np.arange(len(centres)) != tried, int(centres[tried])
            keys, errors = distances.keys(centre)
            far = held[keys[held].argmax()]
            near = avoided[keys[avoided].argmin()] if len(avoided) else far
            if keys[far] - keys[near] > (0 if errors is None else 2 * errors[far]):
                (to_far, error), (to_near, other_error) = (
                    distances.rounded(it, centres) for it in (far, near)
                )
                is_left &= to_far - error <= to_near + other_error
            elif (ball := self._around(centre, inside, outside)) is not None:
                return centre, ball
            centres = centres[is_left]
        return None

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        if not inside.any():
            return inside.copy()
        found = self._find(inside, outside)
        return None if found is None else mask_of(found[1], self.n_points)

    def describe(self, members: Mask) -> Shape:
        if not members.any():
            return NOTHING
        found = self._find(members, ~members)
        assert found is not None
        return Ball(self.coordinates.points([found[0], found[1][-1]]), self.lonlat, self._scales)

    def _sweeps(self, mass: Ints) -> SomeBalls:
        return SomeBalls(self._distances, self.coordinates.ranks, mass)

    @property
    def capacity(self) -> Capacity:
        # A cap of the sphere is a half-space of the three dimensions around it.
        return PrefixCapacity(
            self, self.n_points * (self.n_points - 1) + 2, self._distances.places.shape[1] + 1
        )


def _deviation(values: Floats, mass: Ints) -> float:
    """To three digits, and 1 for a constant column."""
    offsets = values - values[0]
    if not (largest := np.abs(offsets).max()):
        return 1.0
    return float(f"{largest * np.sqrt(np.cov(offsets / largest, aweights=mass, bias=True)):.3g}")
