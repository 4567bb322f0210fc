"""What a scan returns, and its summary."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from optsup.core.arrays import Floats
from optsup.core.tables import show
from optsup.core.words import counted
from optsup.families.base import Family
from optsup.inference import wording
from optsup.inference.intervals import Interval
from optsup.inference.results import INTERNAL
from optsup.inference.scans.intervals import RegionEffects
from optsup.inference.scans.outcomes import Outcome
from optsup.inference.study import Study
from optsup.inference.wording import LEVEL, p_equals, wrapped
from optsup.regions import Found

_COLUMNS = (
    "description",
    "n_rows",
    "direction",
    "label",
    "observed",
    "expected",
    "ratio",
    "mean",
    "statistic",
    "pvalue",
)


@dataclass(frozen=True, eq=False, repr=False)
class ScanRegion(Found):
    """One region of a scan. It has `members`, `description`, `contains` and `to_dict`, like every found set.

    Attributes
    ----------
    n_rows : int
        The rows in it, counted by frequency.
    direction : str
        "high" or "low".
    label : object
        The label whose share that is; None for counts and numbers.
    observed, expected : float
        Its cases, and those that it would hold by chance. For a number: its mean, and the mean by chance.
    ratio : float
        The rate inside over the rate outside. NaN for a number that can be negative.
    mean : float
        The outcome's mean over its rows.
    statistic, bound : float
        Its log likelihood ratio; and one that no other candidate for its place exceeds.
    optimal : bool
        Whether those two are equal, so that it is proven the best of its family.
    pvalue : float or None
        How often the best region of a whole scan is as strong by chance.
    family_name : str
        The kind of set that it is.

    Examples
    --------
    >>> import optsup
    >>> found = optsup.scan(optsup.Boxes([1, 2, 3, 4]), [1, 9, 1, 1], population=[10, 10, 10, 10], rng=0)
    >>> found.regions[0].observed, found.regions[0].expected, found.regions[0].ratio
    (9.0, 3.0, 9.0)
    """

    n_rows: int
    direction: str
    label: Any
    observed: float
    expected: float
    ratio: float
    mean: float
    statistic: float
    bound: float
    optimal: bool
    pvalue: float | None
    family_name: str
    effects: RegionEffects = field(repr=False, metadata=INTERNAL)

    @property
    def estimate(self) -> float:
        """The true `ratio`, or for a number the mean inside less the mean outside, by cross-validation."""
        return self.effects.shown(self.effects.cross_fit()[0])

    @property
    def stability(self) -> Floats:
        """For each row, the share of bootstrap refits of this region that hold it."""
        return self.effects.edges()

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """An interval for what `estimate` estimates, which allows for the region's selection.

        Parameters
        ----------
        confidence_level : float
            Between 0 and 1.

        Returns
        -------
        Interval
            It includes "no effect" if the p-value does not rule that out at this level. It is
            unbounded if the refitted regions held none of the rows left out.
        """
        return self.effects.interval(confidence_level, self.pvalue)

    def __repr__(self) -> str:
        return f"<{self.direction} region of {counted(self.n_rows, 'row')}: {self.description}>"


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """The regions that a scan found.

    Attributes
    ----------
    statistic : float
        The log likelihood ratio of the first region: the largest in its family.
    pvalue : float or None
        That region's, which is the p-value of "the outcome is alike everywhere"; None without resamples.
    regions : tuple of ScanRegion
        Disjoint, best first.
    optimal : bool
        Whether the first region is proven the best of its family.
    families : tuple of str
        The kinds of set that were searched. Each is judged against its own null.
    kind, alternative, max_share
        The outcome's kind ("labels", "counts" or "numbers"), and the options that were used.
    search, search_method, tested_statistic
        As in `TwoSampleTest`. Over several families, the tested statistic is in standard deviations.
    n_requested, n_resamples, n_reached, n_undecided, stopped_early, enumerated, resampling
        As in `TwoSampleTest`.
    null_distribution, null_is_exact
        The resampled tested statistics, and whether they are values rather than bounds.

    Examples
    --------
    >>> import optsup
    >>> found = optsup.scan(optsup.Boxes(range(40)), [0] * 20 + [1] * 10 + [0] * 10, rng=0)
    >>> found.table.description[1], found.pvalue <= 0.001
    ('20 <= x0 <= 29', True)
    """

    statistic: float
    pvalue: float | None
    regions: tuple[ScanRegion, ...]
    optimal: bool
    families: tuple[str, ...]
    kind: str
    alternative: str
    max_share: float
    search: str
    search_method: str
    tested_statistic: float
    null_distribution: Floats
    null_is_exact: bool
    n_requested: int
    n_resamples: int
    n_reached: int
    n_undecided: int
    stopped_early: bool
    enumerated: bool
    resampling: str
    # On the user's rows: the family, and the frequency, observed and expected of region 1's measure.
    family: Family = field(repr=False, metadata=INTERNAL)
    by_row: pd.DataFrame = field(repr=False, metadata=INTERNAL)
    study: Study = field(repr=False, metadata=INTERNAL)
    outcome: Outcome = field(repr=False, metadata=INTERNAL)

    @property
    def table(self) -> pd.DataFrame:
        """One row a region, numbered from 1."""
        rows = [{name: getattr(region, name) for name in _COLUMNS} for region in self.regions]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="region")).dropna(axis=1, how="all")

    def summary(self) -> str:
        """The printed summary with its intervals, which take further searches.

        Returns
        -------
        str
            What `optsup scan` prints.
        """
        return _summarise(self, with_intervals=True)

    def __repr__(self) -> str:
        return _summarise(self, with_intervals=False)


def _subject(found: Scan, region: ScanRegion | None = None) -> str:
    name, measures = found.outcome.name, found.outcome.measures
    if found.kind != "labels":
        return f"the {'rate' if found.kind == 'counts' else 'mean'} of {name}"
    if region is None and len(measures) > 1:
        return f"the mix of {name}"
    label = show(measures[0].label if region is None else region.label)
    return f"the share of {name} = {label}" if name != "the outcome" else f"the share of label {label}"


def _answer(found: Scan) -> str:
    how = {"two-sided": "unusual", "greater": "high", "less": "low"}[found.alternative]
    subject = _subject(found)
    if found.pvalue is None:
        return f"The strongest regions for {subject}, with no test of whether they are chance."
    p = p_equals(found.pvalue, found.n_undecided > 0)
    if wording.is_inconclusive(found):
        return f"Too few resamples to tell whether {subject} is {how} anywhere: {p}. {wording.remedy(found)}"
    if found.pvalue > LEVEL:
        return (
            f"No evidence that {subject} is {how} anywhere: {p}. The strongest region is no more than chance."
        )
    significant = counted(sum(is_finding(region) for region in found.regions), "region")
    return f"Evidence that {subject} is {how} in {significant}: {p}{' or less' * (not found.n_reached)}."


def is_finding(region: ScanRegion) -> bool:
    return region.statistic > 0 and (region.pvalue is None or region.pvalue <= LEVEL)


def _figure(value: float) -> str:
    return (
        ""
        if math.isnan(value)
        else f"{value:,.0f}"
        if abs(value) >= 1000 or value % 1 == 0
        else f"{value:.4g}"
    )


def _table(found: Scan) -> list[str]:
    is_mean = found.kind == "numbers"
    rows = [["region", "", "rows", "mean" if is_mean else "observed", "expected", "ratio", "log LR", "p"]]
    for number, it in enumerate(found.regions, 1):
        figures = map(_figure, (it.n_rows, it.observed, it.expected, it.ratio, it.statistic))
        rows.append([str(number), it.direction, *figures, "" if it.pvalue is None else f"{it.pvalue:.3g}"])
    columns = [column for place, column in enumerate(zip(*rows, strict=True)) if any(column[1:])]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return ["  ".join(row) for row in zip(*padded, strict=True)]


def _region(found: Scan, number: int, region: ScanRegion, with_intervals: bool) -> list[str]:
    several = len(found.outcome.measures) > 1
    lines = wrapped(f"Region {number}{f', for {_subject(found, region)}' * several}: {region.description}")
    if with_intervals and is_finding(region) and not math.isnan(region.estimate):
        low, high = region.confidence_interval(1 - LEVEL)
        what = "shift of the mean" if found.kind == "numbers" else "ratio"
        lines += wrapped(
            f"Allowing for the search, its true {what} is about {region.estimate:.3g} "
            f"({1 - LEVEL:.0%} interval {low:.3g} to {high:.3g}).",
            2,
        )
    return lines


def _method(found: Scan) -> list[str]:
    *others, last = found.families
    families = f"{', '.join(others)} and {last}, each judged against its own null," if others else last
    whole = "population" if found.kind == "counts" else "rows"
    limit = f" that hold at most {100 * found.max_share:g}% of the {whole}" * (found.max_share < 1)
    first = found.regions[0]
    sure = "is proven the best" if found.optimal else "is the best found"
    notes = [
        f"The scan searched {families}{limit}. Region 1 {sure} among {first.family_name}.",
        " ".join(wording.design_notes(found.study)),
    ]
    if found.kind == "numbers" and found.outcome.min_size > 1:
        depth = math.ceil(found.outcome.min_size)
        notes[0] += f" The {depth} most extreme values at each end count as equal, so no outlier decides."
    if found.pvalue is not None:
        search = (
            f"The p-values allow for the search, and rest on the {found.search} one: {found.search_method}."
        )
        notes += [search, " ".join(wording.resampling_notes(found))]
    return [line for note in notes for line in wrapped(note)]


def _summarise(found: Scan, with_intervals: bool) -> str:
    regions = [_region(found, *numbered, with_intervals) for numbered in enumerate(found.regions, 1)]
    parts = [
        wrapped(_answer(found)),
        _table(found),
        [line for lines in regions for line in lines],
        _method(found),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts)
