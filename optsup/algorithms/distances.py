"""Distances from one point to all, in a flat space or on the sphere, with exact ties."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.exact import common_integers, short_decimals, to_floats
from optsup.core.sphere import millimetres, unit_vectors

# Up to this many points, making all their Python integers once is quicker than making a few many times.
_SMALL = 20_000


class Distances:
    """`places` are floats whose distances rise with the true ones, but for small errors."""

    def __init__(
        self, columns: Sequence[Array], scales: Sequence[float] | None = None, *, lonlat: bool = False
    ) -> None:
        """Each column is divided by its scale, which counts as typed."""
        self._columns, self.is_spherical, self._integers = columns, lonlat, None
        inverses = [1 / Fraction(str(scale)) for scale in scales or [1] * len(columns)]
        unit = math.lcm(*(it.denominator for it in inverses))
        self._factors = np.array([int(it * unit) for it in inverses], object)
        self._factors //= math.gcd(*self._factors)
        floats = np.column_stack([to_floats(column) for column in columns]) / (scales or 1)
        self.places = (
            unit_vectors(*floats.T) if lonlat else np.ldexp(floats, -np.frexp(np.abs(floats).max())[1])
        )
        self._blur = 1e-9 if lonlat else 2.0**-49 * (len(columns) + 2)
        if not lonlat and all(short_decimals(column, computed=False) is not None for column in columns):
            integers = common_integers(columns)[0]
            spans = np.maximum(integers.max(axis=0).astype(object) - integers.min(axis=0), 1)
            if np.square(spans * self._factors).sum() < 2**62:
                scaled = (integers - integers.min(axis=0)) * self._factors.astype(np.int64)
                self._integers = np.ascontiguousarray(scaled.T, np.int64)
        self._across = np.ascontiguousarray(self.places.T)

    def _exact(self, points: Ints) -> Array:
        """Python integers, on a scale that only these points need share."""
        if len(self.places) <= _SMALL:
            return np.asarray(self._all_exact[points])
        return np.asarray(
            common_integers([it[points] for it in self._columns])[0].astype(object) * self._factors
        )

    @cached_property
    def _all_exact(self) -> Array:
        return np.asarray(common_integers(self._columns)[0].astype(object) * self._factors)

    def rounded(self, centre: int, points: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """The distances between `places`, and their errors."""
        found = np.sqrt(sum(np.square(column[points] - column[centre]) for column in self._across))
        return found, self._blur * (found + 2 * np.abs(self.places[centre]).sum()) + 1e-150

    def keys(self, centre: int) -> tuple[Array, Floats | None]:
        """Numbers that rise with the distance, and their errors unless they are exact."""
        if self.is_spherical:
            return millimetres(self.places, self.places[centre]), None
        if self._integers is None:
            return self.rounded(centre)
        return np.asarray(sum(np.square(column - column[centre]) for column in self._integers)), None

    def order(self, centre: int) -> tuple[Ints, Mask]:
        """The points from nearest to farthest, and which of them are nearer than the next."""
        keys, errors = self.keys(centre)
        order = np.argsort(keys)
        ends = np.append(np.diff(keys[order]) > (0 if errors is None else 2 * errors[order[1:]]), True)
        if errors is not None and not ends.all():
            places = np.flatnonzero(~ends | np.append(False, ~ends[:-1]))
            exact = self._exact(np.append(order[places], centre))
            squares = np.square(exact[:-1] - exact[-1]).sum(axis=1)
            rising = np.argsort(squares, kind="stable")
            order[places] = order[places][rising]
            ends[places] = np.append(np.diff(squares[rising]) > 0, True)
        return order, ends
