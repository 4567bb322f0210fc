"""Heavy half-spaces in floats: the best level of a height, a direction from the weights, and tilting."""

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.jit import kernel

# Heights between -_REACH and _REACH are told apart in this many steps.
_LEVELS, _REACH = 128, 4.0

# Each point's size, and the least and the most that a set's sizes may add up to.
Limits = tuple[Ints, int, int]


def best_level(
    heights: Array, errors: Floats | None, weights: Ints, limits: Limits | None = None
) -> tuple[int, Mask]:
    """The heaviest set of highest points, perhaps empty, that are the highest whatever their `errors`."""
    order = np.argsort(heights)[::-1]
    ordered = low = high = heights[order]
    if errors is not None:
        errors = errors[order]
        low, high = (
            np.minimum.accumulate(ordered - errors),
            np.maximum.accumulate((ordered + errors)[::-1])[::-1],
        )
    may_end = np.append(low[:-1] > high[1:], True)
    if limits is not None:
        sizes = np.cumsum(limits[0][order])
        may_end &= (limits[1] <= sizes) & (sizes <= limits[2])
    sums = np.cumsum(weights[order]) * may_end
    last = int(sums.argmax())
    return (int(sums[last]), heights >= ordered[last]) if sums[last] > 0 else (0, np.zeros(len(order), bool))


def along_the_pull(points: Floats, pulls: Floats, weights: Ints) -> tuple[Ints, Mask, Floats]:
    """For each row of weights, the heaviest half-space whose normal is the weighted sum of `pulls`.

    Both tables are columns x points, and `points` have about unit spread. Returns the weights,
    the sets and the normals.
    """
    values, inside = np.zeros(len(weights), np.int64), np.empty(weights.shape, bool)
    normals = np.zeros((len(weights), len(points)))
    _along_the_pull(points, pulls, np.ascontiguousarray(weights, np.int64), values, inside, normals)
    return values, inside, normals


@kernel
def _along_the_pull(
    points: Floats, pulls: Floats, weights: Ints, values: Ints, inside: Mask, normals: Floats
) -> None:
    # Written as loops, since a matrix product's rounding may depend on the batch and on the threads.
    dimension, n = points.shape
    heights, levels, sums = np.empty(n), np.empty(n, np.uint8), np.empty(_LEVELS, np.int64)
    for row in range(len(weights)):
        length = 1e-300
        for j in range(dimension):
            a = b = c = d = 0.0
            for point in range(0, n - 3, 4):
                at = np.uint64(point)
                a += weights[row, at] * pulls[j, at]
                b += weights[row, at + np.uint64(1)] * pulls[j, at + np.uint64(1)]
                c += weights[row, at + np.uint64(2)] * pulls[j, at + np.uint64(2)]
                d += weights[row, at + np.uint64(3)] * pulls[j, at + np.uint64(3)]
            for point in range(n - n % 4, n):
                a += weights[row, point] * pulls[j, point]
            normals[row, j] = a + b + c + d
            length += normals[row, j] ** 2
        for point in range(n):
            heights[point] = _LEVELS / 2
        for j in range(dimension):
            slope = normals[row, j] / np.sqrt(length) * (_LEVELS / 2 / _REACH)
            for point in range(n):
                heights[point] += slope * points[j, point]
        for level in range(_LEVELS):
            sums[level] = 0
        for point in range(n):
            levels[point] = np.uint8(min(max(heights[point], 0.0), _LEVELS - 1.0))
            sums[levels[point]] += weights[row, point]
        running, cut = 0, _LEVELS
        for level in range(_LEVELS - 1, -1, -1):
            running += sums[level]
            if running > values[row]:
                values[row], cut = running, level
        for point in range(n):
            inside[row, point] = levels[point] >= cut


def tilt(
    lifted: Floats, weights: Ints, plane: Floats, steps: int, rng: np.random.Generator, deadline: Deadline
) -> Floats:
    """A plane at least as good for the set `lifted @ plane > 0`; the last column of `lifted` is 1.

    Each step turns the plane about an axis, to the best of all angles (Li and Lin 2007). The axis is drawn
    at random, or follows the pull of the weights near the plane.
    """
    tamed = np.clip(lifted, -_REACH, _REACH)
    for step in range(steps if len(weights) else 0):
        if deadline.expired:
            break
        heights, turn = lifted @ plane, rng.normal(size=len(plane))
        if step % 2 == 0:
            width = (
                np.median(np.abs(heights[:: 1 + len(heights) // 100])) * rng.choice([0.05, 0.2, 0.6, 2])
                + 1e-12
            )
            turn = (weights / (1 + np.square(heights / width)) ** 2) @ tamed + 1e-9 * turn
        rates = lifted @ (turn := turn / np.linalg.norm(turn))
        rates[rates == 0] = 1e-200
        crossings = -heights / rates
        order = np.argsort(crossings)
        ends = np.concatenate([[-1e9], np.clip(crossings[order], -1e9, 1e9), [1e9]])
        gains = np.append(0, np.cumsum(np.where(rates > 0, weights, -weights)[order]))
        gap = int(np.where(np.diff(ends) > 1e-7, gains, np.iinfo(np.int64).min).argmax())
        angle = np.arctan(ends[gap : gap + 2]).mean()
        turned = np.cos(angle) * plane + np.sin(angle) * turn
        if weights @ (lifted @ turned > 0) >= weights @ (heights > 0) and turned.any():
            plane = turned / np.linalg.norm(turned)
    return plane


@kernel
def depths(points: Floats, lines: Floats) -> Floats:
    """For 2 x points: the least of a x + b y + c over the rows (a, b, c) of `lines`."""
    least = np.full(points.shape[1], np.inf)
    for first in range(0, len(least), 1024):
        for line in range(len(lines)):
            a, b, c = lines[line, 0], lines[line, 1], lines[line, 2]
            for point in range(np.uint64(first), np.uint64(min(first + 1024, len(least)))):
                least[point] = min(least[point], a * points[0, point] + b * points[1, point] + c)
    return least
