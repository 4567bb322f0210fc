"""The null distribution, counts by generator size, and the bounds side by side."""

import math
from typing import Any

import numpy as np
import pandas as pd

from optsup.capacity.counting import Count
from optsup.core.errors import InputError, require_choice
from optsup.core.magnitudes import scientific
from optsup.core.words import counted
from optsup.inference.calibration import critical_value
from optsup.inference.results import Supremum, TwoSampleTest
from optsup.plotting.style import BLUE, COLOURS, GREY, MARKERS, VERMILLION, legend_below

_STATISTIC = {"two-sided": "D", "greater": "D+", "less": "\u2212D\u2212"}


def draw_test_null(test: Supremum, ax: Any) -> None:
    if not isinstance(test, TwoSampleTest):
        raise InputError("There is no null distribution to draw. Run two_sample_test with resamples.")
    name = _STATISTIC[test.alternative] + ", as the quick search finds it," * (test.search == "quick")
    draw_null(test, test.tested_statistic, name, ax)


def draw_null(result: Any, observed: float, name: str, ax: Any) -> None:
    if not result.n_resamples:
        raise InputError("There is no null distribution to draw. Run it again with resamples.")
    if not result.null_is_exact:
        remedy = "exact_null=True and enough time" if hasattr(result, "exact_null") else 'search="quick"'
        raise InputError(f"Some resamples have only bounds, not values to draw. Run it again with {remedy}.")
    null = result.null_distribution
    label = counted(len(null), "labelling" if result.enumerated else "resample")
    ax.hist(null, _bins(null), color=GREY, label=label)
    if math.isfinite(critical := critical_value(null, result.enumerated, 0.05)):
        ax.axvline(critical, color=BLUE, linestyle="--", label=f"5% critical value {critical:.3f}")
    label = f"observed {observed:.3f}, {pvalue_text(result.pvalue, is_ceiling(result))}"
    ax.axvline(observed, color=VERMILLION, linewidth=2, label=label)
    ax.locator_params(axis="y", integer=True)
    ax.set(xlabel=f"{name} under the null hypothesis", ylabel="resamples")
    legend_below(ax)


def is_ceiling(result: Any) -> bool:
    """Whether p is only bounded: no resample reached the statistic, or a search was left unfinished."""
    is_unproven = result.search == "exact" and not result.optimal
    return bool(result.n_undecided or is_unproven or not (result.n_reached or result.enumerated))


def pvalue_text(pvalue: float, at_most: bool) -> str:
    return f"p {'≤' if at_most else '='} {pvalue:.2g}"


def _bins(values: Any) -> Any:
    """Edges that hold equally many steps of a discrete statistic, which would otherwise show false combs."""
    distinct = np.unique(values)
    step = max(np.diff(distinct).min(initial=0.05), 1e-6)
    width = step * math.ceil(max(np.ptp(values), step) / min(30, 2 + len(values) ** 0.5) / step)
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)


def _powers_of_ten(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    def spelt(power: float, _: Any) -> str:
        if abs(power - round(power)) < 1e-9:
            return f"$10^{{{power:.0f}}}$" if round(power) else "1"
        return f"${10 ** (power % 1):.3g} \\times 10^{{{math.floor(power)}}}$"  # The range is under a decade.

    axis.set_major_locator(MaxNLocator(6, integer=True))
    axis.set_major_formatter(spelt)


def _count(count: Count, ax: Any, kind: str | None = None) -> None:
    require_choice("kind", kind, (None, "sizes", "spread"))
    if kind == "spread" or (kind is None and not (count.by_size or count.by_rows) and count.single_estimates):
        _spread(count, ax)
    elif series := count.by_size or count.by_rows:
        sizes = [size for size, number in enumerate(series) if number]
        ax.plot(sizes, [math.log10(series[size]) for size in sizes], color=BLUE, marker="o", markersize=4)
        _powers_of_ten(ax.yaxis)
        ax.locator_params(axis="x", integer=True)
        names = ("size of the generator", count.by_size_of) if count.by_size else ("rows in the set", "sets")
        ax.set(xlabel=names[0], ylabel=names[1])
    elif kind == "sizes":
        raise InputError(
            "This count has no sizes to draw. For a closure system, method 'smc' estimates them."
        )
    else:
        ends = [math.log10(end) for end in count.interval if 0 < end < math.inf]
        ax.plot(ends, [0] * len(ends), color=BLUE, marker="|", markersize=12)
        ax.plot(math.log10(count.value), 0, color=BLUE, marker="o")
        _powers_of_ten(ax.xaxis)
        ax.set(xlim=(0, 1.1 * max([math.log10(count.value), *ends]) + 1), yticks=[], xlabel="number of sets")
    ax.set_title(
        f"{scientific(count.value)} set{'s' * (count.value != 1)} ({count.kind})",
        loc="left",
        fontsize="medium",
    )


def _spread(count: Count, ax: Any) -> None:
    """The single estimates are far from normal: most lie well below their mean, and a few carry it."""
    if not count.single_estimates:
        raise InputError("This count was not sampled, so it has no spread. Use method 'mingen' or 'smc'.")
    powers = np.array(count.single_estimates)
    positive = powers[np.isfinite(powers)]
    zeros = f"; {len(powers) - len(positive):,} more are 0" * (len(positive) < len(powers))
    n_bins = int(np.clip(2 * len(positive) ** 0.5, 5, 50))
    ax.hist(positive, n_bins, color=GREY, label=counted(len(positive), "single estimate") + zeros)
    ax.axvline(math.log10(count.value), color=VERMILLION, linewidth=2, label=f"{count.kind} from all")
    if count.confidence_level and 0 < count.interval[0] <= count.interval[1] < math.inf:
        look = {
            "color": VERMILLION,
            "alpha": 0.15,
            "lw": 0,
            "label": f"{count.confidence_level:.0%} interval",
        }
        ax.axvspan(*map(math.log10, count.interval), **look)
    _powers_of_ten(ax.xaxis)
    ax.locator_params(axis="y", integer=True)
    ax.set(xlabel="number of sets, as one sample estimates it", ylabel="samples")
    legend_below(ax)


def _bounds(table: pd.DataFrame, ax: Any) -> None:
    if not {"log10_pvalue", "kind", "critical_value"} <= set(table.columns):
        raise InputError("The only table that can be drawn is that of compare_bounds.")
    places = np.arange(len(table))
    for number, kind in enumerate(table.kind[table.pvalue.notna()].unique()):
        rows = (table.kind == kind).to_numpy()
        style = {"color": COLOURS[number % 5], "marker": MARKERS[number % 5], "label": kind}
        ax.hlines(places[rows], table.log10_pvalue[rows], 0, color=GREY, linewidth=0.8, zorder=0)
        ax.scatter(table.log10_pvalue[rows], places[rows], s=50, clip_on=False, **style)
    for place, row in enumerate(table.itertuples()):
        text = row.kind if math.isnan(row.pvalue) else f"{row.pvalue:.2g}" if row.log10_pvalue > -300 else ""
        at = (0 if math.isnan(row.pvalue) else row.log10_pvalue, place)
        ax.annotate(text, at, (-7, 5), textcoords="offset points", ha="right", fontsize="small")
    ax.axvline(math.log10(0.05), color="black", linestyle=":", linewidth=1, label="5% level")
    _powers_of_ten(ax.xaxis)
    ax.set(
        xlim=(1.2 * np.nanmin([-2, *table.log10_pvalue]), 0), ylim=(len(table) - 0.5, -0.7), xlabel="p-value"
    )
    ax.set_yticks(places, table.index)
    legend_below(ax)


PLOTS = {Count: _count, pd.DataFrame: _bounds}
