"""The null distribution, counts by generator size, and the bounds side by side."""

import math
from typing import Any

import numpy as np
import pandas as pd

from optsup.capacity.counting import Count
from optsup.core.errors import InputError
from optsup.core.magnitudes import scientific
from optsup.inference.calibration import critical_value
from optsup.inference.results import Supremum, TwoSampleTest
from optsup.plotting.style import BLUE, COLOURS, GREY, MARKERS, VERMILLION, legend_below

_STATISTIC = {"two-sided": "D", "greater": "D+", "less": "\u2212D\u2212"}


def draw_null(test: Supremum, ax: Any) -> None:
    if not isinstance(test, TwoSampleTest) or not test.n_resamples:
        raise InputError("There is no null distribution to draw. Run two_sample_test with resamples.")
    null = test.null_distribution
    if not test.null_is_exact and not test.exact_null:
        raise InputError("The null distribution holds only bounds. Run the test with exact_null=True.")
    label = f"{len(null):,} {'labellings' if test.enumerated else 'resamples'}"
    ax.hist(null, _bins(null), color=GREY, label=label + ", some only bounded" * (not test.null_is_exact))
    if math.isfinite(critical := critical_value(null, test.enumerated, 0.05)):
        ax.axvline(critical, color=BLUE, linestyle="--", label=f"5% critical value {critical:.3f}")
    ax.axvline(
        test.statistic,
        color=VERMILLION,
        linewidth=2,
        label=f"observed {test.statistic:.3f}, p = {test.pvalue:.2g}",
    )
    ax.set(xlabel=f"{_STATISTIC[test.alternative]} under the null hypothesis", ylabel="resamples")
    legend_below(ax)


def _bins(values: Any) -> Any:
    """Edges that hold equally many steps of a discrete statistic, which would otherwise show false combs."""
    distinct = np.unique(values)
    step = max(np.diff(distinct).min(initial=0.05), 1e-6)
    width = step * math.ceil(max(np.ptp(values), step) / min(30, 2 + len(values) ** 0.5) / step)
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)


def _powers_of_ten(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(integer=True))
    axis.set_major_formatter(lambda power, _: f"$10^{{{power:.0f}}}$" if power else "1")


def _count(count: Count, ax: Any) -> None:
    if count.by_size is None:
        raise InputError(
            "This count has no sizes to draw. For a closure system, method 'smc' estimates them."
        )
    sizes = [size for size, number in enumerate(count.by_size) if number]
    ax.plot(sizes, [math.log10(count.by_size[size]) for size in sizes], color=BLUE, marker="o", markersize=4)
    _powers_of_ten(ax.yaxis)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="size of the generator", ylabel=count.by_size_of)
    ax.set_title(f"{scientific(count.value)} sets ({count.kind})", loc="left", fontsize="medium")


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
