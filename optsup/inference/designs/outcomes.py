"""Designs for outcomes other than two labels."""

import numpy as np

from optsup.core.arrays import Ints, distinct_rows, sum_by
from optsup.inference.designs.base import Cells, Design
from optsup.inference.designs.shuffles import Deck
from optsup.inference.study import Study


class ValueShuffle(Design):
    """Shuffles values among the rows, or the whole clusters, of each stratum, and adds them up by cell.

    With `n_labels`, the values are codes instead, and the rows of each code below it are counted in turn.
    """

    def __init__(self, cells: Cells, study: Study, values: Ints, n_labels: int = 0) -> None:
        self._n_cells, self._n_labels = cells.count, n_labels
        self._slot: Ints | slice = slice(None)
        if study.clusters is None:
            self._deck = Deck(values, cells.of_row, study.frequency, study.strata)
            self._cell, self._rows = self._deck.places, np.ones(1, np.int64)
        else:
            self.name = "permutation of clusters"
            numbers, one_row = np.unique(study.clusters, return_index=True)
            self._deck = Deck(values[one_row], numbers, np.ones_like(numbers), study.strata[one_row])
            first, piece = distinct_rows(np.column_stack([study.clusters, cells.of_row]))
            self._slot = np.argsort(self._deck.places)[study.clusters[first]]
            self._cell, self._rows = cells.of_row[first], sum_by(piece, study.frequency, len(first))
        self.width = len(self._cell) * max(n_labels, 1)
        self.observed = self._amounts(self._deck.values)

    def _amounts(self, dealt: Ints) -> Ints:
        values = dealt[..., self._slot]
        parts = [values == code for code in range(self._n_labels)] or [values]
        return np.concatenate(
            [sum_by(self._cell, part * self._rows, self._n_cells) for part in parts], axis=-1
        )

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        return self._amounts(self._deck.shuffled(count, rng))


class CaseScatter(Design):
    """Deals each stratum's cases out afresh among its places, in proportion to their sizes."""

    name = "scattering the cases"

    def __init__(self, cells: Cells, cases: Ints, size: Ints, strata: Ints) -> None:
        first, piece = distinct_rows(np.column_stack([strata, cells.of_row]))
        sizes = np.split(sum_by(piece, size, len(first)), np.flatnonzero(np.diff(strata[first])) + 1)
        self._chances = [it / max(it.sum(), 1) for it in sizes]
        self._totals, self._cell = sum_by(strata, cases, len(sizes)), cells.of_row[first]
        self.observed, self.width = sum_by(cells.of_row, cases, cells.count), len(first)

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        drawn = [rng.multinomial(*it, count) for it in zip(self._totals, self._chances, strict=True)]
        return sum_by(self._cell, np.hstack(drawn), len(self.observed))
