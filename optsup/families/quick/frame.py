"""Points in coordinates that suit the families which no linear map changes."""

import itertools
from collections.abc import Sequence

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Array, Floats
from optsup.core.exact import to_floats
from optsup.families.quick.cells import safe_levels

_SAMPLE, _MOST_DIRECTIONS = 20_000, 13


class Frame:
    """`white = (points - centre) @ mixing` has uncorrelated columns of about unit spread, outliers apart."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self.points = np.column_stack([_floats(column) for column in columns])
        self._sizes = np.abs(self.points)
        unit = np.where(self._sizes.any(axis=0), self._sizes.max(axis=0), 1)
        drawn = np.random.default_rng(0).permutation(len(self.points))[:_SAMPLE]
        self.sample = self.points[drawn]
        low, middle, high = np.quantile(self.sample / unit, [0.01, 0.5, 0.99], axis=0, method="nearest")
        tamed = np.where(low < high, np.clip(self.sample / unit, low, high), self.sample / unit) - middle
        spread = np.where(tamed.std(axis=0) > 0, tamed.std(axis=0), 1)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((tamed / spread).T, bias=True)))
        variances[-1] = max(variances[-1], 1)
        axes, scales = axes[:, variances > 1e-13], np.sqrt(variances[variances > 1e-13])
        self.centre, self.spread = middle * unit, spread * unit
        self.mixing = axes / scales / self.spread[:, None]
        self.unmixing = (axes * scales).T * self.spread
        self.white = (self.points - self.centre) @ self.mixing

    def errors(self, normal: Floats) -> Floats:
        """How far each point's computed height may be from that of its typed values."""
        return np.asarray(self._sizes @ (2.0**-49 * (len(normal) + 2) * np.abs(normal)) + 1e-300)

    def heights(self, normal: Floats) -> tuple[Floats, Floats | None]:
        """With their errors. Rounding keeps the order of a column, so that along an axis there are none."""
        is_axis = np.count_nonzero(normal) == 1 == np.abs(normal).max()
        return self.points @ normal, None if is_axis else self.errors(normal)

    def directions(self) -> Floats:
        """A few normals: the columns, then diagonals or, among many columns, the main axes."""
        dimension = len(self.spread)
        axes = np.eye(dimension)
        if dimension == 2 and self.mixing.shape[1] == 2:
            angles = np.arange(6) * np.pi / 6
            return np.vstack([axes, np.column_stack([np.cos(angles), np.sin(angles)]) @ self.mixing.T])
        diagonals = [a + sign * b for a, b in itertools.combinations(axes[:4], 2) for sign in (1, -1)]
        others = np.vstack([np.ones((1, dimension)) / self.spread, self.mixing.T[[-1, 0]]])
        if 1 < dimension <= 4:
            others = np.vstack([np.array(diagonals) / self.spread, others])
        return np.vstack([axes, others[: max(3, _MOST_DIRECTIONS + 3 * (dimension == 4) - dimension)]])

    def chains(self, normals: Floats) -> Chains:
        """Half-spaces along each normal, and then against each. No cut lies within rounding of a point."""
        depth = np.array([safe_levels(*self.heights(normal)) for normal in normals])
        return Chains.of_ranks(np.vstack([depth, depth.max(axis=1, keepdims=True) - depth]))


def _floats(column: Array) -> Floats:
    """Large integers, such as times, are moved towards 0 first, so that their last digits count."""
    if column.dtype == np.int64 and (column.min() > 0 or column.max() < 0):
        column = column - column[np.abs(column).argmin()]
    return to_floats(column)
