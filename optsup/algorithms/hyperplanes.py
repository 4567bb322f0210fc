"""Convex sets as a context: they are the intersections of the closed half-spaces that the points span."""

import math
from dataclasses import dataclass

import numpy as np

from optsup.algorithms.contexts import Context
from optsup.core.arrays import Array, Bits, Ints
from optsup.core.bitsets import bit, pack, popcount, word_count
from optsup.core.deadline import Deadline
from optsup.core.geometry import affine_basis, sides
from optsup.core.jit import kernel


def subsets(n: int, size: int) -> Ints:
    """All rising tuples of `size` numbers below n, in the order of the combinatorial number system."""
    found = np.empty((1, 0), np.int64)
    for length in range(size):
        counts = np.array([math.comb(last, length) for last in range(n)], np.int64)
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        found = np.column_stack([found[within], np.repeat(np.arange(n), counts)])
    return found


def table_bytes(n_points: int, dimension: int) -> float:
    return math.comb(n_points, dimension) * (48 * word_count(n_points) + 16 * dimension)


@dataclass(frozen=True, eq=False)
class Hyperplanes:
    """`bits[i]` holds the points on either side of, or on, the hyperplane through subset number i."""

    bits: Bits  # Subsets x 2 x words.
    basis: Ints
    binomials: Ints

    @classmethod
    def of(cls, points: Array, deadline: Deadline) -> "Hyperplanes":
        """`points` are exact, and span their space."""
        n, dimension = points.shape
        spanning = subsets(n, dimension)
        bits, step = np.empty((len(spanning), 2, word_count(n)), np.uint64), max(1, 2**19 // n)
        for first in range(0, len(spanning), step):
            deadline.check()
            signs = sides(points, spanning[first : first + step])
            bits[first : first + step] = pack(np.stack([signs >= 0, signs <= 0], axis=1))
        binomials = np.array([[math.comb(i, k + 1) for i in range(n)] for k in range(dimension)], np.int64)
        return cls(bits, np.array(affine_basis(points)), binomials)

    def context(self) -> Context:
        extents = self.bits.reshape(-1, self.bits.shape[2])
        return Context(Context(extents, self.binomials.shape[1]).extents(), len(extents))

    def fans(self, points: Ints) -> Bits:
        """The hull of `points[0]` with every d of `points`, as (first d - 1) x (last, word).

        Affinely dependent corners get the empty set. A hull is still the union of these over its corners,
        because a tuple filled up with `points[0]` stands for a smaller simplex.
        """
        fans = np.zeros((len(points) ** len(self.binomials), self.bits.shape[2]), np.uint64)
        _fill_fans(self.bits, self.binomials, self.basis, points, fans)
        return fans.reshape(-1, len(points) * fans.shape[1])


@kernel
def _insert(rising: Ints, count: int, value: int) -> bool:
    """Add `value` after `count` others. False if it was there already."""
    while count and rising[count - 1] > value:
        rising[count] = rising[count - 1]
        count -= 1
    rising[count] = value
    return count == 0 or rising[count - 1] != value


@kernel
def _fill_fans(bits: Bits, binomials: Ints, basis: Ints, points: Ints, fans: Bits) -> None:
    dimension, n = len(binomials), len(points)
    digits, rising, corners = np.zeros((3, dimension + 1), np.int64)
    for code in range(len(fans)):
        size, least, is_distinct = 0, 0, True
        for i in range(dimension):
            if digits[i]:
                is_distinct &= _insert(rising, size, digits[i])
                size += 1
        for i in range(size):
            least = least * n + rising[i]
        for word in range(fans.shape[1] if least < code else 0):
            fans[code, word] = fans[least, word]
        # A smaller simplex is a face of any full one that some points of the basis complete.
        for extra in range(
            (2 << dimension if size < dimension else 1) if least == code and is_distinct else 0
        ):
            if popcount(np.uint64(extra)) != dimension - size:
                continue
            corners[0], count, is_full = points[0], size + 1, True
            for i in range(size):
                _insert(corners, i + 1, points[rising[i]])
            for i in range(dimension + 1):
                if extra >> i & 1:
                    is_full &= _insert(corners, count, basis[i])
                    count += 1
            if is_full and _face(bits, binomials, basis, corners, extra, fans, code):
                break
        for i in range(dimension):
            digits[i] = 0 if digits[i] == n - 1 else digits[i] + 1
            if digits[i]:
                break


@kernel
def _face(bits: Bits, binomials: Ints, basis: Ints, corners: Ints, extra: int, hulls: Bits, row: int) -> bool:
    """Store the simplex's face without the basis points marked in `extra`. False if the simplex is flat."""
    for left_out, corner in enumerate(corners):
        facet, is_extra = 0, False
        for i in range(len(binomials)):
            facet += binomials[i, corners[i + (i >= left_out)]]
        for i in range(len(basis) if extra else 0):
            is_extra |= extra >> i & 1 == 1 and basis[i] == corner
        side = np.int64(bits[facet, 1, corner >> 6] & bit(corner) != 0)
        if bits[facet, 1 - side, corner >> 6] & bit(corner):
            return False
        for word in range(hulls.shape[1]):
            kept = bits[facet, side, word] & bits[facet, side ^ is_extra, word]
            hulls[row, word] = hulls[row, word] & kept if left_out else kept
    return True
