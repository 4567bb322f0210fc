"""Rows in two columns, as markers or as shaded bins, under the outlines of the regions."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optsup.core.arrays import Floats, Ints
from optsup.core.sphere import longitude_position
from optsup.plotting.outlines import draw_outline, number_at
from optsup.plotting.scales import bin_edges, cell_label, lay_out, limits
from optsup.plotting.scene import Mark, Scene
from optsup.plotting.style import LINES, colour_bar, plain
from optsup.regions import Window

# With more places than this, markers hide each other.
_MOST_MARKERS = 2500
_FULL_BIN = 30
_PROJECTED = re.compile(r"(^|[\W_])([xy]|east|north)([\W_]|$|ing|coord)", re.IGNORECASE)


def draw_plane(scene: Scene, columns: Sequence[int], ax: Any) -> None:
    names = [scene.rows.names[j] for j in columns]
    axes, xy = [scene.rows.axes[j] for j in columns], scene.rows.positions(names)
    sides, aspect = (ax.xaxis, ax.yaxis), _as_map(scene, names, xy, ax)
    for side, axis, positions in zip(sides, axes, xy.T, strict=True):
        lay_out(side, axis, positions, may_compress=aspect is None)
    first, place_of_row = scene.places(columns)
    bounds = np.array([limits(ax.xaxis, xy[:, 0]), limits(ax.yaxis, xy[:, 1])])
    if is_binned := len(first) > _MOST_MARKERS:
        edges, place_of_row = _shade(scene, xy, ax)
    else:
        areas = scene.paint.markers(ax, xy[first], place_of_row)
    if aspect:
        ax.set_aspect(aspect)
        # Room for large markers and circles on a narrow map.
        sizes = np.ptp(bounds, axis=1) * [1, aspect]
        spare = np.maximum(0.04 * sizes.max(), (0.4 * sizes.max() - sizes) / 2) / [1, aspect]
        bounds = np.column_stack([xy.min(axis=0) - spare, xy.max(axis=0) + spare])
    # Unbounded shapes end outside the picture, and those that are only a little larger widen it.
    window = Window(axes, np.array([limits(it, ends, 0.25) for it, ends in zip(sides, bounds, strict=True)]))
    outlines = [mark.shape.outline(window) for mark in scene.marks]
    for outline in outlines:
        if outline is not None and window.frame.contains_properly(outline):
            ends = np.hstack([bounds, np.reshape(outline.bounds, (2, 2)).T])
            bounds = np.array([limits(it, own, 0.01) for it, own in zip(sides, ends, strict=True)])
    ax.set(xlim=bounds[0], ylim=bounds[1])
    left_out, is_shaded = [], bool(ax.child_axes)  # Colours come with a colour bar.
    for mark, outline in zip(scene.marks, outlines, strict=True):
        if outline is not None:
            draw_outline(outline & window.frame, mark, ax, is_filled=not is_shaded)
        elif not (mark.is_best or mark.number):  # Two large sets that are only marked would hide each other.
            left_out.append(mark)
        elif not _draw_slices(scene, mark, window, ax):
            if is_binned:
                _draw_majority(scene, mark, edges, place_of_row, ax)
            else:
                held = np.unique(place_of_row[mark.held])
                _draw_members(mark, xy[first[held]], areas[held], ax)
    for mark in left_out:
        ax.plot([], [], " ", label=f"{mark.caption} (not drawn)")


def _as_map(scene: Scene, names: Sequence[str], xy: Floats, ax: Any) -> float | None:
    """The aspect that keeps distances, if the columns are coordinates. Joins longitudes across 180."""
    lon = longitude_position(names)
    if spherical := [mark.shape for mark in scene.marks if mark.shape.is_spherical]:
        own = spherical[0].columns[:2]
        lon = names.index(own[0]) if set(own) == set(names) else lon
        if lon is not None:
            around = np.unique(xy[:, lon] % 360)
            west = around[(np.diff(around, append=around[0] + 360).argmax() + 1) % len(around)]
            xy[:, lon] = (xy[:, lon] % 360 - west) % 360 + (west + 180) % 360 - 180
    if lon is not None and np.abs(xy[:, 1 - lon]).max() <= 90 and np.abs(xy[:, lon]).max() <= 540:
        if xy[:, lon].max() > 180:
            (ax.xaxis, ax.yaxis)[lon].set_major_formatter(
                lambda at, _: f"{at - 360 * (at > 180):g}".replace("-", "\u2212")
            )
        middle = (xy[:, 1 - lon].min() + xy[:, 1 - lon].max()) / 2
        return float(max(math.cos(math.radians(middle)), 0.1) ** (1 if lon else -1))
    width, height = np.ptp(xy, axis=0)
    return 1.0 if all(map(_PROJECTED.search, names)) and width / 4 < height < 4 * width else None


def _shade(scene: Scene, xy: Floats, ax: Any) -> tuple[list[Floats], Ints]:
    """Shade bins that hold enough rows each to rise above the noise. Returns their edges, and each row's."""
    n_bins = int(np.clip(1.2 * scene.frequency.sum() ** (1 / 3), 18, 60))
    edges = [bin_edges(side, it, n_bins) for side, it in zip((ax.xaxis, ax.yaxis), xy.T, strict=True)]
    across, up = (np.searchsorted(own[1:-1], it) for own, it in zip(edges, xy.T, strict=True))
    bin_of_row = up * (len(edges[0]) - 1) + across
    values, colours, name = scene.paint.shading(bin_of_row)
    grid = _gridded(np.where(scene.total(bin_of_row) > 0, values, np.nan), edges)
    sizes = scene.total(bin_of_row)
    if scene.paint.is_noisy and (sizes[sizes > 0] < _FULL_BIN).any():
        colours["alpha"] = np.nan_to_num(_gridded(np.clip(sizes / _FULL_BIN, 0.12, 1), edges))
        name += f" (paler below {_FULL_BIN} rows)"
    colour_bar(ax, ax.pcolormesh(*edges, grid, zorder=0, rasterized=True, **colours), name)
    return edges, bin_of_row


def _gridded(values: Floats, edges: Sequence[Floats]) -> Floats:
    grid = np.full((len(edges[1]) - 1, len(edges[0]) - 1), np.nan)
    grid.flat[: len(values)] = values
    return grid


def _draw_slices(scene: Scene, mark: Mark, window: Window, ax: Any) -> bool:
    """Where one more column with few values matters: the edge at each of them."""
    hidden = [name for name in mark.shape.columns if name not in window.names]
    if len(hidden) != 1 or hidden[0] not in scene.rows.names:
        return False
    if mark.number or scene.n_levels[j := scene.rows.names.index(hidden[0])] > len(LINES):
        return False
    cells = scene.rows.axes[j].cells(np.unique(scene.rows.values[j]))
    outlines = [mark.shape.outline(replace(window, fixed={hidden[0]: cell})) for cell in cells]
    if any(outline is None for outline in outlines):
        return False
    ax.set_title(mark.caption, loc="left", fontsize="medium")
    for cell, outline, line in zip(cells, outlines, LINES, strict=False):
        caption = f"the set where {plain(hidden[0])} = {cell_label(cell)}" + ": empty" * outline.is_empty
        draw_outline(outline, replace(mark, caption=caption, colour="black", line=line), ax, is_filled=False)
    return True


def _draw_members(mark: Mark, places: Floats, areas: Floats, ax: Any) -> None:
    look = {"marker": "s", "color": mark.colour, "alpha": 0.25, "linewidths": 0, "zorder": 1}
    ax.scatter(*places.T, 2 * areas + 30, **look)
    ax.scatter(
        [], [], 70, label=f"rows in the set; {mark.caption}" if not mark.number else mark.caption, **look
    )
    number_at(places, mark, ax)


def _draw_majority(scene: Scene, mark: Mark, edges: Sequence[Floats], bin_of_row: Ints, ax: Any) -> None:
    """The bins in which the set has at least half of the rows, or half of the greatest share that it has."""
    import shapely

    inside, sizes = scene.total(bin_of_row, mark.held), scene.total(bin_of_row)
    shares = inside / np.maximum(sizes, 1)
    level = np.floor(20 * np.quantile(shares, 0.9, weights=inside, method="inverted_cdf")) / 40 or 1e-9
    up, across = np.nonzero(_gridded(shares, edges) >= level)
    boxes = shapely.box(edges[0][across], edges[1][up], edges[0][across + 1], edges[1][up + 1])
    held = f"at least {100 * level:.3g}% of the rows" if level > 1e-9 else "some rows"
    caption = f"{mark.caption}\n(bins with {held} in the set)"
    draw_outline(shapely.union_all(boxes), replace(mark, caption=caption), ax, is_filled=False)
