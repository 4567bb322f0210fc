"""Convex hulls, in any dimension and on the sphere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from optsup.algorithms.hulls import MARGIN, Hulls
from optsup.core.arrays import Array, Mask, mask_of
from optsup.core.exact import comparable, unit_floats
from optsup.core.geometry import distinct_points, ranks_of
from optsup.core.sphere import gnomonic, lonlat_of
from optsup.regions import maps
from optsup.regions.points import Points
from optsup.regions.shape import Shape, Window
from optsup.regions.storage import read_axes, read_points, write_axes, write_points

# In the plane, sorting the rows is quicker than holding each against more edges than this.
_MOST_EDGES = 64


class Hull(Shape):
    """The smallest convex set that holds the corners. On the sphere, its edges are arcs of great circles.

    Parameters
    ----------
    corners : Points
        In any order. They may lie on a line or in a plane.
    tangent : tuple of float, optional
        On the sphere, the longitude and latitude at which the family's flat projection touches it.

    Attributes
    ----------
    details : dict
        The "corners".

    Examples
    --------
    >>> import optsup
    >>> hull = optsup.maximize(optsup.ConvexSets([[0, 0], [2, 0], [0, 2], [3, 3]]), [1, 1, 1, -1]).shape
    >>> hull.__geo_interface__["type"], len(hull.details["corners"])
    ('Polygon', 3)
    """

    kind = "hull"

    def __init__(self, corners: Points, tangent: tuple[float, float] | None = None) -> None:
        self.axes, self._corners, self._tangent = corners.axes, corners, tangent
        self.is_spherical, self.details = tangent is not None, {"corners": corners.records()}
        where = " on the sphere" * self.is_spherical
        self.text = f"the convex hull{where} of {corners.listing()}" if len(corners) else "no rows"

    def _flat(self, points: Points) -> tuple[list[Array], Mask]:
        """Columns in which the hull has straight edges, and which points have a place there."""
        if self._tangent is None:
            return points.typed, np.ones(len(points), bool)
        x, y, visible = gnomonic(*lonlat_of(points.names, points.values), self._tangent)
        return [x, y], visible

    def holds(self, frame: pd.DataFrame) -> Mask:
        rows, inside = self._flat(Points.read(self.axes, frame))
        if not (n_corners := len(self._corners)):
            return np.zeros(len(frame), bool)
        pairs = [comparable(*pair) for pair in zip(self._flat(self._corners)[0], rows, strict=True)]
        for own, asked in pairs:
            inside &= (own.min() <= asked) & (asked <= own.max())
        pooled = [np.concatenate([own, asked[inside]]) for own, asked in pairs]
        inside[inside] = _enclosed(pooled, n_corners)
        return inside

    def outline(self, window: Window) -> Any:
        import shapely

        if set(window.names) != set(self.columns):
            return None
        if not self.is_spherical or not len(self._corners):
            return shapely.MultiPoint(self._corners.positions(window.names)).convex_hull
        flat = self._flat(self._corners)[0]
        first = distinct_points(ranks_of(flat))[0]
        hulls = Hulls.of_columns([column[first] for column in flat])
        everything = np.arange(len(first))
        ring = hulls.polygon(everything) if hulls.dimension == 2 else np.unique(everything[[0, -1]])
        return maps.shown(maps.polygon(self._corners.positions()[first[ring]]), self.columns, window)

    def _fields(self) -> dict[str, Any]:
        tangent = self._tangent and list(self._tangent)
        return {"columns": write_axes(self.axes), "corners": write_points(self._corners), "tangent": tangent}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        tangent = record["tangent"] and (float(record["tangent"][0]), float(record["tangent"][1]))
        return Hull(read_points(read_axes(record), record["corners"]), tangent)


def _enclosed(pooled: list[Array], n_corners: int) -> Mask:
    """Which points after the corners lie in their hull. Only those near its boundary are sorted."""
    corners, rough = np.arange(n_corners), Hulls(pooled, np.column_stack([unit_floats(it) for it in pooled]))
    queries = np.arange(n_corners, len(pooled[0]))
    sorts_all = len(pooled) == 2 and n_corners > _MOST_EDGES
    heights = np.zeros(len(queries)) if sorts_all else rough.heights(corners, queries)
    inside, doubtful = heights < 0, np.flatnonzero(np.abs(heights) <= MARGIN)
    near = [column[np.append(corners, n_corners + doubtful)] for column in pooled]
    first, point_of = distinct_points(ranks_of(near))
    hulls = Hulls.of_columns([column[first] for column in near])
    inside[doubtful] = hulls.close(mask_of(point_of[:n_corners], len(first)))[point_of[n_corners:]]
    return inside
