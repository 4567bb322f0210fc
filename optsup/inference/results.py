"""What a comparison of two groups returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optsup.core.arrays import Floats
from optsup.core.errors import InputError
from optsup.families.base import Family
from optsup.families.maximum import Maximum
from optsup.inference.calibration import critical_value
from optsup.inference.groups import Groups
from optsup.inference.intervals import Effects, Interval
from optsup.inference.summary import summarise

INTERNAL = {"json": False}  # For working parts, which are not printed or exported.


@dataclass(frozen=True, eq=False, repr=False)
class Region(Maximum):
    """The set in which one group most exceeds the other.

    It also has the attributes and methods of `Maximum`. There, `value` and `bound` are sizes of the
    difference between the two `shares`, and so 0 or more on either side.

    Attributes
    ----------
    counts : tuple of int
        The rows of group 1 and of group 2 in the set.
    shares : tuple of float
        Each group's share of the set, weighted and within strata where the study is.
    ratio : float
        The share of the group that is ahead, over that of the other.
    pvalue : float or None
        The p-value of this side, allowing for both; None without a test.

    Examples
    --------
    >>> import optsup
    >>> region = optsup.supremum(optsup.Orthants([1, 2, 3, 4, 5, 6]), [0, 0, 1, 0, 1, 1]).plus
    >>> region.counts, region.contains([0, 9]).tolist()
    ((2, 0), [False, True])
    """

    counts: tuple[int, int]
    shares: tuple[float, float]
    ratio: float
    pvalue: float | None
    sign: int = field(repr=False, metadata=INTERNAL)
    effects: Effects = field(repr=False, metadata=INTERNAL)

    @property
    def estimate(self) -> float:
        """The set's true difference, estimated by cross-validating the search; NaN with too few rows."""
        return self.effects.cross_fit(self.sign)[0]

    @property
    def stability(self) -> Floats:
        """For each row, the share of bootstrap refits whose best set holds it."""
        return self.effects.edges(self.sign)

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """An interval for this set's difference in the populations, which allows for its selection.

        Parameters
        ----------
        confidence_level : float
            Between 0 and 1.

        Returns
        -------
        Interval
            Positive where the group that is ahead in the sample is truly ahead.
        """
        return self.effects.of_set(self.sign, confidence_level)


@dataclass(frozen=True, eq=False, repr=False)
class Supremum:
    """The largest differences between two groups' shares of one set.

    Attributes
    ----------
    statistic : float
        The larger of D+ and -D-, among those asked for.
    bound : float
        No set of the family shows more in this sample. It equals `statistic` if that is proven.
    d_plus, d_minus : float or None
        The greatest and least difference, group 1 less group 2. A side that was not asked for is None.
    optimal : bool
        Whether these are proven; if not, they are the best found.
    alternative : str
        The sides that were asked for.
    labels, sizes, effective_sizes : tuple
        For group 1 and group 2: the label, the rows, and the equally weighted rows that they are worth.
    plus, minus : Region or None
        The sets that give D+ and D-.
    n_unmatched : int
        Rows in strata that lack the other group, and so count for nothing.
    shatters_data : bool
        Whether the family can single out any set of distinct rows, which makes the statistic empty.
    interpretation : str
        For upsets, what follows about dominance.

    Examples
    --------
    >>> import optsup
    >>> result = optsup.supremum(optsup.Boxes([1, 2, 3, 4]), ["a", "b", "b", "a"])
    >>> result.statistic, result.best.description
    (1.0, '2 <= x0 <= 3')
    """

    statistic: float
    bound: float
    d_plus: float | None
    d_minus: float | None
    optimal: bool
    alternative: str
    labels: tuple[Any, Any]
    sizes: tuple[int, int]
    effective_sizes: tuple[float, float]
    plus: Region | None
    minus: Region | None
    n_unmatched: int
    shatters_data: bool
    interpretation: str
    # The family and the groups are on the user's rows, those of frequency 0 included.
    family: Family = field(repr=False, metadata=INTERNAL)
    groups: Groups = field(repr=False, metadata=INTERNAL)
    effects: Effects = field(repr=False, metadata=INTERNAL)
    tester: Any = field(repr=False, metadata=INTERNAL)

    @property
    def best(self) -> Region:
        """The side that gives `statistic`."""
        return max((region for region in (self.plus, self.minus) if region), key=lambda region: region.value)

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """An interval for the statistic of the populations from which the rows were drawn.

        The lower end is what sets found on some rows show on the others. The upper end is `bound` plus the
        sampling error of one set, so it is loose where the statistic is not proven.

        Parameters
        ----------
        confidence_level : float
            Between 0 and 1.

        Returns
        -------
        Interval
            Within 0 and 1.
        """
        high = self.effects.upper_limit(self.bound, confidence_level)
        low = self.best.confidence_interval(confidence_level).low
        return Interval(min(max(low, 0.0), high), high, confidence_level)

    def summary(self) -> str:
        """The printed summary with its intervals, which take further searches.

        Returns
        -------
        str
            What `optsup test` prints.
        """
        return summarise(self, with_intervals=True)

    def __repr__(self) -> str:
        return summarise(self, with_intervals=False)


@dataclass(frozen=True, eq=False, repr=False)
class TwoSampleTest(Supremum):
    """A `Supremum` with its p-value. It unpacks as `statistic, pvalue`.

    Attributes
    ----------
    pvalue : float or None
        How often chance alone gives so large a statistic; None without resamples.
    pvalue_plus, pvalue_minus : float or None
        The same for D+ and for D-, each allowing for both. The smaller is `pvalue`.
    verdict : str or None
        At the 5% level: "no evidence" or "difference"; for upsets on both sides, "dominance" or "crossing".
    search, search_method : str
        "exact" or "quick": the search that the p-value rests on; and a phrase that describes it.
    tested_statistic : float
        What that search found on the observed labels. The quick search may find less than `statistic`.
    n_requested, n_resamples, n_reached, n_undecided : int
        The resamples that were due, that ran, that reached the tested statistic, and that count as reaching
        it because time ran out on them.
    stopped_early, enumerated : bool
        Whether resampling stopped because p was clearly large; whether all labellings were tried.
    resampling : str
        How the resamples were made.
    null_distribution : numpy.ndarray
        The resampled statistics.
    null_is_exact, exact_null : bool
        Whether those are values, rather than bounds on the right side of the statistic; whether values were
        asked for.

    Examples
    --------
    >>> import optsup
    >>> statistic, pvalue = optsup.two_sample_test(optsup.Orthants(range(8)), [0, 0, 0, 0, 1, 1, 1, 1])
    >>> statistic, round(pvalue, 3)
    (1.0, 0.029)
    """

    n_requested: int
    exact_null: bool
    pvalue: float | None = None
    pvalue_plus: float | None = None
    pvalue_minus: float | None = None
    verdict: str | None = None
    search: str = "exact"
    search_method: str = ""
    tested_statistic: float = math.nan
    null_distribution: Floats = field(default_factory=lambda: np.empty(0))
    null_is_exact: bool = True
    n_resamples: int = 0
    n_reached: int = 0
    n_undecided: int = 0
    stopped_early: bool = False
    enumerated: bool = False
    resampling: str = "none"

    def __iter__(self) -> Iterator[float | None]:
        return iter((self.statistic, self.pvalue))

    def critical_value(self, level: float = 0.05) -> float:
        """The value that `tested_statistic` must exceed for the test to reject.

        Parameters
        ----------
        level : float
            The level of the test.

        Returns
        -------
        float
            Infinite with too few resamples.

        Raises
        ------
        InputError
            If the null distribution holds only bounds.
        """
        if not (self.null_is_exact or self.exact_null):
            raise InputError("The null distribution holds only bounds. Run the test with exact_null=True.")
        return critical_value(self.null_distribution, self.enumerated, level)
