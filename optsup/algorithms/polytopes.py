"""The heaviest convex set above the plane, by branch and bound on which positive points are in.

A free point's shadow is what the hull would gain with it. The bound lets each free point pay, as far as its
own weight goes, for negative points in its shadow that no other has paid for.
"""

import numpy as np

from optsup.algorithms.hyperplanes import Hyperplanes
from optsup.core.arrays import Array, Bits, Ints
from optsup.core.bitsets import bit, lowest_bit, pack, popcount, word_count
from optsup.core.deadline import Deadline
from optsup.core.jit import kernel
from optsup.core.search import FLOOR, TARGET, UNSPENT, VALUE


def fan_bytes(n_positive: int, n_points: int, dimension: int) -> float:
    return n_positive**dimension * 8 * word_count(n_points)


def branch(
    spaces: Hyperplanes,
    positive: Ints,
    weights: Ints,
    ledger: Ints,
    quota: int,
    deadline: Deadline,
    best: Bits,
) -> bool:
    """Raise the ledger's value, with its set in `best`. True if the search was completed.

    Each of `positive` in turn is the first point taken; outermost first prunes best.
    """
    dimension, left = len(spaces.basis) - 1, np.array([quota])
    ledger[VALUE] = max(ledger[VALUE], 0)
    negative, excluded = pack(weights < 0), np.zeros(len(weights), bool)
    for i, anchor in enumerate(positive):
        if weights[positive[i:]].sum() <= max(ledger[VALUE], ledger[FLOOR]):
            break
        points = np.ascontiguousarray(positive[i:])
        fans = spaces.fans(points)
        left -= 4 * fans.size + 5000
        if not _branch(
            fans, points, dimension, weights, negative, pack(excluded), ledger, left, deadline.flag, best
        ):
            return False
        excluded[anchor] = True
    ledger[UNSPENT] = left[0]
    return True


@kernel
def _branch(
    fans: Bits,
    points: Ints,
    dimension: int,
    weights: Ints,
    negative: Bits,
    excluded: Bits,
    ledger: Ints,
    quota: Ints,
    flag: Array,
    best: Bits,
) -> bool:
    n, words = len(points), len(negative)
    shadows, free = np.empty((n + 1, n * words), np.uint64), np.empty((n + 1, n), np.int64)
    hull, out = np.zeros((n + 1, words), np.uint64), np.empty((n + 1, words), np.uint64)
    corners, value, n_free = np.zeros((3, n + 1), np.int64)
    unpaid, owed = np.empty(words, np.uint64), -weights
    order, keys, spare = np.empty((3, n), np.int64)
    for i in range(n * words):
        shadows[0, i] = fans[0, i]
    for word in range(words):
        out[0, word] = excluded[word]
    for i in range(1, n):
        free[0, i - 1] = i
    hull[0, points[0] >> 6], value[0], n_free[0] = bit(points[0]), weights[points[0]], n - 1
    level = 0
    while level >= 0:
        if value[level] > ledger[VALUE]:
            ledger[VALUE] = value[level]
            for word in range(words):
                best[word] = hull[level, word]
        quota[0] -= 20 + 10 * n_free[level]
        if quota[0] < 0 or flag[0] or ledger[VALUE] >= ledger[TARGET]:
            return False
        slack, count = value[level] - max(ledger[VALUE], ledger[FLOOR]), 0
        for word in range(words):
            unpaid[word] = negative[word] & ~hull[level, word]
        # Small shadows choose first, as they have the least choice.
        for i in range(n_free[level]):
            other, size, clash = free[level, i], 0, np.uint64(0)
            for word in range(words):
                size += popcount(shadows[level, other * words + word] & unpaid[word])
                clash |= shadows[level, other * words + word] & out[level, word]
            if clash or hull[level, points[other] >> 6] & bit(points[other]):
                continue
            place = count
            while place and keys[place - 1] > size:
                order[place], keys[place] = order[place - 1], keys[place - 1]
                place -= 1
            order[place], keys[place] = other, size
            count += 1
        partly = 0
        for i in range(count):
            other = order[i]
            purse = weights[points[other]]
            for word in range(words):
                rest = shadows[level, other * words + word] & unpaid[word]
                while rest and purse:
                    point = 64 * word + lowest_bit(rest)
                    rest ^= bit(point)
                    if owed[point] <= purse:
                        purse -= owed[point]
                        unpaid[word] ^= bit(point)
                    else:
                        owed[point] -= purse
                        purse, spare[partly] = 0, point
                        partly += 1
            slack += purse
        # Taking a point also costs what nobody paid for in its shadow.
        kept = widest = 0
        largest = -1
        for i in range(count if slack > 0 else 0):
            other, cost = order[i], 0
            for word in range(words):
                rest = shadows[level, other * words + word] & unpaid[word]
                while rest and cost < slack:
                    cost += owed[64 * word + lowest_bit(rest)]
                    rest &= rest - np.uint64(1)
            if cost >= slack:
                out[level, points[other] >> 6] |= bit(points[other])
                continue
            free[level, kept] = other
            if cost >= largest:
                widest, largest = kept, cost
            kept += 1
        for i in range(partly):
            owed[spare[i]] = -weights[spare[i]]
        if kept == 0:
            level -= 1
            continue

        corner, child = free[level, widest], level + 1
        n_free[level] = n_free[child] = kept - 1
        for i in range(kept - 1):
            free[level, i] = free[child, i] = free[level, i + (i >= widest)]
        value[child] = value[level]
        for word in range(words):
            gained = shadows[level, corner * words + word] & ~hull[level, word]
            hull[child, word], out[child, word] = hull[level, word] | gained, out[level, word]
            while gained:
                value[child] += weights[64 * word + lowest_bit(gained)]
                gained &= gained - np.uint64(1)
        out[level, points[corner] >> 6] |= bit(points[corner])
        corners[child] = corner
        for i in range(n * words):
            shadows[child, i] = shadows[level, i]
        for code in range(child ** (dimension - 2)):
            row, digits = corner, code
            for _ in range(dimension - 2):
                row, digits = row * n + corners[digits % child], digits // child
            for i in range(n * words):
                shadows[child, i] |= fans[row, i]
        quota[0] -= child ** (dimension - 2) * n * words // 8
        level = child
    return True
