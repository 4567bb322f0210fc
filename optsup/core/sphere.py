"""Longitude and latitude, in degrees, as points on the Earth taken as a sphere."""

import re
from collections.abc import Sequence

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.errors import InputError

EARTH_RADIUS_KM = 6371.0088
# Projected points are kept this far, as a cosine, above the horizon, where they would go to infinity.
_HORIZON = 1e-4
_LONGITUDE = re.compile(r"(^|[\W_])(lon|lng|long)([\W_\d]|$)|longitud", re.IGNORECASE)
_LATITUDE = re.compile(r"(^|[\W_])lat([\W_\d]|$)|latitud", re.IGNORECASE)


def lonlat_of(names: Sequence[str], values: Sequence[Array]) -> tuple[Floats, Floats]:
    """Two columns as (longitude, latitude), or an error that says why they are not."""
    if len(names) != 2:
        raise InputError(f"lonlat needs two columns, longitude and then latitude; got {len(names)}.")
    if _LATITUDE.search(names[0]) and _LONGITUDE.search(names[1]):
        raise InputError(f"lonlat takes longitude first. Give the columns as {names[1]!r}, {names[0]!r}.")
    lon, lat = (np.asarray(column, float) for column in values)
    for name, column, what, low, high in (
        (names[0], lon, "longitude", -180, 360),
        (names[1], lat, "latitude", -90, 90),
    ):
        if len(stray := column[(column < low) | (column > high)]):
            raise InputError(
                f"Column {name!r} holds {stray[0]:g}, but a {what} lies between {low} and {high} degrees. "
                "Give longitude first and latitude second, or leave out lonlat for projected coordinates."
            )
    return lon, lat


def longitude_position(names: Sequence[str]) -> int | None:
    """Of two columns that are named like a longitude and a latitude, which is the longitude."""
    lons, lats = ([j for j, name in enumerate(names) if it.search(name)] for it in (_LONGITUDE, _LATITUDE))
    return lons[0] if len(names) == 2 and len(lons) == 1 and lats == [1 - lons[0]] else None


def refuse_straddling(names: Sequence[str], values: Sequence[Array]) -> None:
    """Refuse to treat as flat a longitude and a latitude whose points lie on both sides of longitude 180."""
    if (east := longitude_position(names)) is None:
        return
    lon, lat = np.unique(np.asarray(values[east], float)), np.asarray(values[1 - east], float)
    are_degrees = lon[0] >= -180 and lon[-1] <= 180 and np.abs(lat).max() <= 90
    # The plane cuts the circle of longitudes at 180, which does no harm if that is their widest gap.
    if are_degrees and lon[0] < -90 and lon[-1] > 90 and np.diff(lon).max() > 360 - (lon[-1] - lon[0]):
        raise InputError(
            f"Column {names[east]!r} has points on both sides of longitude 180, which a flat map puts far "
            "apart. Use lonlat=True (--lonlat) to work on the sphere, or rename the column if it is no "
            "longitude."
        )


def unit_vectors(lon: Array, lat: Array) -> Floats:
    """Points x 3."""
    east, north = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def millimetres(vectors: Floats, centres: Floats) -> Ints:
    """Great-circle distances between unit vectors, which broadcast.

    They are rounded, so that places which are equally far, as on a grid of degrees, tie.
    """
    apart, together = (
        np.sqrt(sum(np.square(vectors[..., j] + sign * centres[..., j]) for j in range(3)))
        for sign in (-1, 1)
    )
    return np.asarray(np.rint(2e6 * EARTH_RADIUS_KM * np.arctan2(apart, together)), np.int64)


def tangent_point(lon: Floats, lat: Floats) -> tuple[float, float] | None:
    """The middle of the smallest cap around the points; None unless a hemisphere holds them."""
    from scipy.optimize import nnls

    vectors = unit_vectors(lon, lat)
    x, y, z = nnls(np.vstack([vectors.T, np.ones(len(vectors))]), np.eye(4)[3])[0] @ vectors
    east, north = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round(6).tolist()
    return (east, north) if gnomonic(lon, lat, (east, north))[2].all() else None


def gnomonic(lon: Array, lat: Array, centre: tuple[float, float]) -> tuple[Ints, Ints, Mask]:
    """The projection in which great circles are straight, in billionths of the radius, and what it sees."""
    ahead, x, up = np.moveaxis(unit_vectors(np.asarray(lon, float) - centre[0], lat), -1, 0)
    sine, cosine = np.sin(np.radians(centre[1])), np.cos(np.radians(centre[1]))
    height, y = cosine * ahead + sine * up, cosine * up - sine * ahead
    visible = height > _HORIZON
    x, y = (np.rint(1e9 * np.where(visible, it / np.maximum(height, _HORIZON), 0)) for it in (x, y))
    return x.astype(np.int64), y.astype(np.int64), visible
