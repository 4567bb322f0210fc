"""Caps and polygons of the sphere as shapely geometries in degrees, cut at longitude 180 as RFC 7946 asks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from optsup.core.arrays import Floats
from optsup.core.sphere import EARTH_RADIUS_KM, unit_vectors
from optsup.regions.shape import Window

_STEPS = 256
# Arcs are halved until a straight line in degrees strays from them by less than this share of the figure.
_STRAY = 2e-5


def cap(centre: Floats, kilometres: float) -> Any:
    """All places within this distance of (longitude, latitude)."""
    import shapely

    if not kilometres:
        return _wrapped(shapely.Point(centre))
    # The polygon goes around the circle, so that it holds the rows on the edge.
    angle = kilometres / EARTH_RADIUS_KM
    if angle > math.pi / 2:
        far = np.array([centre[0] + 180, -centre[1]])
        return shapely.box(-180, -90, 180, 90) - _circle(far, 0.9997 * max(math.pi - angle, 0))
    return _circle(centre, 1.0003 * angle)


def _circle(centre: Floats, angle: float) -> Any:
    middle, north, east = unit_vectors(
        centre[0] + np.array([0, 0, 90]), np.array([centre[1], centre[1] + 90, 0])
    )
    turns = np.linspace(0, 2 * math.pi, _STEPS, endpoint=False)[:, None]
    rim = math.cos(angle) * middle + math.sin(angle) * (np.cos(turns) * east + np.sin(turns) * north)
    return polygon(_degrees(rim))


def polygon(corners: Floats) -> Any:
    """What lies to the left of the great circles through (longitude, latitude) `corners`, in turn."""
    import shapely

    if len(corners) == 1:
        return _wrapped(shapely.Point(corners[0]))
    path = _arcs(corners if len(corners) == 2 else np.vstack([corners, corners[:1]]))
    # Whole turns are added, so that longitudes stay as they were typed wherever there is none.
    path[1:, 0] -= 360 * np.cumsum(np.rint(np.diff(path[:, 0]) / 360))
    if len(corners) == 2:
        return _wrapped(shapely.LineString(path))
    if turns := round((path[-1, 0] - path[0, 0]) / 360):  # The ring goes round a pole: eastwards, the north.
        path = np.vstack([path, [path[-1, 0], 90 * turns], [path[0, 0], 90 * turns]])
    return _wrapped(shapely.make_valid(shapely.Polygon(path), method="structure", keep_collapsed=True))


def _arcs(path: Floats) -> Floats:
    """`path` with points put in until straight lines follow the great circles."""
    stray = max(_STRAY * np.ptp(unit_vectors(*path.T), axis=0).max(), 1e-12)
    for _ in range(30):
        ends = unit_vectors(*path.T)
        middles = ends[:-1] + ends[1:]
        middles /= np.linalg.norm(middles, axis=1, keepdims=True)
        steps = np.diff(path, axis=0)
        steps[:, 0] = (steps[:, 0] + 180) % 360 - 180
        drawn = unit_vectors(*(path[:-1] + steps / 2).T)
        is_long = np.abs(steps[:, 0]) > 5
        if not len(split := np.flatnonzero(is_long | (np.linalg.norm(drawn - middles, axis=1) > stray))):
            break
        path = np.insert(path, split + 1, _degrees(middles[split]), axis=0)
    return path.copy()


def _degrees(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def _wrapped(geometry: Any, west: float = -180, east: float = 180) -> Any:
    """All that `geometry`, moved by whole turns, has between two longitudes."""
    import shapely

    band = shapely.box(west, -90, east, 90)
    moved = (shapely.transform(geometry, np.array([turn, 0.0]).__add__) for turn in range(-720, 721, 360))
    pieces = shapely.get_parts([piece & band for piece in moved])
    # An area that only touches the band leaves a line, which is no part of it.
    return shapely.union_all(pieces[shapely.get_dimensions(pieces) == shapely.get_dimensions(geometry)])


def shown(geometry: Any, names: Sequence[str], window: Window) -> Any:
    """`geometry` in a window that may reach past longitude 180, or have the latitude first."""
    import shapely

    position = window.names.index(names[0])
    geometry = _wrapped(geometry, *window.limits[position])
    return shapely.transform(geometry, np.fliplr) if position else geometry
