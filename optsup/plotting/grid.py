"""Columns with few values, as in a survey: one cell for each combination, further columns nested outside."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Ints, Mask
from optsup.plotting.outlines import draw_outline
from optsup.plotting.scales import cell_label
from optsup.plotting.scene import Mark, Scene
from optsup.plotting.style import colour_bar, plain

_MOST_ACROSS, _MOST_NESTED, _MOST_CAPTIONED = 20, 3, 9
# Points of text that each nested column adds to an axis.
_NESTING = 15
# Characters that fit along each axis.
_ROOM = (55, 40)


def grid_sides(scene: Scene, columns: Sequence[int]) -> tuple[list[int], list[int]] | None:
    """The columns across and up, outermost first; None unless the leading two suit a grid."""
    levels, sides = scene.n_levels, ([columns[0]], [columns[1]])
    are_named = all(scene.rows.axes[j].categories or levels[j] <= 2 for j in columns[:2])
    if levels[list(columns[:2])].max() > _MOST_ACROSS:
        return None
    if not are_named and scene.frequency.sum() < 3 * len(scene.places(columns[:2])[0]):
        return None
    for column in columns[2:]:
        side = min(sides, key=lambda side: levels[side].prod())
        if len(side) < _MOST_NESTED and levels[side].prod() * levels[column] <= _MOST_ACROSS:
            side.append(column)
    across, up = (sorted(side, key=lambda j: (levels[j], j)) for side in sides)
    return across, up


def draw_grid(scene: Scene, sides: tuple[list[int], list[int]], ax: Any) -> None:
    columns, levels = [*sides[0], *sides[1]], scene.n_levels
    width, height = (int(levels[side].prod()) for side in sides)
    cell_of_row = np.ravel_multi_index(tuple(scene.ranks[:, columns].T), tuple(levels[columns]))
    is_filled = np.bincount(cell_of_row, minlength=width * height) > 0
    values, colours, name = scene.paint.shading(cell_of_row)
    shades = np.where(is_filled, np.resize(values, width * height), np.nan).reshape(width, height).T
    mesh = ax.pcolormesh(shades, edgecolors="white", linewidth=1, zorder=0, **colours)
    colour_bar(ax, mesh, name)
    ax.set(xlim=(0, width), ylim=(0, height))
    if max(width, height) <= _MOST_CAPTIONED:
        texts, meaning = scene.paint.captions(cell_of_row)
        for cell in np.flatnonzero(is_filled):
            is_dark = np.dot(mesh.to_rgba(values[cell])[:3], [0.3, 0.59, 0.11]) < 0.5
            look = {"color": "white" if is_dark else "black", "fontsize": 9 if max(width, height) < 7 else 7}
            ax.text(cell // height + 0.5, cell % height + 0.5, texts[cell], ha="center", va="center", **look)
        ax.set_title(meaning, loc="left", fontsize="small")
    cells = {j: scene.rows.axes[j].cells(np.unique(scene.rows.values[j])) for j in columns}
    table = pd.MultiIndex.from_product(cells.values(), names=[scene.rows.names[j] for j in columns]).to_frame(
        False
    )
    for number, mark in enumerate(scene.marks):
        inside, whole = (np.bincount(cell_of_row, it, width * height) for it in (mark.held, None))
        held = is_filled & (inside == whole)
        if mark.shape.columns and set(mark.shape.columns) <= set(table):
            held = mark.shape.holds(table)
        _draw_cells(
            mark, held.reshape(width, height), (~held & (inside > 0)).reshape(width, height), number, ax
        )
    for which, side in enumerate(sides):
        _label(ax, which, [scene.rows.names[j] for j in side], [cells[j] for j in side])
    ax.spines[:].set_visible(False)


def _draw_cells(mark: Mark, whole: Mask, part: Mask, number: int, ax: Any) -> None:
    import shapely

    x, y = np.nonzero(whole)
    # Each outline lies a little inside its cells, so that neighbours and overlaps show both.
    inset = min(0.3, 0.007 * min(whole.shape) * (1 + 1.5 * (number % 2)))
    outline = shapely.union_all(shapely.box(x, y, x + 1, y + 1)).buffer(-inset, join_style="mitre")
    draw_outline(outline, mark, ax, is_filled=False)
    if part.any():
        x, y = np.nonzero(part)
        look = {"color": mark.colour, "edgecolors": "white", "linewidths": 0.6, "zorder": 3}
        ax.scatter(x + 0.16, y + 0.82 - 0.21 * (number % 4), 22, label="only some rows of the cell", **look)


def _label(ax: Any, which: int, names: Sequence[str], cells: Sequence[Sequence[Any]]) -> None:
    side, counts = (ax.xaxis, ax.yaxis)[which], [len(it) for it in cells]
    total, pad = math.prod(counts), 3.0
    for depth in reversed(range(len(names))):
        step = math.prod(counts[depth + 1 :])
        labels = [cell_label(cell) for cell in cells[depth]] * math.prod(counts[:depth])
        named = [f"{plain(names[depth])}: {label}" for label in labels]
        labels = named if step > 1 and max(map(len, named)) * len(named) <= _ROOM[which] else labels
        longest = max(map(len, labels))
        # Labels run along the axis where they have room, and across it where they have not.
        is_along = longest * len(labels) <= _ROOM[which] and (not which or step > 1)
        own = side
        if depth < len(names) - 1:
            outer = (ax.secondary_xaxis, ax.secondary_yaxis)[which](("bottom", "left")[which])
            outer.spines[:].set_visible(False)
            own = (outer.xaxis, outer.yaxis)[which]
            lines: Ints = np.arange(step, total, step)
            (ax.vlines, ax.hlines)[which](lines, 0, 99, color="white", linewidth=6 - 1.5 * depth, zorder=0.5)
        look = {"rotation": 90 * (is_along == bool(which)), "fontsize": "small"}
        own.set_ticks(np.arange(step / 2, total, step), labels, **look, **({"va": "center"} if which else {}))
        own.set_tick_params(length=0, pad=pad)
        pad += _NESTING if is_along else 8 + 5 * longest
    own.set_label_text(", within ".join(plain(name) for name in reversed(names)))
