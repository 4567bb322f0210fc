"""What extents, boxes and orthants share: members are intersections of levels of chains."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from optsup.algorithms import intersections
from optsup.algorithms.chains import Chains, keep_independent
from optsup.algorithms.contexts import Context
from optsup.core.arrays import Array, Bits, Ints, Mask, distinct_rows, mask_of
from optsup.core.bitsets import unpack
from optsup.core.deadline import Deadline
from optsup.core.errors import MEMORY_LIMIT
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families.base import Description
from optsup.families.branching import exhaust, heaviest_by_branching
from optsup.families.closure import ClosureSystem
from optsup.families.rival import Rival

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class ChainSystem(ClosureSystem):
    def __init__(self, point_of_row: Ints, chains: Chains) -> None:
        super().__init__(point_of_row)
        self.chains = chains
        self._starts = chains.starts

    @property
    def n_attributes(self) -> int:
        return int(self._starts[-1])

    @once
    def context(self, deadline: Deadline | None = None) -> Context:
        return Context(self.chains.intents(), self.n_attributes)

    def close(self, points: Mask) -> Mask:
        return self.chains.members(self.chains.tightest(points))

    def extremes(self, points: Mask) -> Mask:
        indices, levels = np.flatnonzero(points), self.chains.tightest(points)
        least = (self.chains.depth[:, indices] == levels[:, None])[levels < self.chains.top]
        return mask_of(indices[least[least.sum(axis=1) == 1].any(axis=0)], self.n_points)

    def describe(self, members: Mask) -> Description:
        return self.describe_levels(self.chains.essential(self.chains.tightest(members)))

    def describe_levels(self, levels: Ints) -> Description:
        return Description(f"levels {levels.tolist()}")

    def model(
        self, weights: Ints, point_of: Ints, deadline: Deadline, needs_empty: bool = False
    ) -> "SetModel":
        from optsup.models.chains import chain_model

        depth, close = self.chains.depth[:, point_of], self.close_items(point_of)
        return chain_model(depth, self.chains.top, weights, close, needs_empty=needs_empty)

    def guess(self, search: Search) -> None:
        self.offer_trivial(search)
        work = min(3000 * self.chains.depth.size, 10**8) if search.needs_set else 100 * self.chains.depth.size
        search.offer(self.chains.members(self.chains.climb(search.weights, work, search.deadline.flag)))

    def _branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        before, held = search.value, np.zeros(self.n_points, bool)
        finished = intersections.branch(
            self.context().intents, self._starts, search.weights, search.ledger, steps, deadline.flag, held
        )
        if search.needs_set and search.value > before:
            search.offer(self.close(held & (search.weights > 0)))
        return bool(finished)

    def search(self, search: Search) -> None:
        exhaust(self._branch, self.guess, search, Rival(self, len(self.chains.top)))

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        rival = Rival(self, len(self.chains.top))
        return heaviest_by_branching(self._branch, self.guess, weights, target, deadline, rival)

    def traces(self, points: Array) -> Mask:
        codes = {(1 << len(points)) - 1}
        for depths, top in zip(self.chains.depth[:, points].tolist(), self.chains.top.tolist(), strict=True):
            levels = {
                sum((depth >= level) << i for i, depth in enumerate(depths)) for level in {*depths, top}
            }
            codes |= {code & level for code in codes for level in levels}
        return mask_of(list(codes), 1 << len(points))

    def shatters(self, points: Array) -> bool:
        return int(self.extremes(mask_of(points, self.n_points)).sum()) == len(points)

    def most_members(self) -> int:
        return 1 << min(self.n_points, int(np.ceil(np.log2(self.chains.top + 1.0).sum() + 1e-9)))

    def vc_ceiling(self) -> int:
        # Each of h shattered points needs a chain of its own, and has the attributes of the h - 1 others.
        held = np.sort((self.chains.depth > 0).sum(axis=0))[::-1]
        return min(len(self.chains.top), int((held >= np.arange(self.n_points)).sum()))

    def widest(self, search: Search) -> None:
        if self.n_points * min(self.n_points, self.n_attributes) < 2e6:
            search.limit(self.context().rank())

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.chains import shattering_model

        return shattering_model(self.chains.depth, self.chains.top)

    def step_seconds(self) -> float:
        if self._has_long_chains and self.has_unique_generators:
            return 2e-7 + 3e-8 * len(self.chains.top) * (1 + self.n_points / 1000)
        return super().step_seconds()

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        if self._has_long_chains:
            keep_independent(self.chains.depth, self._starts, self._extents(), chosen, allowed)
        else:
            super().keep_independent(chosen, allowed, deadline)

    @property
    def _has_long_chains(self) -> bool:
        return bool(self._starts[-1] >= 3 * len(self.chains.top))

    @once
    def _extents(self) -> Bits:
        return self.context().extents()

    def _check_unique_generators(self, deadline: Deadline) -> bool:
        # The anti-exchange law, as it reads for copoints: each becomes a member by gaining its point alone.
        points = np.arange(self.n_points)
        for point, copoints in enumerate(self.context().copoints(points, points, deadline)):
            if not all(self.is_member(copoint | (points == point)) for copoint in copoints):
                return False
        return True

    @once
    def smaller_dual(self) -> tuple[ClosureSystem, Callable[[Ints], Ints]] | None:
        size = int(self._starts[-1])
        if not 0 < size < self.n_points or 4 * size * self.n_points > MEMORY_LIMIT:
            return None
        first, _ = distinct_rows(unpack(self._extents(), self.n_points))
        has = unpack(self.context().intents, size)[:, first]
        # Numbered from the rarest up, more of the attribute sets that sampling meets are canonical.
        has = has[:, np.argsort(has.sum(axis=0), kind="stable")]
        dual = ChainSystem(
            np.arange(len(first)), Chains(has.astype(np.uint8), np.ones(self.n_points, np.int64))
        )
        return dual, dual.context().private_attributes
