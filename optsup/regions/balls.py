"""Balls around a row, in any dimension and on the sphere."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Floats, Mask
from optsup.core.exact import common_integers
from optsup.core.sphere import lonlat_of, millimetres, unit_vectors
from optsup.regions import maps
from optsup.regions.points import Points, at_least_zero
from optsup.regions.shape import Shape, Window
from optsup.regions.storage import read_axes, read_points, write_axes, write_points


class Ball(Shape):
    """The rows that are no farther from the centre than the edge point is.

    Parameters
    ----------
    centre_and_edge : Points
        Two rows: the centre, and a farthest one inside.
    lonlat : bool
        Whether the columns are longitude and latitude, and distances follow the sphere.
    scales : sequence of float, optional
        The standard deviation by which each column is divided.

    Attributes
    ----------
    details : dict
        The "centre", a point on the "edge", and the "radius" as a float: in km on the sphere.

    Examples
    --------
    >>> import optsup
    >>> ball = optsup.maximize(optsup.Balls([[0, 0], [3, 4], [-3, -4], [6, 1], [-6, -1]]), [1, 1, 1, -2, -2])
    >>> ball.description, ball.contains([[0, 5], [0, 5.01]]).tolist()
    ('within 5 of (x0, x1) = (0, 0)', [True, False])
    """

    kind = "ball"

    def __init__(
        self, centre_and_edge: Points, lonlat: bool = False, scales: Sequence[float] | None = None
    ) -> None:
        self.axes, self._own, self.is_spherical = centre_and_edge.axes, centre_and_edge, lonlat
        self._scales = None if scales is None else [float(scale) for scale in scales]
        # Dividing each column by its scale is multiplying by a whole number, and dividing all by one.
        inverses = [1 / Fraction(str(scale)) for scale in self._scales or [1] * len(self.axes)]
        divisor = math.lcm(*(inverse.denominator for inverse in inverses))
        self._factors = np.array([int(inverse * divisor) for inverse in inverses], object)
        if lonlat:
            radius, unit = float(millimetres(*_vectors(self._own)[::-1])) / 1e6, " km"
        else:
            integers, one = common_integers(self._own.typed)
            radius = float(Decimal(self._squares(integers.astype(object))[1]).sqrt() / (one * divisor))
            unit = "" if scales is None else " standard deviations"
            if self.axes[0].is_time:
                radius, unit = float(self.axes[0].positions([radius])[0]), f" {self.axes[0].unit}"
        centre, edge = self._own.records()
        self.details = {"centre": centre, "edge": edge, "radius": radius}
        if self._scales:
            self.details["scales"] = dict(zip(self.columns, self._scales, strict=True))
        unit = unit.removesuffix("s") if f"{radius:.6g}" == "1" else unit
        self.text = (f"within {radius:.6g}{unit} of " if radius else "at ") + self._own.listing([0])

    def _squares(self, points: Array, sign: int = -1) -> Array:
        """Squared distances from the first point, up to one factor."""
        factors = (
            self._factors if points.dtype == object else (self._factors / self._factors.max()).astype(float)
        )
        return np.asarray(np.square((points + sign * points[0]) * factors).sum(axis=1))

    def holds(self, frame: pd.DataFrame) -> Mask:
        rows = Points.read(self.axes, frame)
        if self.is_spherical:
            centre, edge = _vectors(self._own)
            return millimetres(_vectors(rows), centre) <= millimetres(edge, centre)

        def room(points: Array) -> Array:
            return (squares := self._squares(points))[1] - squares

        def size(points: Floats) -> Floats:
            return (squares := self._squares(points, 1))[1] + squares

        return at_least_zero(room, size, self._own, rows)

    def outline(self, window: Window) -> Any:
        import shapely

        if set(window.names) != set(self.columns):
            return None
        radius, centre = self.details["radius"], self._own.positions(window.names)[0]
        if self.is_spherical:
            return maps.shown(maps.cap(self._own.positions()[0], radius), self.columns, window)
        if not radius:
            return shapely.Point(centre)
        # The polygon goes around the circle, so that it holds the rows on the edge.
        circle = shapely.Point(0, 0).buffer(1.000001 / math.cos(math.pi / 256), quad_segs=64)
        scales = np.array([self.details.get("scales", {}).get(name, 1) for name in window.names])
        return shapely.transform(circle, lambda points: centre + points * radius * scales)

    def _fields(self) -> dict[str, Any]:
        centre, edge = write_points(self._own)
        size = {"radius": self.details["radius"], "lonlat": self.is_spherical, "scales": self._scales}
        return {"columns": write_axes(self.axes), "centre": centre, "edge": edge, **size}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        points = read_points(read_axes(record), [record["centre"], record["edge"]])
        return Ball(points, bool(record["lonlat"]), record["scales"])


def _vectors(points: Points) -> Floats:
    return unit_vectors(*lonlat_of(points.names, points.values))
