"""Designs for clusters and weights, and the choice of designs for a study of two groups."""

from collections.abc import Callable

import numpy as np

from optsup.core.arrays import Floats, Ints, sum_by
from optsup.core.errors import InputError
from optsup.core.tables import show
from optsup.inference.designs.base import REAL_UNIT, Cells, Design, rounded, rounding_allowance
from optsup.inference.designs.shuffles import LabelShuffle, Relabelling, WeightShuffle
from optsup.inference.designs.units import Units, sampled_together
from optsup.inference.designs.urns import Urns
from optsup.inference.groups import Groups
from optsup.inference.study import Study, numbered, title

# A resample stretched this far reaches any statistic; the cap only keeps its sums in range.
_MOST_STRETCH = 1000
_PILOT_DRAWS = 32
# The relative spread from which a statistic is treated like the difference on one set; set by simulation.
# Weighted rows need more caution than clusters, since a sample can miss the heaviest of them.
_ONE_DIRECTION_IN_CLUSTERS, _ONE_DIRECTION_IN_ROWS = 0.4, 0.33


class ClusterShuffle(Relabelling):
    """Shuffles the labels of whole clusters, each of which lies in one group and one stratum."""

    name, unit = "permutation of clusters", REAL_UNIT

    def __init__(self, study: Study, groups: Groups, cells: Cells) -> None:
        self._units = units = Units(study, groups, cells)
        self._order = np.argsort(units.stratum, kind="stable")
        urns = Urns.of(units.urns.sizes, units.stratum[self._order])
        super().__init__(urns, units.is_first[self._order].astype(np.int64))
        self.rounding, self.width = rounding_allowance(cells.count), units.width

    def _amounts(self, firsts: Ints) -> Ints:
        ones = self._units.urns.sizes
        rates, _ = self._units.rates(ones, firsts[:, np.argsort(self._order)] > 0)
        return rounded(self._units.differences(ones, rates))


class Bootstrap(Design):
    """How far the difference strays from the observed one when the units are sampled anew.

    A few heavy units make that spread itself uncertain. So, as in a t-test, each resample is measured
    against its own root sum of squared shares, and widened for the degrees of freedom. Over a rich
    family the statistic pools many such spreads, whose errors partly cancel, and both steps are tempered.
    """

    name, unit = "bootstrap", REAL_UNIT

    def __init__(self, study: Study, groups: Groups, cells: Cells) -> None:
        self._units = units = Units(study, groups, cells)
        self._differences, self._spread = self._measure(units.urns.sizes)
        self.observed, self._temper = rounded(self._differences), 1.0
        self._one_direction = _ONE_DIRECTION_IN_ROWS if study.clusters is None else _ONE_DIRECTION_IN_CLUSTERS
        self.rounding, self.width = rounding_allowance(cells.count), 2 * units.width

    def adapt(self, statistic: Callable[[Ints], Ints]) -> None:
        """The statistic's spread relative to its mean shows how many directions it pools."""
        self._temper, rng = 0.0, np.random.default_rng(0)
        batches = max(_PILOT_DRAWS * self.width // 2**21, 1)
        values = np.concatenate(
            [statistic(self.draw(-(-_PILOT_DRAWS // batches), rng)) for _ in range(batches)]
        )
        is_known = len(values) > 1 and values.mean() > 0
        self._temper = min(values.std() / values.mean() / self._one_direction, 1.0) if is_known else 1.0

    def _measure(self, multipliers: np.ndarray) -> tuple[Floats, Floats]:
        units = self._units
        rates, _ = units.rates(multipliers)
        squares = (multipliers[..., units.kind] * (rates * units.mass) ** 2).sum(axis=-1, keepdims=True)
        return units.differences(multipliers, rates), np.sqrt(squares)

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        differences, spread = self._measure(self._units.halves(count, rng))
        freedom = self._units.freedom
        widened = self._spread * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
        stretch = (widened / np.maximum(spread, widened / _MOST_STRETCH)) ** self._temper
        # A resample that lost a group says nothing, and so counts as reaching the statistic.
        return rounded(np.where(spread > 0, (differences - self._differences) * stretch, self._differences))


def designs_for(study: Study, groups: Groups, cells: Cells) -> list[Design]:
    """The test's p-value is the largest of these designs'.

    A shuffle is exact where the units are exchangeable, and holds in small samples. The bootstrap allows
    for weights that vary with place, for sampling strata, and for clusters that hold both groups.
    """
    shuffles: list[Design] = []
    if study.sampling_strata is None and study.clusters is None:
        if groups.survey is None:
            return [LabelShuffle(cells, groups.is_first, groups.frequency, groups.strata, *groups.row_values)]
        shuffles = [WeightShuffle(cells, groups)]
    elif _clusters_can_be_shuffled(study, groups):
        shuffles = [ClusterShuffle(study, groups, cells)]
        if groups.survey is None:
            return shuffles
    return [Bootstrap(study, groups, cells), *shuffles]


def _clusters_can_be_shuffled(study: Study, groups: Groups) -> bool:
    is_survey = study.sampling_strata is not None
    return study.clusters is not None and not is_survey and study.is_constant_in_clusters(groups.block)


def require_replication(study: Study, groups: Groups) -> None:
    """The bootstrap learns from the differences among units, so it needs two wherever it draws."""
    if study.clusters is None and study.sampling_strata is None:
        return
    if groups.survey is None and _clusters_can_be_shuffled(study, groups):
        return
    pool, whole = sampled_together(study, groups)
    noun = "row" if study.clusters is None else "cluster"

    def count_units(by: Ints) -> Ints:
        if study.clusters is None:
            return sum_by(by, groups.frequency, int(by.max()) + 1)
        return np.bincount(np.unique(whole * (by.max() + 1) + by) % (by.max() + 1))

    if study.sampling_strata is not None and (lonely := count_units(pool) < 2).any():
        column = study.columns["sampling_strata"]
        raise InputError(
            f"Stratum {show(numbered(column)[1][lonely.argmax()])} of {title(column, 'sampling_strata')} has "
            f"only one {noun} ({lonely.sum():,} such in all), so nothing shows how its {noun}s vary. Merge "
            "it with a similar stratum."
        )
    if (lonely := count_units(groups.block % 2) < 2).any():
        raise InputError(
            f"All of {groups.names[lonely.argmax()]} is in one {noun}, so a difference between the groups "
            f"cannot be told from one between {noun}s. Each group needs at least two."
        )
