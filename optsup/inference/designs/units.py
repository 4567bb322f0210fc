"""The units that were sampled independently, and the groups' difference when each counts more or less."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask, distinct_rows, sum_by
from optsup.inference.designs.base import Cells
from optsup.inference.designs.urns import Urns
from optsup.inference.groups import Groups
from optsup.inference.study import Study


def sampled_together(study: Study, groups: Groups) -> tuple[Ints, Ints]:
    """For each row: the pool from which its unit was drawn; and that unit, or 0 if the row is a unit."""
    alone = np.zeros_like(groups.strata)
    if study.sampling_strata is not None:
        return study.sampling_strata, alone if study.clusters is None else study.clusters + 1
    if study.clusters is not None:
        is_by_group = study.is_constant_in_clusters(groups.is_first)
        return groups.block % 2 * is_by_group, study.clusters + 1
    if study.n_strata == 1:
        return groups.block, alone
    # One row cannot show how its group varies, so pairs and other such strata are sampled whole.
    is_whole = (groups.rows_by_block.min(axis=1) == 1)[groups.strata]
    return np.where(is_whole, 0, groups.block + 1), is_whole * (groups.strata + 1)


class Units:
    """Clusters, pairs or single rows. Units that are alike in all that matters are one kind in `urns`.

    A piece is the part of one kind that lies in one stratum and group. A multiplier says how many units of a
    kind count; as observed it is `urns.sizes`.
    """

    def __init__(self, study: Study, groups: Groups, cells: Cells) -> None:
        pool, whole = sampled_together(study, groups)
        alone = whole == 0
        features = [groups.block, cells.of_row]
        if groups.survey is not None:
            features.append(np.unique(groups.survey, return_inverse=True)[1])
        first, kind = distinct_rows(np.column_stack([pool, whole, *(alone * it for it in features)]))
        sizes = np.where(alone[first], sum_by(kind, groups.frequency, len(first)), 1)
        self.urns = Urns.of(sizes, pool[first])

        piece = kind
        if not alone.all():
            first, piece = distinct_rows(np.column_stack([kind, groups.block]))
        self.kind, self.stratum, self.is_first = kind[first], groups.strata[first], groups.is_first[first]
        self._block, self._n_strata = groups.block[first], study.n_strata
        # Entries say how much of a piece's mass, for one unit, lies in which cell.
        mass = groups.relative_weight * groups.frequency / sizes[kind]
        entry = piece
        if not alone.all():
            first, entry = distinct_rows(np.column_stack([piece, cells.of_row]))
        self._piece, self._cell, self._n_cells = piece[first], cells.of_row[first], cells.count
        self._entry_mass = np.bincount(entry, mass)
        self.mass = np.bincount(self._piece, self._entry_mass)
        self.width = len(self._piece)

    def _by_block(self, values: Array, is_first: Mask | None = None) -> tuple[Floats, Floats]:
        if is_first is None:
            totals = sum_by(self._block, values, 2 * self._n_strata)
            return totals[..., ::2], totals[..., 1::2]
        first, second = (sum_by(self.stratum, values * own, self._n_strata) for own in (is_first, ~is_first))
        return first, second

    def rates(self, multipliers: Array, is_first: Mask | None = None) -> tuple[Floats, Floats]:
        """What a mass of 1 in each piece adds to the difference; and the evidence, n1 n2 / (n1 + n2).

        `is_first` gives the pieces other labels.
        """
        first, second = self._by_block(multipliers[..., self.kind] * self.mass, is_first)
        both = np.maximum(first + second, 1e-300)
        evidence = (first * second / both).sum(axis=-1, keepdims=True)
        scale = both * np.where(evidence > 0, evidence, np.inf)
        own = self.is_first if is_first is None else is_first
        return np.where(
            own, (second / scale)[..., self.stratum], (-first / scale)[..., self.stratum]
        ), evidence

    def differences(self, multipliers: Array, rates: Floats) -> Floats:
        """Each cell's share of group 1 less its share of group 2."""
        by_entry = (multipliers[..., self.kind] * rates)[..., self._piece] * self._entry_mass
        return sum_by(self._cell, by_entry, self._n_cells)

    def halves(self, count: int, rng: np.random.Generator) -> Floats:
        """Multipliers that keep a random half of each pool, rescaled to vary as a new sample would.

        Preston (2009), Survey Methodology 35; with two units a pool, it is Rao and Wu's bootstrap.
        """
        totals = self.urns.totals()
        half = totals // 2
        shrink = np.sqrt(half / (totals - half))
        kept = self.urns.draw(half, count, rng) * self.urns.by_kind(shrink * totals / np.maximum(half, 1))
        return np.asarray(kept + self.urns.sizes * self.urns.by_kind(1 - shrink))

    def folds(self, n_folds: int, rng: np.random.Generator) -> Iterator[Ints]:
        return self.urns.folds(n_folds, rng)

    @cached_property
    def _observed_rates(self) -> Floats:
        return self.rates(self.urns.sizes)[0]

    @cached_property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom for a variance among these units."""
        squares = np.bincount(self.kind, (self._observed_rates * self.mass) ** 2)
        totals = self.urns.totals()
        fourths = self.urns.totals(self.urns.sizes * squares**2) @ (totals / np.maximum(totals - 1, 1))
        return float(max((self.urns.sizes @ squares) ** 2 / fourths, 1))

    def standard_error(self, cells: Mask) -> float:
        """Of the difference on one fixed set, by linearisation."""
        sizes: Any = self.urns.sizes
        inside = np.bincount(self._piece, self._entry_mass * cells[self._cell])
        (first, second), (in_first, in_second) = (
            self._by_block(sizes[self.kind] * mass) for mass in (self.mass, inside)
        )
        both, stratum = first + second, self.stratum
        excess, evidence = (second * in_first - first * in_second) / both, (first * second / both).sum()
        sign = np.where(self.is_first, 1, -1)
        other, in_other = (
            np.where(self.is_first, b[stratum], a[stratum])
            for a, b in ((first, second), (in_first, in_second))
        )
        gain = (sign * (other * inside - in_other * self.mass) - excess[stratum] * self.mass) / both[stratum]
        gain -= excess.sum() / evidence * self.mass * (other / both[stratum]) ** 2
        influence, totals = np.bincount(self.kind, gain) / evidence, self.urns.totals()
        centred = influence - self.urns.by_kind(self.urns.totals(sizes * influence) / totals)
        return float(np.sqrt(self.urns.totals(sizes * centred**2) @ (totals / np.maximum(totals - 1, 1))))
