"""How a column is laid out along an axis of a picture."""

from typing import Any

import numpy as np

from optsup.core.arrays import Floats
from optsup.core.axes import Axis
from optsup.core.tables import show
from optsup.plotting.style import plain

_MOST_NAMED = 25


def cell_label(cell: Any) -> str:
    return ("no", "yes")[cell] if isinstance(cell, bool) else plain(show(cell))


def lay_out(side: Any, axis: Axis, positions: Floats, may_compress: bool = True) -> None:
    """Name and tick `side`, a matplotlib axis, and compress a long tail that would squeeze the other rows."""
    from matplotlib import dates, ticker

    name = plain(axis.name)
    if axis.categories:
        places = range(0, len(axis.categories), 1 + len(axis.categories) // _MOST_NAMED)
        side.set_ticks(places, [cell_label(axis.categories[place]) for place in places])
    elif axis.kind in ("date", "datetime"):
        side.set_major_locator(locator := dates.AutoDateLocator(axis.zone, minticks=3, maxticks=7))
        side.set_major_formatter(dates.ConciseDateFormatter(locator, axis.zone))
    elif axis.kind == "time":
        side.set_major_formatter(lambda hours, _: "{:02.0f}:{:02.0f}".format(*divmod(round(60 * hours), 60)))
    elif axis.kind == "duration":
        name += f" ({axis.unit})"
    elif may_compress and (width := _bulk(positions)):
        getattr(side.axes, f"set_{side.axis_name}scale")("asinh", linear_width=width)
        side.set_ticks(_round_numbers(positions.min(), positions.max(), width))
        side.set_minor_locator(ticker.NullLocator())
        side.set_major_formatter(lambda value, _: f"{value:,.10g}".replace("-", "\u2212"))
        name += " (compressed scale)"
    elif (positions == np.rint(positions)).all():
        side.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    side.set_label_text(name)


def _bulk(positions: Floats) -> float:
    """The scale of the usual values, if nine in ten lie near 0 in a sixth of the range; else 0."""
    sizes = np.abs(positions[positions != 0])
    if len(sizes) < 50 or 6 * np.quantile(sizes, 0.9) > np.ptp(positions):
        return 0.0
    return float(np.median(sizes))


def _round_numbers(low: float, high: float, width: float) -> list[float]:
    powers = 10.0 ** np.arange(np.floor(np.log10(width)) - 1, np.log10(max(-low, high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        sizes = [size for size in np.outer(powers, steps).ravel() if size >= 0.5 * width]
        ticks = sorted(it for it in (0, *sizes, *np.negative(sizes)) if min(low, 0) <= it <= high)
        if len(ticks) <= (8 if high < 10**4 else 6):
            break
    return ticks[:: 1 + len(ticks) // 10]


def limits(side: Any, positions: Floats, margin: float = 0.04) -> Floats:
    """The range of `positions` with a margin, on the scale of `side`."""
    scale = side.get_transform()
    low, high = scale.transform(np.array([positions.min(), positions.max()]))
    pad = margin * (high - low) or max(0.5, 1e-9 * abs(high))
    return np.asarray(scale.inverted().transform(np.array([low - pad, high + pad])))


def bin_edges(side: Any, positions: Floats, n_bins: int) -> Floats:
    """Edges that look equally wide; midway between few or evenly spaced values, against stripes."""
    levels, scale = np.unique(positions), side.get_transform()
    if len(levels) == 1:
        return limits(side, levels)
    middles = np.r_[
        1.5 * levels[0] - levels[1] / 2, (levels[1:] + levels[:-1]) / 2, 1.5 * levels[-1] - levels[-2] / 2
    ]
    if len(levels) <= n_bins:
        return middles
    low, high = scale.transform(levels[[0, -1]])
    edges = scale.inverted().transform(np.linspace(low, high, n_bins + 1))
    step = np.diff(levels).min()
    if step * 20 * n_bins < np.ptp(levels) and np.diff(edges).min() > 5 * step:
        return np.asarray(edges)
    if side.get_scale() == "linear":
        width = step * np.ceil((edges[1] - edges[0]) / step)
        return np.arange(levels[0] - step / 2, levels[-1] + width, width)
    return np.unique(levels[0] + step * (np.r_[-1, np.rint((edges[1:] - levels[0]) / step)] + 0.5))
