"""One sweep over a list of edges, in several semirings.

An integer table holds heaviest paths (max, +), one lane for each starting point. A float table holds numbers
of paths (+, x) as polynomials, where an edge's gain is the power that it multiplies by. Floats are exact
below 2^53; larger counts are rebuilt from remainders by `exact_counts`. With float gains it holds weighted
numbers of paths: a gain is then a factor, or, if the modulus is None, all are logarithms.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from optsup.core.arrays import Array, Floats, Ints
from optsup.core.jit import kernel
from optsup.core.lanes import add_if_reached, load, maximum, splat, store

# Two vectors a row keep the table in the fastest cache, and still amortise the reading of each edge.
ROW_VECTORS = 2
# A term whose logarithm is smaller by this much does not change a sum.
_UNSEEN = 36.0


def _extend(table: Array, tail: int, head: int, gain: int, modulus: float) -> None:
    """Extend all paths that end in `tail` by one edge."""
    raise NotImplementedError("runs only inside a kernel")


@overload(_extend, inline="always")
def _extend_by_type(table: Any, tail: Any, head: Any, gain: Any, modulus: Any) -> Any:
    def heaviest(table: Any, tail: Any, head: Any, gain: Any, modulus: Any) -> Any:
        gains = splat(table, gain)
        for part in range(ROW_VECTORS):
            longer = add_if_reached(load(table, tail, part), gains)
            store(table, head, part, maximum(load(table, head, part), longer))

    def counted(table: Any, tail: Any, head: Any, gain: Any, modulus: Any) -> Any:
        for power in range(np.uint64(max(0, table.shape[1] - gain))):
            raised = power + np.uint64(gain)
            total = table[head, raised] + table[tail, power]
            table[head, raised] = total - modulus if total >= modulus else total

    def weighted(table: Any, tail: Any, head: Any, gain: Any, modulus: Any) -> Any:
        for lane in range(np.uint64(table.shape[1])):
            total = table[head, lane] + gain * table[tail, lane]
            table[head, lane] = total - modulus if total >= modulus else total

    def in_logarithms(table: Any, tail: Any, head: Any, gain: Any, modulus: Any) -> Any:
        for lane in range(np.uint64(table.shape[1])):
            old, new = table[head, lane], gain + table[tail, lane]
            gap = abs(old - new)
            table[head, lane] = max(old, new) + (math.log1p(math.exp(-gap)) if gap < _UNSEEN else 0.0)

    if not isinstance(table.dtype, types.Float):
        return heaviest
    if isinstance(modulus, types.NoneType):
        return in_logarithms
    return weighted if isinstance(gain, types.Float) else counted


@kernel
def sweep(table: Array, tails: Array, heads: Array, gains: Array, edges: Any, modulus: Any) -> None:
    """Visit the edges numbered `range(*edges)`; afterwards row v sums up all paths, in that order, to v."""
    for step in range(edges[0], edges[1], edges[2]):
        edge = np.uint64(step)
        _extend(table, tails[edge], heads[edge], gains[edge], modulus)


def draw_paths(
    tails: Array, heads: Array, factors: Floats, origin: int, ends: Ints, rng: np.random.Generator
) -> Array:
    """For each of `ends`, a path to it from `origin` that keeps the order of the edges.

    A path's chance is in proportion to the product of its factors. Each row lists edges from the last to the
    first, and is filled up with -1.
    """
    n_nodes = max(int(heads.max()), origin) + 1
    totals, last, steps = np.zeros(n_nodes), np.full(n_nodes, -1, np.int32), np.zeros(n_nodes, np.int32)
    so_far, links = np.empty(len(tails)), np.empty((len(tails), 2), np.int32)
    totals[origin] = 1
    _link(tails, heads, factors, totals, last, steps, so_far, links)
    uniforms = rng.random((len(ends), steps[ends].max()))
    paths = np.full(uniforms.shape, -1, np.int32)
    _walk_back(last[ends], so_far, links, uniforms, paths)
    return paths


@kernel
def _link(
    tails: Array,
    heads: Array,
    factors: Floats,
    totals: Floats,
    last: Array,
    steps: Array,
    so_far: Floats,
    links: Array,
) -> None:
    """Keep for each edge its head's total after it, and the last edges into its head and its tail."""
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        if totals[tail] > 0:
            totals[head] += totals[tail] * factors[edge]
            so_far[edge], links[edge, 0], links[edge, 1] = totals[head], last[head], last[tail]
            last[head], steps[head] = edge, max(steps[head], steps[tail] + 1)


@kernel
def _walk_back(last: Array, so_far: Floats, links: Array, uniforms: Floats, paths: Array) -> None:
    for path in range(len(last)):
        edge, step = last[path], 0
        while edge >= 0:
            drawn = uniforms[path, step] * so_far[edge]
            while links[edge, 0] >= 0 and so_far[links[edge, 0]] > drawn:
                edge = links[edge, 0]
            paths[path, step] = edge
            edge, step = links[edge, 1], step + 1


def exact_counts(count_modulo: Callable[[float], Floats], modulus_bits: int, most_bits: int) -> list[int]:
    """Exact integers from a count that can be run in floats (modulus infinity) or modulo a number.

    `most_bits` bounds the answers, in case the floats overflow.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        rough = count_modulo(math.inf)
    if rough.max() < 2**53:
        return [int(value) for value in rough]
    if np.isfinite(rough).all():
        # Sums and products of positive floats: far more than 20 leading bits are right.
        centres, doubt = [int(value) for value in rough], int(rough.max()) >> 20
    else:
        centres, doubt = [0] * len(rough), 1 << most_bits
    remainders, product = np.zeros(len(rough), object), 1
    for modulus in _coprime_moduli(modulus_bits):
        latest = count_modulo(float(modulus)).astype(np.int64).astype(object)
        remainders += product * ((latest - remainders) * pow(product, -1, modulus) % modulus)
        product *= modulus
        if product > 2 * doubt + 1:
            break
    return [
        centre - doubt + (remainder - centre + doubt) % product
        for centre, remainder in zip(centres, remainders, strict=True)
    ]


def _coprime_moduli(bits: int) -> Iterator[int]:
    product = 1
    for candidate in range(2**bits - 1, 1, -2):
        if math.gcd(candidate, product) == 1:
            product *= candidate
            yield candidate
