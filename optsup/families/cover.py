"""A meet-distributive closure system that holds all members of a family.

The members are intersections of some sets. Those sets are put in few chains, and each chain is completed to
an order of all points. The intersections of leading parts of orders always obey the anti-exchange law.
"""

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Array, Ints, Mask, distinct_rows
from optsup.core.bitsets import unpack
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import TooLargeError, require_memory
from optsup.families.base import Family
from optsup.families.capacity import ClosureCapacity
from optsup.families.chained import ChainCapacity, ChainSystem
from optsup.families.view import leaves
from optsup.regions import Rows, Shape

# Past this many sets, comparing all pairs takes seconds, and the chains stay as they came.
_MOST_COMPARED = 2000
_LISTING_SECONDS = 20.0


class _Cover(ChainSystem):
    def __init__(self, family: Family, ranks: Ints) -> None:
        super().__init__(family.point_of_row, Chains.of_ranks(ranks))
        self.name, self.index = f"sets of a meet-distributive cover of {family.name}", family.index

    def describe(self, members: Mask) -> Shape:
        rows = np.sort(self.first_rows[self.extremes(members)]).tolist()
        return Rows(f"the closure of rows {rows}", {"generator": rows})

    @property
    def capacity(self) -> ClosureCapacity:
        return ChainCapacity(self, has_unique_generators=True)


def cover_of(family: Family, deadline: Deadline) -> Family:
    try:
        if _is_meet_distributive(family, deadline):
            return family
        depth = np.vstack([_depths(part.family, deadline)[:, part.point_of] for part in leaves(family)])
    except OutOfBudget:
        raise TooLargeError(
            f"A cover of these {family.name} needs a list of all members, and they are too many or time ran "
            "out. Use fewer rows, or raise time_limit."
        ) from None
    top = depth.max(axis=1, initial=0).astype(np.int64)
    if top.sum() <= _MOST_COMPARED:
        chain = np.repeat(np.arange(len(top)), top)
        level = np.arange(len(chain)) - (top.cumsum() - top)[chain]
        depth = _fewest_chains(_irreducible(depth[chain] > level[:, None]))
    # Ties are broken alike in all chains, and for the points that lie in more sets: that adds few members.
    common = np.argsort(np.argsort(depth.sum(axis=0), kind="stable"))
    ranks = np.argsort(np.argsort(depth.astype(np.int64) * len(common) + common, axis=1), axis=1)
    return _Cover(family, ranks if len(ranks) else common[None])


def _is_meet_distributive(family: Family, deadline: Deadline) -> bool:
    """Only where that is known, or is quick to check."""
    if family.closure_system is not family or not isinstance(capacity := family.capacity, ClosureCapacity):
        return False
    is_quick = isinstance(capacity, ChainCapacity) and family.n_points**2 * capacity.n_attributes < 1e8
    return capacity.has_unique_generators or (is_quick and capacity.check_unique_generators(deadline))


def _depths(family: Family, deadline: Deadline) -> Array:
    """Chains x points: in how many of a chain's sets each point lies. Members are intersections of them."""
    is_closed, capacity = family.closure_system is family, family.capacity
    if is_closed and isinstance(family, ChainSystem):
        return family.chains.depth
    if is_closed and isinstance(capacity, ClosureCapacity) and capacity.n_attributes is not None:
        _require_room(capacity.n_attributes, family)
        return unpack(capacity.context(deadline).extents(), family.n_points).view(np.uint8)
    members = capacity.listed(_LISTING_SECONDS, deadline)
    _require_room(len(members), family)
    return unpack(members, family.n_points).view(np.uint8)


def _require_room(n_sets: int, family: Family) -> None:
    require_memory(32 * n_sets * family.n_points, f"A cover of these {family.name}", "Use fewer rows.")


def _is_within(sets: Mask) -> Mask:
    """Sets x sets: whether the first is a proper part of the second. All are distinct."""
    return np.asarray(
        (sets.astype(np.float32) @ (~sets).T.astype(np.float32) == 0) & ~np.eye(len(sets), dtype=bool)
    )


def _irreducible(sets: Mask) -> Mask:
    """Those that are no intersection of others."""
    sets = sets[distinct_rows(sets)[0]] if len(sets) else sets
    left_out = _is_within(sets).astype(np.float32) @ (~sets).astype(np.float32) > 0
    return sets[(~sets & ~left_out).any(axis=1)]


def _fewest_chains(sets: Mask) -> Ints:
    """Dilworth's partition: match each set with the next larger one of its chain. Returns depths."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    larger = (
        maximum_bipartite_matching(csr_array(_is_within(sets)), "column") if len(sets) else np.empty(0, int)
    )
    depth = sets.astype(np.int64)
    for one in np.argsort(sets.sum(axis=1)):
        if larger[one] >= 0:
            depth[larger[one]] += depth[one]
    return depth[larger < 0]
