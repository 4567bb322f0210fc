"""What a family knows about its own size, for `optsup.capacity` to build on.

A capacity object is made for one job, and keeps that job's tables. Where a method takes an `effort`, it
raises OutOfBudget if it would take more than about so many seconds.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms.census import Census, ListCensus
from optsup.algorithms.concepts import count_concepts
from optsup.algorithms.contexts import Context
from optsup.algorithms.listing import Listing, as_bits, as_integers
from optsup.core.arrays import Array, Bits, Ints, Mask, mask_of
from optsup.core.bitsets import pack, sizes, unpack
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.search import Search
from optsup.families import costs

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

# Shattering is checked subset by subset, so larger sets are out of reach.
MOST_CHECKED = 16


class Capacity:
    """What follows from `separate` alone."""

    def __init__(self, family: Any) -> None:
        self.family = family
        self.n_points: int = family.n_points

    def most_members(self) -> int:
        """An upper bound on the number of members that needs no search."""
        return 1 << self.n_points

    def vc_ceiling(self) -> int:
        """An upper bound on the VC dimension that needs no search."""
        return min(self.n_points, self.most_members().bit_length() - 1)

    def traces(self, points: Array) -> Mask | None:
        """Which subsets of a few `points`, numbered in binary, are cut out; None if there is no quick way."""
        return None

    def shatters(self, points: Array) -> bool:
        """Whether every subset of `points` is cut out by some member."""
        if len(points) <= MOST_CHECKED and (traces := self.traces(points)) is not None:
            return bool(traces.all())
        everything = mask_of(points, self.n_points)
        for code in range(1 << len(points)):
            # Hard subsets, of about half the points, come early in this order.
            inside = mask_of(points[(code * 0x9E3779B1 >> np.arange(len(points))) & 1 == 1], self.n_points)
            if self.family.separate(inside, everything & ~inside) is None:
                return False
        return True

    def shatters_all(self) -> bool:
        """Whether the family is known to hold every set of points."""
        is_possible = self.n_points <= MOST_CHECKED and self.n_points <= self.vc_ceiling()
        return is_possible and self.shatters(np.arange(self.n_points))

    def widest(self, search: Search) -> None:
        """Offer a largest shattered set and limit its size, where a special algorithm can."""

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        """A model whose optimum is a largest shattered set."""
        from optsup.models.lazy import shattering_model

        def shatters(points: Ints) -> bool:
            deadline.check()
            return self.shatters(points)

        return shattering_model(self.n_points, self.vc_ceiling(), shatters)

    def count_members(self, effort: float, deadline: Deadline) -> int:
        raise OutOfBudget

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        """Members that cover 0, 1, ... N rows, where point p stands for `multiplicity[p]` rows."""
        raise OutOfBudget

    def members(self, effort: float, deadline: Deadline) -> Iterator[Mask]:
        """Every member, perhaps more than once. Each new one agrees with an old one up to some point."""
        self._require_calls(effort)
        numbers, calls = np.arange(self.n_points), effort / costs.CLOSURE_SECONDS
        stack = [(self.family.separate(numbers < 0, numbers < 0), 0)]
        while stack:
            member, first = stack.pop()
            yield member
            for point in range(first, self.n_points):
                deadline.check()
                if (calls := calls - 1) < 0:
                    raise OutOfBudget
                wanted, decided = member ^ (numbers == point), numbers <= point
                if (other := self.family.separate(wanted & decided, ~wanted & decided)) is not None:
                    stack.append((other, point + 1))

    def _require_calls(self, effort: float) -> None:
        """Listing by calls to the family takes about one for each member and point, and they grow slower."""
        if self.n_points**2 * costs.CLOSURE_SECONDS > 2 * effort:
            raise OutOfBudget

    def listed(self, effort: float, deadline: Deadline) -> Bits:
        """Every member once, in rising order as a binary number."""
        listing = Listing(self.n_points, effort, deadline)
        return as_bits(self._list(listing), self.n_points)

    def _list(self, listing: Listing) -> set[int]:
        return listing.gather(self.members(listing.effort, listing.deadline))

    def census(self, mass: Ints, effort: float, deadline: Deadline) -> Census:
        """The members, to be counted with weights and drawn at random, with `mass` rows at each point."""
        return ListCensus(self.listed(effort, deadline), mass)


class ClosureCapacity(Capacity):
    """What follows from `close`. The shattered sets of a closure system are its minimal generators."""

    # True where each member is known to have just one minimal generator.
    has_unique_generators = False
    # True where an exact count visits every member, so that its cost follows from an estimate.
    counts_one_by_one = True
    # The size of `context`, or None if there is none of bearable size.
    n_attributes: int | None = None

    def context(self, deadline: Deadline) -> Context:
        """A formal context whose extents are the members, which is far quicker to work on than `close`."""
        raise NotImplementedError

    def shatters(self, points: Array) -> bool:
        return int(self.family.extremes(mask_of(points, self.n_points)).sum()) == len(points)

    def shatters_all(self) -> bool:
        everything = np.arange(self.n_points)
        return (
            self.n_points <= self.vc_ceiling()
            and all(
                is_extreme(self.family, everything, point) for point in everything[:: 1 + self.n_points // 8]
            )
            and self.shatters(everything)
        )

    def smaller_dual(self, deadline: Deadline) -> tuple["ClosureCapacity", Callable[[Ints], Ints]] | None:
        """A system on fewer points with as many members, and how its shattered sets translate to here."""
        return None

    # The tree of minimal generators.

    def step_seconds(self) -> float:
        """Roughly what `keep_independent` costs a row. It sets sample sizes, so it is not measured."""
        if self.n_attributes is None:
            return 2 * self.n_points * costs.CLOSURE_SECONDS
        return costs.generator_seconds(self.n_points, self.n_attributes)

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        """Each row of `chosen` is a minimal generator: clear from its `allowed` what cannot be added to it.

        `allowed` holds no chosen point, and nothing that failed before the last one was chosen. A row of
        `chosen` may be reordered.
        """
        if self.n_attributes is not None:
            return self.context(deadline).keep_independent(chosen, allowed)
        for row, bits in zip(chosen, allowed, strict=True):
            candidates = unpack(bits, self.n_points) & ~self.family.close(mask_of(row, self.n_points))
            for point in np.flatnonzero(candidates):
                deadline.check()
                larger = np.append(row, point)
                candidates[point] = all(is_extreme(self.family, larger, other) for other in row)
            bits[:] = pack(candidates)

    def extensions(self, generator: Ints, deadline: Deadline) -> Bits:
        """The points that can be added to one minimal generator, as one row of bits."""
        chosen, allowed = np.empty((1, 0), np.int64), pack(~mask_of(generator, self.n_points))[None]
        self.keep_independent(chosen, allowed, deadline)
        for point in generator:
            chosen = np.append(chosen, [[point]], axis=1)
            self.keep_independent(chosen, allowed, deadline)
        return allowed

    def root(self, deadline: Deadline) -> tuple[Ints, Bits]:
        """The empty generator, and the points that can be added to it."""
        chosen = np.empty((1, 0), np.int64)
        return chosen, self.extensions(chosen[0], deadline)

    def generator_batches(
        self, deadline: Deadline, worthwhile: Callable[[], int] = lambda: 0, largest: int | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Generators of one size as rows, with how many later points extend each; depth first, each once.

        Branches that cannot reach the size `worthwhile()` are skipped, and so are sizes above `largest`.
        """
        n = self.n_points
        batch = int(np.clip(min(costs.BATCH_SECONDS / self.step_seconds(), 2**24 / n), 1, 4096))

        def children(chosen: Ints, allowed: Bits) -> Iterator[tuple[Ints, Bits]]:
            parents, points = np.nonzero(unpack(allowed, n))
            later = np.cumsum(sizes(allowed))[parents] - np.arange(len(parents))
            for first in range(0, len(parents), batch):
                deadline.check()
                part = first + np.flatnonzero(chosen.shape[1] + later[first : first + batch] >= worthwhile())
                if len(part):
                    larger = np.column_stack([chosen[parents[part]], points[part]])
                    rest = allowed[parents[part]] & pack(np.arange(n) > points[part, None])
                    self.keep_independent(larger, rest, deadline)
                    yield larger, rest

        stack = [iter([self.root(deadline)])]
        while stack:
            if (node := next(stack[-1], None)) is None:
                stack.pop()
            else:
                yield node[0], sizes(node[1])
                if node[0].shape[1] != largest:
                    stack.append(children(*node))

    def are_canonical(self, chosen: Ints, deadline: Deadline) -> Mask:
        """Which minimal generators are, read as binary numbers, the least that generate their member.

        Each member has one such, and their subsets are canonical too; so counting them counts the members.
        """
        if self.n_attributes is not None:
            return self.context(deadline).are_canonical(chosen)
        canonical, numbers, close = np.ones(len(chosen), bool), np.arange(self.n_points), self.family.close
        for i, row in enumerate(chosen):
            deadline.check()
            member = close(generator := mask_of(row, self.n_points))
            rivals = (np.where(numbers < point, member, generator & (numbers > point)) for point in row)
            canonical[i] = not any(close(rival)[point] for rival, point in zip(rivals, row, strict=True))
        return canonical

    def check_unique_generators(self, deadline: Deadline) -> bool:
        return all(self.are_canonical(it, deadline).all() for it, _ in self.generator_batches(deadline))

    # Exact counts.

    def members(self, effort: float, deadline: Deadline) -> Iterator[Mask]:
        """Every member once, by Close-by-One."""
        stack, calls = [(self.family.close(np.zeros(self.n_points, bool)), 0)], effort / costs.CLOSURE_SECONDS
        while stack:
            member, first = stack.pop()
            yield member
            for point in first + np.flatnonzero(~member[first:]):
                deadline.check()
                if (calls := calls - 1) < 0:
                    raise OutOfBudget
                larger = self.family.close(member | mask_of(point, self.n_points))
                if np.array_equal(larger[:point], member[:point]):
                    stack.append((larger, int(point) + 1))

    def _list(self, listing: Listing) -> set[int]:
        if self.n_attributes is None:
            self._require_calls(listing.effort)
            return super()._list(listing)
        # Counting is far quicker than listing, and so refuses sooner.
        if self.count_members(listing.effort / 4, listing.deadline) > listing.most_members:
            raise OutOfBudget
        listing.spend(self.n_points * self.n_attributes * costs.TABLE_SECONDS)
        return listing.intersections(as_integers(self.context(listing.deadline).extents()))

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return int(self._list_by_rows(None, effort, deadline).sum())

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        return list(self._list_by_rows(multiplicity, effort, deadline).tolist())

    def _list_by_rows(self, multiplicity: Ints | None, effort: float, deadline: Deadline) -> Ints:
        steps = int(min(effort / costs.STEP_SECONDS, 2**62))
        # With attributes by the thousand for each point, a closure is cheaper than a pass over them.
        if self.n_attributes is None or self.n_attributes > 1000 * self.n_points:
            rows = np.ones(self.n_points, np.int64) if multiplicity is None else multiplicity
            covered = [rows[member].sum() for member in self.members(effort, deadline)]
            return np.bincount(covered, minlength=rows.sum() + 1)
        if self.n_points * self.n_attributes > 4 * steps:
            raise OutOfBudget
        return count_concepts(self.context(deadline), multiplicity, steps, deadline)

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        """Minimal generators with 0, 1, ... h points."""
        counts, steps = [1], effort / self.step_seconds()
        for chosen, extensions in self.generator_batches(deadline):
            size, found = chosen.shape[1] + 1, int(extensions.sum())
            if (steps := steps - found) < 0:
                raise OutOfBudget
            counts += [0] * (found > 0 and len(counts) == size)
            if found:
                counts[size] += found
        return counts


def is_extreme(system: Any, points: Array, point: Any) -> bool:
    """Whether the closure of the other `points` leaves `point` out."""
    return not system.close(mask_of(points[points != point], system.n_points))[point]
