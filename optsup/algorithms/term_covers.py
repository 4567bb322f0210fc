"""Which sets are unions of a few terms, and of which: a set-cover problem."""

import numpy as np

from optsup.algorithms.contexts import Context, maximal_sets
from optsup.core.arrays import Bits, Ints, Mask
from optsup.core.bitsets import pack, sizes, unpack
from optsup.core.once import is_built, once
from optsup.core.terms import Terms, enumerate_terms, most_terms, terms_avoiding
from optsup.core.witnesses import Witnesses

# A table of all terms up to this many bits takes a few milliseconds, and then answers every question.
_SMALL_TABLE = 10**7


class TermCovers:
    """The terms of at most k of the literals in `truth` (points x literals)."""

    def __init__(self, truth: Mask, k: int) -> None:
        self.literal_bits, self.n_points, self.k = pack(truth.T), len(truth), k
        self.most_terms = most_terms(truth.shape[1], k)
        self._witnesses: Witnesses[Terms] = Witnesses()

    @once
    def terms(self) -> Terms:
        return enumerate_terms(unpack(self.literal_bits, self.n_points).T, self.k)

    @once
    def intents(self) -> Bits:
        """For each point, the terms that cover it."""
        return Context(self.terms().bits, self.n_points).extents()

    def join(self, terms: Terms) -> Mask:
        return unpack(np.bitwise_or.reduce(terms.bits, axis=0), self.n_points)

    def witnessed(self, terms: Terms) -> Mask:
        """`join`, remembering the terms so that they need not be found again."""
        self._witnesses.remember(members := self.join(terms), terms)
        return members

    def avoiding(self, points: Mask) -> Terms:
        """Terms that cover none of `points`, among them all the largest, shortest first."""
        if is_built(self, "terms") or self.most_terms * self.n_points <= _SMALL_TABLE:
            return self.terms().take(np.flatnonzero(~(self.terms().bits & pack(points)).any(axis=1)))
        return terms_avoiding(self.literal_bits, self.k, pack(points))

    def cover(self, inside: Mask, outside: Mask, most: int) -> Terms | None:
        """At most `most` terms that cover all of `inside` and none of `outside`."""
        if (known := self._witnesses.of(inside)) is not None and not (inside & outside).any():
            return known
        allowed = self.avoiding(outside)
        allowed = allowed.take(largest(allowed.bits & pack(inside)))
        found = _cover(unpack(allowed.bits, self.n_points)[:, inside], most)
        return None if found is None else allowed.take(found)

    def spelling(self, members: Mask, most: int | None) -> Terms:
        """A member's terms, each widened to the largest that still fits, so that no literal is redundant."""
        allowed = self.avoiding(~members)
        if most is None:
            return allowed
        terms = self.cover(members, ~members, most)
        assert terms is not None
        allowed = allowed.take(np.argsort(-sizes(allowed.bits), kind="stable"))
        return allowed.take([(~allowed.bits & term).any(axis=1).argmin() for term in terms.bits])


def largest(sets: Bits) -> Ints:
    """The sets that are part of no other; of equal ones, the first."""
    found: Ints = maximal_sets(sets, np.argsort(-sizes(sets), kind="stable"))
    return found


def _cover(sets: Mask, most: int) -> list[int] | None:
    """At most `most` rows of `sets` that together hold every column."""
    if not sets.shape[1]:
        return []
    held = sets.sum(axis=1)
    if np.sort(held)[::-1][:most].sum() < sets.shape[1]:
        return None
    options = np.flatnonzero(sets[:, sets.sum(axis=0).argmin()])
    for option in options[np.argsort(-held[options], kind="stable")].tolist():
        if (rest := _cover(sets[:, ~sets[option]], most - 1)) is not None:
            return [option, *rest]
    return None
