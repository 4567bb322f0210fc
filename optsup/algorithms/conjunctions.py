"""Local search for a heavy conjunction of conditions on binned variables, for many weightings side by side.

It starts from the best pair of conditions, so an effect that shows in no single variable is still found.
Then each place of the conjunction in turn takes the best condition, given the others. The number of steps
is fixed, so a weighting's result does not depend on those beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from optsup.core.arrays import Array, Ints, Mask
from optsup.core.jit import kernel
from optsup.core.lanes import add, aligned_empty, both, load, maximum, splat, store, where_greater

# Moves after all places are filled, and Python's part in one move, in vector operations.
_REVISITS, _MOVE_STEPS = 3, 20_000
_MOST_TRIMS, _TRIM_STEPS = 4, 2 * 10**6


@dataclass(frozen=True, eq=False)
class Conditions:
    """Variables whose bins, and whose conditions, are numbered through all of them."""

    bins: Array  # Points x variables.
    first_bin: Ints
    first_condition: Ints
    variable_of: Ints
    holds: Mask  # Conditions x the bins of their own variable.
    # A condition's weight is that of the one before, unless it is fresh, plus that of its added bins.
    is_fresh: Mask
    first_added: Ints
    added: Array
    pairs: Mask  # Variables x variables: the pairs that are tried at the start.
    group_of: Ints
    quota: Ints  # The most conditions from each group of variables.
    n_places: int
    trims: tuple[Ints, ...] = ()

    @classmethod
    def of(
        cls,
        codes: Sequence[Array],
        holds: Sequence[Mask],
        pairs: Mask,
        group_of: Ints,
        quota: Ints,
        n_places: int,
    ) -> "Conditions":
        """For each variable, `codes` has each point's bin and `holds` is conditions x bins."""
        counts, widths = np.array([table.shape for table in holds]).T
        first_bin, variable_of = np.append(0, np.cumsum(widths)), np.repeat(np.arange(len(holds)), counts)
        padded = np.vstack([np.pad(table, ((0, 0), (0, widths.max() - table.shape[1]))) for table in holds])
        before, first_condition = np.roll(padded, 1, axis=0), np.append(0, np.cumsum(counts))
        is_fresh = np.asarray((before & ~padded).any(axis=1))
        is_fresh[first_condition[:-1]] = True
        condition, own_bin = np.nonzero(padded & (is_fresh[:, None] | ~before))
        return cls(
            np.ascontiguousarray(np.array(codes).T + first_bin[:-1], np.uint32),
            first_bin,
            first_condition,
            variable_of,
            padded,
            is_fresh,
            np.searchsorted(condition, np.arange(len(padded) + 1)),
            (first_bin[variable_of[condition]] + own_bin).astype(np.uint32),
            pairs,
            group_of,
            quota,
            n_places,
        )

    def with_trims(self, mass: Ints) -> "Conditions":
        """With as many more starts as are nearly free, each of mild conditions on different variables.

        From two sharp cuts, single moves seldom reach a set that trims many variables a little.
        """
        rng, n_variables = np.random.default_rng(0), len(self.pairs)
        held = np.bincount(
            self.bins.ravel(), np.repeat(mass, n_variables), self.first_bin[-1] + self.holds.shape[1]
        )
        bins = self.first_bin[self.variable_of, None] + np.arange(self.holds.shape[1])
        shares = (held[bins] * self.holds).sum(axis=1) / mass.sum()
        count = min(_MOST_TRIMS, _TRIM_STEPS // self._ascent_steps) if n_variables > 2 else 0
        trims = np.full((count, self.n_places), -1)
        for trim in trims:
            misfit = np.abs(shares - rng.uniform(0.78, 0.93)) + 0.05 * rng.random(len(shares))
            for place, variable in enumerate(rng.permutation(n_variables)[: self.n_places]):
                trim[place] = np.where(self.variable_of == variable, misfit, np.inf).argmin()
        return replace(self, trims=tuple(trims))

    @property
    def _n_moves(self) -> int:
        return self.n_places + (_REVISITS if self.n_places > 2 else 0)

    @property
    def _ascent_steps(self) -> int:
        return self._n_moves * (2 * self.bins.size + 3 * len(self.holds) + _MOVE_STEPS)

    @property
    def steps(self) -> int:
        """Vector operations in one `climb`."""
        counts = np.diff(self.first_condition)
        paired = self.pairs.sum() * len(self.bins) + 2 * counts @ self.pairs @ counts
        return int(paired + (1 + len(self.trims)) * self._ascent_steps)

    def climb(self, weights: Array) -> tuple[Ints, Array]:
        """For points x lanes of weights: places x lanes of conditions, and -1 at the points inside."""
        n_bins, dtype, n_lanes = int(self.first_bin[-1]), weights.dtype, weights.shape[1]
        sums, allowed, found, inside = (
            aligned_empty(rows, 1, dtype) for rows in (n_bins, n_bins, 2 * len(self.pairs), len(weights))
        )
        layout = self.first_bin, self.first_condition, self.is_fresh, self.first_added, self.added
        least, lanes = np.iinfo(dtype).min, np.arange(n_lanes)

        def mark(chosen: Ints) -> None:
            _mark(self.bins, self.first_bin, self.variable_of, self.holds, chosen, allowed, inside)

        def ascend(chosen: Ints, first_move: int) -> Array:
            for move in range(first_move, self._n_moves):
                place = chosen[move % self.n_places]
                place[:] = -1
                mark(chosen)
                _best_singles(weights, inside, self.bins, *layout, sums, found, least)
                used = self.group_of[self.variable_of[chosen]][:, None] == self.group_of[:, None]
                is_free = (used & (chosen >= 0)[:, None]).sum(axis=0) < self.quota[self.group_of, None]
                variable = np.where(is_free, found[1::2], least).argmax(axis=0)
                place[:] = self.first_condition[variable] + found[2 * variable, lanes]
            return found[2 * variable + 1, lanes]

        best, is_paired = np.full((self.n_places, n_lanes), -1), bool(self.pairs.any())
        if is_paired:
            joint = aligned_empty(self.holds.shape[1] * n_bins, 1, dtype)
            _best_pair(weights, self.bins, *layout, self.pairs, joint, sums, found, least)
            best[0] = self.first_condition[found[0]] + found[1]
        record = ascend(best, is_paired)
        for trim in self.trims:
            value = ascend(chosen := np.repeat(trim[:, None], n_lanes, axis=1), 0)
            best, record = np.where(value > record, chosen, best), np.maximum(value, record)
        mark(best)
        return best, inside


@kernel
def _mark(
    bins: Array, first_bin: Ints, variable_of: Ints, holds: Mask, chosen: Ints, allowed: Array, inside: Array
) -> None:
    """Set all bits of `inside` where a point meets a lane's chosen conditions."""
    ones, used, count = splat(inside, -1), np.empty(bins.shape[1], np.uint64), 0
    for variable in range(bins.shape[1]):
        is_used = False
        for row in range(first_bin[variable], first_bin[variable + 1]):
            store(allowed, row, 0, ones)
        for place in range(len(chosen)):
            for lane in range(chosen.shape[1]):
                condition = chosen[place, lane]
                if condition >= 0 and variable_of[condition] == variable:
                    is_used = True
                    for own in range(first_bin[variable + 1] - first_bin[variable]):
                        if not holds[condition, own]:
                            allowed[first_bin[variable] + own, lane] = 0
        used[count] = variable
        count += is_used
    for point in range(len(bins)):
        held = ones
        for i in range(count):
            held = both(held, load(allowed, bins[point, used[i]], 0))
        store(inside, point, 0, held)


@kernel
def _best_singles(
    weights: Array,
    inside: Array,
    bins: Array,
    first_bin: Ints,
    first_condition: Ints,
    is_fresh: Mask,
    first_added: Ints,
    added: Array,
    sums: Array,
    found: Array,
    least: int,
) -> None:
    """Rows 2v and 2v + 1 of `found` get v's best condition on the points inside, and its weight."""
    zero = running = splat(sums, 0)
    for row in range(len(sums)):
        store(sums, row, 0, zero)
    for point in range(len(bins)):
        weight = both(load(weights, point, 0), load(inside, point, 0))
        for variable in range(bins.shape[1]):
            store(sums, bins[point, variable], 0, add(load(sums, bins[point, variable], 0), weight))
    for variable in range(bins.shape[1]):
        best, record = zero, splat(sums, least)
        for condition in range(first_condition[variable], first_condition[variable + 1]):
            running = zero if is_fresh[condition] else running
            for step in range(first_added[condition], first_added[condition + 1]):
                running = add(running, load(sums, added[step], 0))
            best = where_greater(running, record, splat(sums, condition - first_condition[variable]), best)
            record = maximum(record, running)
        store(found, 2 * variable, 0, best)
        store(found, 2 * variable + 1, 0, record)


@kernel
def _best_pair(
    weights: Array,
    bins: Array,
    first_bin: Ints,
    first_condition: Ints,
    is_fresh: Mask,
    first_added: Ints,
    added: Array,
    pairs: Mask,
    joint: Array,
    sums: Array,
    found: Array,
    least: int,
) -> None:
    """Rows 0 and 1 of `found` get one variable of the heaviest pair, and which of its conditions."""
    zero = running = best = which = splat(sums, 0)
    record, width, partners = splat(sums, least), len(sums), np.empty(len(pairs), np.uint64)
    for variable in range(len(pairs)):
        count, origin = 0, first_bin[variable]
        for other in range(len(pairs)):
            partners[count] = other
            count += pairs[variable, other]
        for own in range(first_bin[variable + 1] - origin):
            for other in partners[:count]:
                for row in range(first_bin[other], first_bin[other + np.uint64(1)]):
                    store(joint, own * width + row, 0, zero)
        for point in range(len(bins) if count else 0):
            weight, base = load(weights, point, 0), (bins[point, variable] - origin) * width
            for i in range(count):
                row = base + bins[point, partners[i]]
                store(joint, row, 0, add(load(joint, row, 0), weight))
        for condition in range(first_condition[variable], first_condition[variable + 1]):
            heaviest = record
            for i in range(count):
                partner = np.int64(partners[i])
                for row in range(first_bin[partner], first_bin[partner + 1]):
                    running = zero if is_fresh[condition] else load(sums, row, 0)
                    for step in range(
                        np.uint64(first_added[condition]), np.uint64(first_added[condition + 1])
                    ):
                        running = add(running, load(joint, (added[step] - origin) * width + row, 0))
                    store(sums, row, 0, running)
                for second in range(
                    np.uint64(first_condition[partner]), np.uint64(first_condition[partner + 1])
                ):
                    running = zero if is_fresh[second] else running
                    for step in range(
                        np.uint64(first_added[second]), np.uint64(first_added[second + np.uint64(1)])
                    ):
                        running = add(running, load(sums, added[step], 0))
                    heaviest = maximum(heaviest, running)
            which = where_greater(heaviest, record, splat(sums, condition - first_condition[variable]), which)
            best, record = where_greater(heaviest, record, splat(sums, variable), best), heaviest
    store(found, 0, 0, best)
    store(found, 1, 0, which)
