"""How many convex sets a planar point set has, and the most corners of any: the polygon sweep again."""

from collections.abc import Iterator

import numpy as np

from optsup.algorithms.census import TiltedCensus
from optsup.algorithms.paths import ROW_VECTORS, draw_paths, exact_counts, sweep
from optsup.algorithms.polygons import Edges, trace_polygon
from optsup.core.arrays import Array, Bits, Floats, Ints, Mask
from optsup.core.bitsets import bit, lowest_bit
from optsup.core.deadline import Deadline
from optsup.core.jit import kernel
from optsup.core.lanes import aligned_empty

Chain = tuple[Array, Array, Array]  # Tails, heads and gains, in the order of the sweep.
_BLOCK = 64
_FIRST_POINTS = 16


def _strict_chains(edges: Edges, lower_gains: Array | int, upper_gains: Array | int) -> list[Chain]:
    """Orders in which every turn is strict, so that each convex set is met once."""
    return [
        (
            np.ascontiguousarray(edges.tails[order]),
            np.ascontiguousarray(edges.heads[order]),
            np.broadcast_to(gains, edges.tails.shape)[order].astype(
                np.int16 if np.isscalar(gains) else np.int64
            ),
        )
        for order, gains in ((edges.strict_order(), lower_gains), (np.s_[::-1], upper_gains))
    ]


def _sweeps(
    chains: list[Chain],
    tables: Array,
    empty: float,
    origin: float,
    step: int,
    modulus: float | None,
    deadline: Deadline,
) -> Iterator[int]:
    """Fill both tables for each block of `step` first corners, and yield the block's first."""
    n = tables.shape[1]
    for start in range(0, n, step):
        deadline.check()
        lanes = np.arange(min(step, n - start))
        tables[:] = empty
        tables[:, start + lanes, lanes] = origin
        for table, chain in zip(tables, chains, strict=True):
            sweep(table, *chain, (0, len(chain[0]), 1), modulus)
        yield start
        if (start + step) % 8 == 0:
            kept = [np.flatnonzero(tails >= start + step) for tails, _, _ in chains]
            chains = [(t[keep], h[keep], g[keep]) for (t, h, g), keep in zip(chains, kept, strict=True)]


def most_corners(edges: Edges, deadline: Deadline) -> Ints:
    """A largest subset in convex position."""
    n = edges.n_points
    lower, upper = chains = _strict_chains(edges, 1, 1)
    tables = aligned_empty(2 * n, ROW_VECTORS, np.int16).reshape(2, n, -1)
    blocks = _sweeps(chains, tables, np.iinfo(np.int16).min, 0, tables.shape[2], 0.0, deadline)
    most = np.concatenate([tables[:, start:].sum(axis=0).max(axis=0) for start in blocks])
    return trace_polygon(lower, upper, int(most.argmax()), n)


def _by_ends(chains: list[Chain], n: int, modulus: float | None, deadline: Deadline) -> Floats:
    """First point x last point: the sum over the convex sets of the product of their edges' factors.

    Without a modulus, the factors and the sums are logarithms.
    """
    empty, origin, times = (-np.inf, 0, np.add) if modulus is None else (0, 1, np.multiply)
    tables, sums = aligned_empty(2 * n, _BLOCK // 8, float).reshape(2, n, _BLOCK), np.empty((n, n))
    for start in _sweeps(chains, tables, empty, origin, _BLOCK, modulus, deadline):
        sums[start : start + _BLOCK] = times(*tables).T[: n - start]
    return sums


def count_polygons(edges: Edges, deadline: Deadline) -> int:
    """The number of convex sets, the empty one included."""
    chains = [(tails, heads, np.ones(len(tails))) for tails, heads, _ in _strict_chains(edges, 0, 0)]

    def count_modulo(modulus: float) -> Floats:
        sums = np.fmod(_by_ends(chains, edges.n_points, modulus, deadline), modulus)
        return np.fmod([1 + sums.sum()], modulus)

    return exact_counts(count_modulo, 26, edges.n_points)[0]


class PolygonCensus(TiltedCensus):
    """The convex sets in the plane, but for the empty one."""

    def __init__(self, edges: Edges, mass: Ints) -> None:
        super().__init__(mass, self.modelled_seconds(edges.n_points))
        self._edges, self._ranks, self._strict = edges, slope_ranks(edges), edges.strict_order()
        self._chains = _strict_chains(edges, *edges.gains(np.ones(edges.n_points, np.int64)))

    @staticmethod
    def modelled_seconds(n_points: int) -> float:
        return 1e-4 + 2e-8 * n_points**2 + 1.2e-10 * n_points**3

    def _gains(self, weights: Ints, rate: float) -> list[Chain]:
        # `Edges.gains` takes positive weights, and is linear in them.
        shift = 1 - int(weights.min())
        lower, upper = self._edges.gains(weights.astype(np.int64) + shift)
        pairs = zip(self._chains, (lower[self._strict], upper[::-1]), strict=True)
        return [(tails, heads, rate * (gains - shift * unit)) for (tails, heads, unit), gains in pairs]

    def _log_total(self, weights: Ints, rate: float, in_logarithms: bool, deadline: Deadline) -> float:
        chains, n = self._gains(weights, rate), len(weights)
        if in_logarithms:
            return float(
                np.logaddexp.reduce(_by_ends(chains, n, None, deadline) + rate * weights[:, None], None)
            )
        return float(
            np.log(_by_ends(_factors(chains), n, np.inf, deadline).sum(axis=1) @ np.exp(rate * weights))
        )

    def sweep(self, weights: Ints, rates: Floats, in_logarithms: bool, deadline: Deadline) -> Floats:
        return np.array(
            [self._log_total(*row, in_logarithms, deadline) for row in zip(weights, rates, strict=True)]
        )

    def draw(self, rate: float, count: int, rng: np.random.Generator, deadline: Deadline) -> Mask:
        chains, n = _factors(self._gains(self.mass, rate)), len(self.mass)
        sums = _by_ends(chains, n, np.inf, deadline) * np.exp(rate * self.mass)[:, None]
        # Each first point costs a pass over the edges, so draws share them. Each still has the right law.
        firsts = rng.choice(n, min(count, _FIRST_POINTS), p=sums.sum(axis=1) / sums.sum())
        members = np.empty((count, n), bool)
        for first, held in zip(firsts, np.array_split(members, len(firsts)), strict=True):
            lasts = rng.choice(n, len(held), p=sums[first] / sums[first].sum())
            held[:] = (first <= np.arange(n)) & (np.arange(n) <= lasts[:, None])
            for side, (tails, heads, factors) in zip((1, -1), chains, strict=True):
                paths = draw_paths(tails, heads, factors, int(first), lasts, rng)
                _keep_inner_side(self._ranks, tails, heads, paths, side, held)
        return members


def _factors(chains: list[Chain]) -> list[Chain]:
    return [(tails, heads, np.exp(gains)) for tails, heads, gains in chains]


@kernel
def _keep_inner_side(ranks: Array, tails: Array, heads: Array, paths: Array, side: int, held: Mask) -> None:
    """Clear the points under each lower chain (`side` 1), or over each upper one (-1)."""
    for path in range(len(paths)):
        for edge in paths[path]:
            if edge >= 0:
                tail, head = np.int64(tails[edge]), np.int64(heads[edge])
                for point in range(tail + 1, head):
                    held[path, point] &= side * (ranks[tail, point] - ranks[tail, head]) >= 0


def count_by_corners(edges: Edges, most: int, deadline: Deadline) -> list[int]:
    """Convex sets with 0, 1, ... `most` corners."""
    # Two chains have as many edges as the polygon has corners, but for a single point, which has none.
    counts = _histogram(_strict_chains(edges, 1, 1), 1, np.zeros(edges.n_points, int), most, deadline)
    return [1, edges.n_points, *counts[2:]]


def count_by_rows(edges: Edges, multiplicity: Ints, deadline: Deadline) -> list[int]:
    """Convex sets that cover 0, 1, ... N rows."""
    lower, upper = edges.gains(multiplicity)
    counts = _histogram(
        _strict_chains(edges, -lower, upper), -1, multiplicity, int(multiplicity.sum()), deadline
    )
    return [counts[0] + 1, *counts[1:]]


def _histogram(chains: list[Chain], sign: int, own: Ints, largest: int, deadline: Deadline) -> list[int]:
    """Count pairs of chains by the upper's power, plus `sign` times the lower's, plus `own[first corner]`."""
    tables = np.empty((2, len(own), largest + 1))

    def count_modulo(modulus: float) -> Floats:
        counts = np.zeros(largest + 1)
        for start in _sweeps(chains, tables, 0, 1, 1, modulus, deadline):
            _pair_up(tables[0, start:], tables[1, start:], sign, own[start], modulus, counts)
        return counts

    # Room for a sum of `largest` products of two remainders.
    return exact_counts(count_modulo, (52 - largest.bit_length()) // 2, len(own))


@kernel
def _pair_up(lower: Floats, upper: Floats, sign: int, own: int, modulus: float, counts: Floats) -> None:
    for last in range(len(lower)):
        stop = len(counts)
        while stop and not upper[last, stop - 1]:
            stop -= 1
        for power in range(len(counts)):
            ways, shift = lower[last, power], own + sign * power
            first = max(0, -shift)
            source, sink = upper[last, first:stop], counts[first + shift :]
            for i in range(min(len(source), len(sink)) if ways else 0):
                sink[i] += ways * source[i]
        for size in range(len(counts) if modulus < np.inf else 0):
            counts[size] = np.int64(counts[size]) % np.int64(modulus)


def slope_ranks(edges: Edges) -> Array:
    """Points x points: the rank of the slope between them. All orientation tests follow from it."""
    ranks = np.zeros((edges.n_points, edges.n_points), np.int32)
    ranks[edges.tails, edges.heads] = ranks[edges.heads, edges.tails] = np.cumsum(~edges.same_slope) - 1
    return ranks


def direction_ranks(edges: Edges) -> Array:
    """Points x points: the rank of the direction from one to the other, anticlockwise from straight down.

    The diagonal is 0, and the ranks start at 1.
    """
    ranks = slope_ranks(edges)
    return np.triu(ranks + 1, 1) + np.tril(ranks + ranks.max() + 2, -1)


@kernel
def _turn(ranks: Array, a: int, b: int, point: int) -> int:
    """Positive if `point` is left of the line from a to b, and zero on it."""
    steeper = ranks[a, point] - ranks[a, b]
    return steeper if (b > a) == (point > a) else -steeper


@kernel
def keep_convex_position(ranks: Array, chosen: Ints, allowed: Bits) -> None:
    """Clear from `allowed` each point that, added to `chosen`, would not leave all in convex position.

    `allowed` was right before the last of `chosen` came. Rows of `chosen` are kept anticlockwise.
    """
    size = chosen.shape[1]
    for row in range(len(chosen) if size > 1 else 0):
        new, slot = chosen[row, size - 1], size - 1
        while slot > 1 and _turn(ranks, chosen[row, slot - 1], chosen[row, slot % (size - 1)], new) > 0:
            slot -= 1
        before, after = chosen[row, slot - 1], chosen[row, slot % (size - 1)]
        for i in range(size - 1, slot, -1):
            chosen[row, i] = chosen[row, i - 1]
        chosen[row, slot] = new
        for word in range(allowed.shape[1]):
            rest = allowed[row, word]
            while rest:
                point = 64 * word + lowest_bit(rest)
                rest ^= bit(point)
                first, second = _turn(ranks, before, new, point), _turn(ranks, new, after, point)
                # Beyond the edge that was split a point must see one new edge; elsewhere, none.
                beyond = size == 2 or _turn(ranks, before, after, point) < 0
                if first == 0 or second == 0 or (first < 0) + (second < 0) != beyond:
                    allowed[row, word] ^= bit(point)
