"""The supremum statistics D+ and D-, and the test of whether they are larger than chance would make them."""

from typing import Any

from optsup.core.deadline import DEFAULT_TIME_LIMIT, run_within
from optsup.core.workers import Workers
from optsup.families.base import Family
from optsup.inference.results import Supremum, TwoSampleTest
from optsup.inference.study import Study
from optsup.inference.tester import Tester


def supremum(
    family: Family,
    groups: Any,
    *,
    first: Any = None,
    alternative: str = "two-sided",
    frequency: Any = None,
    sample_weight: Any = None,
    strata: Any = None,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Supremum:
    """D+ and D-: the greatest and least difference between two groups' shares of a set of `family`.

    Parameters
    ----------
    family : Family
        The sets to search, built on the pooled rows.
    groups : array_like
        For each row, True or 1 for group 1; or one of two labels.
    first : optional
        The label of group 1. Without it, that is the label that sorts first, and both sides are needed.
    alternative : {"two-sided", "greater", "less"}
        "greater" finds only D+, and "less" only D-.
    frequency : array_like, optional
        How many identical rows each row stands for. 0 is no row.
    sample_weight : array_like, optional
        Survey weights. Only their ratios within a group matter.
    strata : array_like, optional
        A block for each row. The groups are compared within blocks, and the blocks' differences are
        averaged with Mantel and Haenszel's weights. Pairs are blocks of two.
    solver : str
        "auto" takes the fastest route. "highs", "gurobi" or "pulp" solves the family's model there.
    time_limit : float or None
        Seconds, after which the best sets found and a valid bound are returned.

    Returns
    -------
    Supremum
        The two differences with their sets, and whether they are proven.

    Raises
    ------
    InputError
        For a missing value, a third label, an empty group, or strata of which none holds both groups.

    References
    ----------
    G. Schollmeyer, Estimating the size of meet-distributive concept lattices (talk).

    Examples
    --------
    >>> import optsup
    >>> result = optsup.supremum(optsup.Boxes([1, 2, 3, 4]), ["a", "b", "b", "a"])
    >>> result.d_plus, result.d_minus, result.minus.description
    (0.5, -1.0, '2 <= x0 <= 3')
    """
    study = Study.of(family, groups=groups, frequency=frequency, sample_weight=sample_weight, strata=strata)
    tester = Tester.of(
        study, first, alternative, solver=solver, workers=Workers(-1, 0), time_limit=time_limit
    )
    return run_within(time_limit, tester.observe)


def two_sample_test(
    family: Family,
    groups: Any,
    *,
    first: Any = None,
    alternative: str = "two-sided",
    frequency: Any = None,
    sample_weight: Any = None,
    strata: Any = None,
    clusters: Any = None,
    sampling_strata: Any = None,
    n_resamples: int | None = None,
    search: str = "auto",
    exact_null: bool = False,
    rng: Any = None,
    workers: int = -1,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> TwoSampleTest:
    """Test whether two groups have the same law, by the largest difference over the sets of `family`.

    The same search runs on the observed labels and on each resample, so the p-value allows for it. Ties
    count as reaching the statistic. If there are no more labellings than resamples, all are tried.

    Parameters
    ----------
    family, groups, first, alternative, frequency, sample_weight, strata
        As in `supremum`.
    clusters : array_like, optional
        For rows that were sampled together, such as households or a survey's primary units.
    sampling_strata : array_like, optional
        The strata within which a survey drew its clusters or rows. They shape only the resampling.
    n_resamples : int, optional
        Run exactly so many. By default up to 9,999 run, or fewer on large tables but at least 999, and
        resampling stops once the p-value is clearly large.
    search : {"auto", "exact", "quick"}
        "exact" finds the best set of every resample. "quick" applies a search of bounded cost to all
        labellings alike, which is just as valid. "auto" is exact where that takes about half a minute.
    exact_null : bool
        Run all resamples and solve each to the end, as critical values need. On hard families this is
        slower than asking only whether each reaches the statistic.
    rng : int or numpy.random.Generator, optional
        Makes the result repeatable.
    workers : int
        The number of cores, or -1 for all. The result does not depend on it.
    solver : str
        As in `supremum`. A named solver means the exact search.
    time_limit : float or None
        Seconds for the whole call, up to half of them for the statistic. The p-value stays valid.

    Returns
    -------
    TwoSampleTest
        The statistic, its sets, and the p-value of each side. Intervals are methods of the result.

    Raises
    ------
    InputError
        As `supremum` does, and for a sampling stratum or group with a single cluster.

    References
    ----------
    J. Besag and P. Clifford (1991), Sequential Monte Carlo p-values, Biometrika 78, 301-304.

    Examples
    --------
    >>> import optsup
    >>> test = optsup.two_sample_test(optsup.Orthants(range(8)), [0, 0, 0, 0, 1, 1, 1, 1])
    >>> test.statistic, test.pvalue == 2 / 70
    (1.0, True)
    """
    study = Study.of(
        family,
        groups=groups,
        frequency=frequency,
        sample_weight=sample_weight,
        strata=strata,
        clusters=clusters,
        sampling_strata=sampling_strata,
    )
    tester = Tester.of(
        study,
        first,
        alternative,
        solver=solver,
        workers=Workers(workers, rng),
        time_limit=time_limit,
        search=search,
        n_resamples=n_resamples,
        exact_null=exact_null,
    )
    return run_within(time_limit, tester.run)
