"""Points in coordinates that suit the families which no linear map changes."""

import itertools

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Array, Floats
from optsup.families.quick.cells import safe_levels

_SAMPLE, _MOST_DIRECTIONS = 20_000, 13


class Frame:
    """`white = (points - centre) @ mixing` has uncorrelated columns of about unit spread, outliers apart."""

    def __init__(self, points: Array, error: float = 2.0**-52) -> None:
        """Each column is right to within `error` times its largest value."""
        self.points, self._error = np.asarray(points, float), error
        self._largest = np.abs(self.points).max(axis=0)
        unit = np.where(self._largest > 0, self._largest, 1)
        drawn = np.random.default_rng(0).permutation(len(points))[:_SAMPLE]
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

    def tolerance(self, normal: Floats) -> float:
        """Points whose computed heights differ by more are in that order as typed too."""
        return float(16 * self._error * (len(normal) + 2) * (self._largest @ np.abs(normal)))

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
        depth = np.array([safe_levels(self.points @ normal, self.tolerance(normal)) for normal in normals])
        return Chains.of_ranks(np.vstack([depth, depth.max(axis=1, keepdims=True) - depth]))
