"""All members of a small family, as Python integers: point p is bit p."""

from collections.abc import Collection, Iterable

import numpy as np

from optsup.core.arrays import Bits, Mask
from optsup.core.bitsets import word_count
from optsup.core.deadline import Deadline, OutOfBudget

_MOST_MEMBERS, _MOST_CELLS = 10**6, 5 * 10**8


class Listing:
    """Combines sets of `n_points` points, and raises OutOfBudget after about `effort` seconds' worth."""

    def __init__(self, n_points: int, effort: float, deadline: Deadline) -> None:
        self.n_points, self.everything = n_points, (1 << n_points) - 1
        self.most_members = min(_MOST_MEMBERS, _MOST_CELLS // n_points)
        self.effort, self.deadline = effort, deadline

    def spend(self, seconds: float) -> None:
        self.deadline.check()
        self.effort -= seconds
        if self.effort < 0:
            raise OutOfBudget

    def _add(self, found: set[int], sets: Iterable[int], other: int) -> set[int]:
        """Add the intersection of each of `sets` with `other`, and return these."""
        cut = [one & other for one in sets]
        self.spend(len(cut) * (1.5e-7 + 2e-10 * self.n_points))
        found |= (new := set(cut))
        if len(found) > self.most_members:
            raise OutOfBudget
        return new

    def gather(self, sets: Iterable[Mask]) -> set[int]:
        found = set()
        for one in sets:
            self.spend(2e-6)
            found.add(int.from_bytes(np.packbits(one, bitorder="little").tobytes(), "little"))
            if len(found) > self.most_members:
                raise OutOfBudget
        return found

    def intersections(self, sets: Iterable[int]) -> set[int]:
        """Of any number of `sets`."""
        found, latest, before = {self.everything}, {self.everything}, self.everything
        for one in sets:
            # Within a run of nested sets, only the last one's cuts need be cut again.
            latest, before = self._add(found, found if one & ~before else latest, one), one
        return found

    def _pairwise(self, first: Collection[int], second: Collection[int]) -> set[int]:
        """The intersections of one of `first` with one of `second`."""
        found: set[int] = set()
        fewer, more = sorted((first, second), key=len)
        if len(first) * len(second) * 1.5e-7 > self.effort:
            raise OutOfBudget
        for one in fewer:
            self._add(found, more, one)
        return found

    def complements(self, sets: Iterable[int]) -> set[int]:
        return {self.everything ^ one for one in sets}

    def unions(self, sets: Iterable[int], most: int) -> set[int]:
        """Of at most `most` of `sets`."""
        outsides, found, latest = self.complements(sets), {self.everything}, {self.everything}
        for _ in range(most):
            if not (latest := self._pairwise(latest, outsides) - found):
                break
            found |= latest
        return self.complements(found)


def as_integers(sets: Bits) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in sets]


def as_bits(sets: Iterable[int], n_points: int) -> Bits:
    """In rising order."""
    words = word_count(n_points)
    joined = b"".join(one.to_bytes(8 * words, "little") for one in sorted(sets))
    return np.frombuffer(joined, np.uint64).reshape(-1, words)
