"""Designs that move labels or values among the rows of a stratum."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from optsup.core.arrays import Array, Ints, Mask, distinct_rows, sum_by
from optsup.core.errors import require_memory
from optsup.inference.designs.base import REAL_UNIT, Cells, Design, rounded, rounding_allowance
from optsup.inference.designs.urns import Urns
from optsup.inference.groups import Groups


class Relabelling(Design):
    """Hands the first of two labels to as many items of each urn as have it now: `firsts` of each kind."""

    def __init__(self, urns: Urns, firsts: Ints) -> None:
        self._urns, self._taken, self.width = urns, urns.totals(firsts), len(firsts)
        self.observed = self._amounts(firsts[None])[0]

    @abstractmethod
    def _amounts(self, firsts: Ints) -> Ints: ...

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        return self._amounts(self._urns.draw(self._taken, count, rng))

    def count_if_at_most(self, limit: int) -> int | None:
        return self._urns.count_if_at_most(self._taken, limit)

    def every(self, batch_size: int) -> Iterator[Ints]:
        return map(self._amounts, self._urns.every(self._taken, batch_size))


class LabelShuffle(Relabelling):
    """A row of stratum s adds `values[s, 0]` to its cell under the first label, and else `values[s, 1]`.

    Rows of one cell and stratum are drawn together, so the cost does not grow with the rows.
    """

    def __init__(
        self, cells: Cells, is_first: Mask, frequency: Ints, strata: Ints, values: Ints, unit: int = 1
    ) -> None:
        cell, stratum, kind = np.arange(cells.count), np.zeros(cells.count, np.int64), cells.of_row
        if len(values) > 1:
            first, kind = distinct_rows(np.column_stack([strata, cells.of_row]))
            cell, stratum = cells.of_row[first], strata[first]
        sizes = sum_by(kind, frequency, len(cell))
        self.unit, self._cell = unit, cell if len(values) > 1 else None
        self._gain = (values[:, 0] - values[:, 1])[stratum]
        self._base = sum_by(cell, sizes * values[stratum, 1], cells.count)
        super().__init__(Urns.of(sizes, stratum), sum_by(kind, frequency * is_first, len(cell)))

    def _amounts(self, firsts: Ints) -> Ints:
        gains = firsts * self._gain
        return (gains if self._cell is None else sum_by(self._cell, gains, len(self._base))) + self._base


class Deck:
    """One value for each row, with the rows written out by frequency, to be shuffled within strata."""

    def __init__(self, values: Array, places: Ints, frequency: Ints, strata: Ints) -> None:
        total = int(frequency.sum())
        require_memory(80 * total, f"Shuffling the values of {total:,} rows", "Use fewer rows.")
        rows = np.lexsort((values, places, strata))
        rows = np.repeat(rows, frequency[rows])
        self.values, self.places, self._strata = values[rows], places[rows], strata[rows]
        # Sorted, so that a seed gives the same shuffles wherever the values were observed.
        self._sorted = self.values[np.lexsort((self.values, self._strata))]

    def shuffled(self, count: int, rng: np.random.Generator) -> Array:
        if self._strata[0] == self._strata[-1]:
            return rng.permuted(np.tile(self._sorted, (count, 1)), axis=1)
        return self._sorted[np.argsort(self._strata + rng.random((count, len(self._strata))) / 2, axis=1)]


class WeightShuffle(Design):
    """Shuffles labels within strata, each taking its survey weight along."""

    name, unit = "permutation of weights", REAL_UNIT

    def __init__(self, cells: Cells, groups: Groups) -> None:
        shares = np.where(groups.is_first, groups.row_shares, -groups.row_shares)
        self._deck, self._n_cells = Deck(shares, cells.of_row, groups.frequency, groups.strata), cells.count
        self.rounding, self.width = rounding_allowance(cells.count), len(self._deck.values)
        self.observed = self._amounts(self._deck.values)

    def _amounts(self, shares: Array) -> Ints:
        return rounded(sum_by(self._deck.places, shares, self._n_cells))

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        return self._amounts(self._deck.shuffled(count, rng))


class RandomSigns(Design):
    """One Rademacher sign for each row; a set's amount over `unit` is its mean sign."""

    name = "random signs"

    def __init__(self, multiplicity: Ints) -> None:
        self.observed, self.unit, self.width = multiplicity, int(multiplicity.sum()), len(multiplicity)

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        return 2 * rng.binomial(self.observed, 0.5, (count, self.width)) - self.observed
