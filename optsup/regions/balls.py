"""Balls around a row, in any dimension and on the sphere."""

import math
from collections.abc import Mapping
from decimal import Decimal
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

    def __init__(self, centre_and_edge: Points, lonlat: bool = False) -> None:
        self.axes, self._own, self.is_spherical = centre_and_edge.axes, centre_and_edge, lonlat
        if lonlat:
            radius, unit = float(millimetres(*_vectors(self._own)[::-1])) / 1e6, " km"
        else:
            integers, one = common_integers(self._own.typed)
            radius, unit = float(Decimal(_squares(integers.astype(object))[1]).sqrt() / one), ""
            if self.axes[0].is_time:
                radius, unit = float(self.axes[0].positions([radius])[0]), f" {self.axes[0].unit}"
        centre, edge = self._own.records()
        self.details = {"centre": centre, "edge": edge, "radius": radius}
        self.text = (f"within {radius:.6g}{unit} of " if radius else "at ") + self._own.listing([0])

    def holds(self, frame: pd.DataFrame) -> Mask:
        rows = Points.read(self.axes, frame)
        if self.is_spherical:
            centre, edge = _vectors(self._own)
            return millimetres(_vectors(rows), centre) <= millimetres(edge, centre)

        def room(points: Array) -> Array:
            return (squares := _squares(points))[1] - squares

        def size(points: Floats) -> Floats:
            return (squares := np.square(points + points[0]).sum(axis=1))[1] + squares

        return at_least_zero(room, size, self._own, rows)

    def outline(self, window: Window) -> Any:
        import shapely

        if set(window.names) != set(self.columns):
            return None
        radius = self.details["radius"]
        if self.is_spherical:
            return maps.shown(maps.cap(self._own.positions()[0], radius), self.columns, window)
        centre = shapely.Point(self._own.positions(window.names)[0])
        # The polygon goes around the circle, so that it holds the rows on the edge.
        return centre.buffer(radius * 1.000001 / math.cos(math.pi / 256), quad_segs=64) if radius else centre

    def _fields(self) -> dict[str, Any]:
        centre, edge = write_points(self._own)
        size = {"radius": self.details["radius"], "lonlat": self.is_spherical}
        return {"columns": write_axes(self.axes), "centre": centre, "edge": edge, **size}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        return Ball(
            read_points(read_axes(record), [record["centre"], record["edge"]]), bool(record["lonlat"])
        )


def _squares(points: Array) -> Array:
    """Squared distances from the first point."""
    return np.asarray(np.square(points - points[0]).sum(axis=1))


def _vectors(points: Points) -> Floats:
    return unit_vectors(*lonlat_of(points.names, points.values))
