"""The conditions from which a family's rules are built, and their coarse form on cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.conjunctions import Conditions
from optsup.core.arrays import Array, Ints, Mask, distinct_rows
from optsup.families.quick.cells import MOST_CELLS, bins_of_ranks, cell_means, quantiles, rank_cells

# On many points, further conditions add more noise than they find.
MOST_PLACES, _FEWER_PLACES, _MANY_POINTS = 6, 4, 2000
# Columns with few values share a variable with at most this many bins.
_SHARED_BINS = 16
# Vector operations for the pairs of one search, and cells times columns.
_PAIR_STEPS, _MOST_ENTRIES = 6e6, 3e6


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Chains in groups. Levels of them, at most `quota[g]` from group g, intersect in a member.

    A rule has `n_places` conditions. In a group that `is_closed`, an interval counts as one, and so does
    level 0, which holds all points; the other groups have neither.
    """

    chains: Chains
    group_of: Ints
    quota: Ints
    is_closed: Mask
    n_places: int

    @classmethod
    def of(cls, chains: Chains, most: int | None = None) -> "Vocabulary":
        """One group, in which a member takes 1 to `most` levels, or any number."""
        useful = MOST_PLACES if chains.n_points < _MANY_POINTS else _FEWER_PLACES
        places = max(1, min(most or useful, useful, len(chains.top) * (2 if most else 1)))
        if not len(chains.top):
            chains = Chains(np.ones((1, chains.n_points), np.uint8), np.ones(1, np.int64))
        return cls(chains, np.zeros_like(chains.top), np.array([places]), np.array([most is None]), places)

    @classmethod
    def stacked(cls, sides: Sequence["Vocabulary"], point_maps: Sequence[Ints]) -> "Vocabulary":
        """For the intersections of a member from each side. Each side fills all its places."""
        depth = np.vstack([side.chains.depth[:, own] for side, own in zip(sides, point_maps, strict=True)])
        offsets = np.cumsum([0, *(len(side.quota) for side in sides)])
        quota = np.concatenate([np.minimum(side.quota, 4) for side in sides])
        return cls(
            Chains(depth, np.concatenate([side.chains.top for side in sides])),
            np.concatenate([side.group_of + offset for side, offset in zip(sides, offsets, strict=False)]),
            quota,
            np.concatenate([side.is_closed for side in sides]),
            int(quota.sum()),
        )

    @cached_property
    def columns(self) -> list[tuple[int, int]]:
        """Each chain with the one of its group that runs the other way, or -1; no chain is listed twice."""
        depth, step = self.chains.depth, 1 + self.chains.n_points // 4096
        mirror_of: dict[int, int] = {}
        waiting: dict[tuple[int, bytes], int] = {}
        for chain, group in enumerate(self.group_of.tolist()):
            profile = depth[chain, ::step].astype(np.int32) - int(depth[chain, 0])
            other = waiting.get(key := (group, (-profile).tobytes()))
            if other is not None and not np.ptp(depth[chain].astype(np.int64) + depth[other]):
                mirror_of[waiting.pop(key)] = chain
            else:
                mirror_of[chain], waiting[group, profile.tobytes()] = -1, chain
        return list(mirror_of.items())

    def members(self, conditions: Ints) -> Mask:
        """The points that meet conditions, each (chain, level, chain, level)."""
        return self.chains.members(self.levels(conditions))

    def levels(self, conditions: Ints) -> Ints:
        levels = np.zeros_like(self.chains.top)
        np.maximum.at(levels, *conditions.reshape(-1, 2).T)
        return levels


class Binned:
    """A vocabulary with few levels, on cells. `spelling` has conditions as (chain, level, chain, level)."""

    def __init__(
        self, words: Vocabulary, mass: Ints, n_terms: int, cell_of_point: Ints | None = None
    ) -> None:
        self._words, columns = words, words.columns
        depths = [words.chains.depth[chain] for chain, _ in columns]
        n_long = sum(words.chains.top[chain] > 8 for chain, _ in columns)
        self._most_bins = 128 if len(columns) == 1 else 32 if n_long <= 2 else 16 if n_long <= 12 else 10
        if cell_of_point is None:
            most = int(np.clip(_MOST_ENTRIES / len(columns), 1024, MOST_CELLS))
            first, cell_of_point = distinct_rows(np.array([self._bins(it, mass)[it] for it in depths]).T)
            if len(first) > most:
                cell_of_point = rank_cells(depths, mass, most)
        self.cell_of_point = cell_of_point
        self._cell_mass = np.bincount(cell_of_point, mass).astype(np.int64)

        codes: list[Array] = []
        holds: list[Mask] = []
        groups: list[int] = []
        is_shared: list[bool] = []
        spellings = []
        for (chain, mirror), depth in zip(columns, depths, strict=True):
            own, table, spelling = self._column(chain, mirror, depth, mass)
            spellings.append(spelling)
            group, width = words.group_of[chain], table.shape[1]
            if groups and groups[-1] == group and max(width, holds[-1].shape[1]) < _SHARED_BINS:
                joint = codes[-1] * width + own
                if len(seen := np.flatnonzero(np.bincount(joint))) <= _SHARED_BINS:
                    codes[-1], is_shared[-1] = np.searchsorted(seen, joint), True
                    holds[-1] = np.vstack([holds[-1][:, seen // width], table[:, seen % width]])
                    continue
            codes.append(own)
            holds.append(table)
            groups.append(group)
            is_shared.append(not words.is_closed[group])
        self.spelling, group_of = np.vstack(spellings), np.array(groups)

        apart = np.arange(len(groups)) - np.arange(len(groups))[:, None]
        pairs = (apart > 0) | np.diag(is_shared)
        pairs &= (group_of != group_of[:, None]) | (words.quota[group_of] > 1)
        each = len(self._cell_mass) + 2 * (len(self.spelling) / len(groups)) ** 2
        affordable = _PAIR_STEPS / np.sqrt(n_terms) / each
        if pairs.sum() > affordable:
            pairs &= np.random.default_rng(0).random(pairs.shape) < affordable / pairs.sum()
        pairs &= words.n_places > 1
        self.conditions = Conditions.of(codes, holds, pairs, group_of, words.quota, words.n_places)
        # A start of one condition on each of several variables must keep within the quotas.
        if n_terms == 1 and words.is_closed.all() and len(words.quota) in (1, len(groups)):
            self.conditions = self.conditions.with_trims(self._cell_mass)

    def _bins(self, depth: Array, mass: Ints) -> Ints:
        return bins_of_ranks(depth, mass, self._most_bins, tails=0.5)

    def _column(self, chain: int, mirror: int, depth: Array, mass: Ints) -> tuple[Ints, Mask, Ints]:
        """Each cell's bin, conditions x bins, and their spelling. A cell stands at its mean rank."""
        words, bins, share = self._words, self._bins(depth, mass), quantiles(depth, mass)
        top, is_closed, count = words.chains.top, words.is_closed[words.group_of[chain]], bins[-1] + 1
        # Bin b holds the depths from cuts[b] up to cuts[b + 1].
        cuts = np.searchsorted(bins, np.arange(count + 1))
        cuts[0] = depth.min()
        middles = (share[np.maximum(cuts[1:-1] - 1, 0)] + share[cuts[1:-1]]) / 2
        own = np.searchsorted(middles, cell_means(self.cell_of_point, share[depth, None], mass)[:, 0])

        # An interval of bins is cut from below by the chain, and from above by its mirror.
        spans = [(low, count, chain) for low in range(count, -1, -1)]
        if mirror >= 0:
            spans += [(0, high, mirror) for high in range(count + 1)]
        if mirror >= 0 and is_closed and words.quota[words.group_of[chain]] > 1:
            spans += [(low, high, -1) for low in range(1, count) for high in range(low + 1, count)]
        low, high, alone = np.array(spans).T
        other = chain if mirror < 0 else mirror
        turn = int(depth[0]) + int(words.chains.depth[other, 0])
        lower, upper = (
            np.where(alone == mirror, 0, cuts[low]),
            np.where(alone == chain, 0, turn + 1 - cuts[high]),
        )
        kept = (lower <= top[chain]) & (upper <= top[other]) & (is_closed | (lower + upper > 0))
        if is_closed:
            # Cuts that exclude nothing would only lengthen the rule.
            lower, upper = lower * (low > 0), upper * (high < count)
        spelling = np.column_stack(np.broadcast_arrays(chain, lower, other, upper))
        table = (low[:, None] <= np.arange(count)) & (np.arange(count) < high[:, None])
        return own, table[kept], spelling[kept]
