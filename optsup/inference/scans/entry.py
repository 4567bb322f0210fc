"""`scan`, and the families that it picks for a table."""

from typing import Any

import numpy as np
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from optsup.core.deadline import DEFAULT_TIME_LIMIT, run_within
from optsup.core.errors import InputError, require_choice, require_count
from optsup.core.tables import as_frame
from optsup.core.workers import Workers
from optsup.families.base import Family
from optsup.families.named import family_named
from optsup.families.outsides import Outsides
from optsup.families.unions import union
from optsup.inference.calibration import Calibration
from optsup.inference.groups import SIGNS
from optsup.inference.scans.outcomes import Outcome
from optsup.inference.scans.planning import Plan
from optsup.inference.scans.results import Scan
from optsup.inference.scans.scanner import Scanner
from optsup.inference.searches import check_search
from optsup.inference.study import Study

# Columns whose deviations differ by more than this factor are taken to be in different units.
_UNLIKE_SCALES = 4


def families_for(table: Any, lonlat: bool, has_counts: bool, frequency: Any = None) -> Family:
    """Few and many, blunt and sharp: no one family finds every kind of difference."""
    frame = as_frame(table, "family", allow_missing=not lonlat)
    if lonlat:
        return union(*(family_named(name, frame, lonlat=True) for name in ("balls", "convex")))
    if any(not is_numeric_dtype(it) or is_bool_dtype(it) or it.hasnans for _, it in frame.items()):
        single = family_named("dnf", frame, k=1, max_terms=1, cuts=9)
        single.name = "single conditions"
        return union(single, family_named("extents", frame))
    if frame.shape[1] == 1:
        return union(family_named("halfspaces", frame), family_named("boxes", frame))
    values = frame.to_numpy(float)
    spread = np.sqrt(np.average((values - np.average(values, 0, frequency)) ** 2, 0, frequency))
    is_unlike = bool(spread.max() > _UNLIKE_SCALES * spread[spread > 0].min(initial=np.inf))
    balls = family_named("balls", frame, standardize=is_unlike)
    last = family_named("convex" if frame.shape[1] == 2 else "boxes", frame)
    # Heavier tails show in the few rows around a large set, which the limit on sizes would otherwise hide.
    outsides = [Outsides(it, f"outsides of {it.name}") for it in (balls, last)[: 1 + (frame.shape[1] == 2)]]
    return union(family_named("halfspaces", frame), balls, last, *outsides * (not has_counts))


def scan(
    family: Any,
    outcome: Any,
    *,
    population: Any = None,
    expected: Any = None,
    first: Any = None,
    alternative: str | None = None,
    max_share: float = 0.5,
    min_size: float | None = None,
    n_regions: int | None = None,
    lonlat: bool = False,
    frequency: Any = None,
    strata: Any = None,
    clusters: Any = None,
    sample_weight: Any = None,
    sampling_strata: Any = None,
    n_resamples: int | None = None,
    search: str = "auto",
    rng: Any = None,
    workers: int = -1,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Scan:
    """Find the regions in which an outcome is most unusual, with p-values that allow for the search.

    A region's score is the log likelihood ratio of "one rate inside and another outside" against "one rate
    everywhere". Unlike a difference of shares, it finds small, strong clusters as well as large, weak ones.

    Parameters
    ----------
    family : Family or table
        The sets to search. For a table: half-planes, discs and convex sets in two numeric columns;
        half-spaces, balls and boxes in more; rules where there is text or a gap. Each part of such a `union`
        is judged against its own null.
    outcome : array_like
        For each row: one of two labels; one of several, each of which is set against the rest; a number; or,
        with `population` or `expected`, a count of cases.
    population, expected : array_like, optional
        For counts: each place's population at risk, or its expected cases. Only proportions matter.
    first : optional
        The label that counts as a case; by default True or 1.
    alternative : {"two-sided", "greater", "less"}, optional
        Look for high and low regions, only high, or only low. By default high for counts, and else both.
    max_share : float
        The most that a region may hold of the rows or the population; within strata, of the expected cases.
    min_size : float, optional
        The least that it must hold, in rows or population. For a number the default is 5, and values beyond
        the `min_size`-th most extreme count as that one, so that no outlier is the finding.
    n_regions : int, optional
        List so many. By default: those with p <= 0.05, up to 10, and at least one.
    lonlat : bool
        For a table: its two columns are longitude and latitude in degrees.
    frequency, strata, clusters
        As in `two_sample_test`. Each cluster must have one outcome.
    sample_weight, sampling_strata
        Refused, since a likelihood ratio has no valid test with them.
    n_resamples : int, optional
        Run exactly so many. By default 999 run, or more where they are cheap, and resampling stops once the
        p-value is clearly large.
    search, rng, workers, solver, time_limit
        As in `two_sample_test`.

    Returns
    -------
    Scan
        Disjoint regions, best first.

    Raises
    ------
    InputError
        For missing values, an outcome that does not vary, limits that no set meets, or a design that has no
        valid test.

    References
    ----------
    M. Kulldorff (1997), A spatial scan statistic, Communications in Statistics 26, 1481-1496.

    Examples
    --------
    >>> import numpy as np, optsup
    >>> age = np.arange(20, 80)
    >>> found = optsup.scan(optsup.Boxes(age), (age >= 60) & (age < 70), rng=0)
    >>> found.regions[0].description, found.pvalue <= 0.001
    ('60 <= x0 <= 69', True)
    """
    if sample_weight is not None or sampling_strata is not None:
        raise InputError(
            "A scan has no valid test with survey weights or sampling strata. Use two_sample_test."
        )
    if not 0 < max_share <= 1:
        raise InputError(f"max_share must be above 0 and at most 1; got {max_share!r}.")
    if min_size is not None and not 0 <= min_size < np.inf:
        raise InputError(f"min_size must be 0 or more; got {min_size!r}.")
    if n_regions is not None:
        require_count("n_regions", n_regions, 1)
    has_counts = population is not None or expected is not None
    alternative = alternative or ("greater" if has_counts else "two-sided")
    require_choice("alternative", alternative, tuple(SIGNS))
    check_search(search, solver)
    Calibration.asked(n_resamples)
    if isinstance(family, Family) and lonlat:
        raise InputError("lonlat is for a table. Give it to the family instead, as in Balls(X, lonlat=True).")

    columns = {"outcome": outcome, "population": population, "expected": expected, "strata": strata}
    sets = family if isinstance(family, Family) else families_for(family, lonlat, has_counts)
    study = Study.of(sets, frequency=frequency, clusters=clusters, **columns)
    if sets is not family and frequency is not None:  # The choice of families counts rows by frequency too.
        sets = families_for(family, lonlat, has_counts, study.on_given_rows(study.frequency))
        study = Study.of(sets, frequency=frequency, clusters=clusters, **columns)
    measured = Outcome.of(study, first, alternative, min_size)
    options = (
        alternative,
        float(max_share),
        n_regions,
        n_resamples,
        search,
        solver,
        Workers(workers, rng),
        time_limit,
    )
    return run_within(time_limit, Scanner(Plan(study, measured, *options)).run)
