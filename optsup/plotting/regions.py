"""The two groups, with the sets in which each most exceeds the other."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Floats
from optsup.core.axes import Axis
from optsup.core.errors import require_choice
from optsup.core.tables import column_position, is_ordered, show
from optsup.inference.results import Region, Supremum
from optsup.plotting.significance import draw_null
from optsup.plotting.style import COLOURS, LINES, MARKERS, legend_below, plain


def _draw(result: Supremum, ax: Any, kind: str = "regions", columns: Sequence[Any] | None = None) -> None:
    require_choice("kind", kind, ("regions", "null"))
    if kind == "null":
        draw_null(result, ax)
    elif result.family.coordinates is None:
        _shares(result, ax)
    else:
        frame = result.family.coordinates.frame()
        wanted = (
            range(frame.shape[1])
            if columns is None
            else [column_position(it, frame.columns) for it in columns]
        )
        shown = frame.iloc[:, list(wanted)[:2]]
        (_line if shown.shape[1] == 1 else _plane)(result, shown, ax)
        for axis, (name, column) in zip((ax.xaxis, ax.yaxis), shown.items(), strict=False):
            axis.set_label_text(plain(name))
            if is_ordered(column):
                axis.set_ticks(range(len(column.cat.categories)), map(plain, column.cat.categories))
        legend_below(ax)


def ordinal_values(frame: pd.DataFrame) -> list[Floats]:
    return [axis.positions(values) for axis, values in (Axis.of(column) for _, column in frame.items())]


def _sides(result: Supremum) -> list[tuple[int, Region, str]]:
    """For each side with a difference: the group that is ahead, its region, and a caption."""
    return [
        (
            side,
            region,
            f"{plain(result.groups.names[side])} ahead: {symbol} {relation} {sign}{region.value:.3f}",
        )
        for side, (region, symbol, sign) in enumerate(
            [(result.plus, "D+", ""), (result.minus, "D\u2212", "\u2212")]
        )
        if region and region.value
        for relation in ["=" if region.optimal else "\u2265\u2264"[side]]
    ]


def _group_label(result: Supremum, side: int) -> str:
    return f"{plain(result.groups.names[side])} (n = {result.sizes[side]:,})"


def _line(result: Supremum, frame: pd.DataFrame, ax: Any) -> None:
    x = ordinal_values(frame)[0][result.family.point_of_row]
    for side, own in enumerate((result.groups.is_first, ~result.groups.is_first)):
        style = {"color": COLOURS[side], "linestyle": LINES[side], "label": _group_label(result, side)}
        ax.ecdf(x[own], result.groups.mass[own].astype(float), **style)
    for side, region, caption in _sides(result):
        ends = x[region.members].min(), x[region.members].max()
        ax.plot(
            ends, [1.04 + 0.04 * side] * 2, color=COLOURS[side], marker=MARKERS[side], lw=3, label=caption
        )
    ax.set_ylim(0, 1.12)
    ax.set_ylabel("share of the group at or below")


def _plane(result: Supremum, frame: pd.DataFrame, ax: Any) -> None:
    family = result.family
    assert family.coordinates is not None
    points = np.column_stack(ordinal_values(frame)).astype(float)
    size = float(np.clip(6000 / family.n_points, 6, 24))
    # Rings and smaller triangles, so that a place with both groups shows both.
    styles = {"facecolors": "none", "s": 1.2 * size, "linewidths": 0.8}, {"s": 0.8 * size, "linewidths": 0}
    for side, own in enumerate((result.groups.is_first, ~result.groups.is_first)):
        look = {"color": COLOURS[side], "marker": MARKERS[side], "rasterized": len(points) > 5000}
        ax.scatter(*points[family.points_of(own)].T, label=_group_label(result, side), **look, **styles[side])
    limits, hidden = (
        np.array([ax.get_xlim(), ax.get_ylim()]),
        family.coordinates.frame().drop(columns=frame.columns),
    )
    for side, region, caption in _sides(result):
        outline = None if hidden.shape[1] else _outline(region.details, frame, limits)
        if outline is not None:
            style = {"ec": COLOURS[side], "ls": LINES[side], "lw": 1.6, "zorder": 0}
            ax.fill(*outline.T, fc=(COLOURS[side], 0.12), label=caption, **style)
        elif region is not result.best:  # Two marked sets would hide each other.
            continue
        elif (
            "minimal" in region.details and hidden.shape[1] == 1 and hidden.iloc[:, 0].nunique() <= len(LINES)
        ):
            _staircases(region.details, frame, hidden.iloc[:, 0], limits, ax)
            ax.set_title(caption, loc="left", fontsize="medium")
        else:
            style = {"marker": "s", "facecolors": "none", "edgecolors": "black", "linewidths": 0.7}
            ax.scatter(
                *points[family.points_of(region.members)].T,
                s=3.5 * size,
                label=f"set with {caption}",
                **style,
            )
        if "minimal" in region.details:
            ax.scatter(
                *_positions(region.details["minimal"], frame).T, s=30, marker="s", color="black", zorder=3
            )
    ax.set(xlim=limits[0], ylim=limits[1])


def _staircases(
    details: dict[str, Any], frame: pd.DataFrame, third: pd.Series, limits: Floats, ax: Any
) -> None:
    """An upset in three columns, as its edge at each level of the third."""
    corners: list[dict[str, Any]] = []
    levels = third.drop_duplicates().sort_values(ascending=third.name not in details["descending"])
    for level, line in zip(levels.tolist(), LINES, strict=False):
        if corners := corners + [corner for corner in details["minimal"] if corner[third.name] == level]:
            edge = _outline({**details, "minimal": corners}, frame, limits)
            assert edge is not None
            ax.plot(
                *edge[:-1].T,
                color="black",
                ls=line,
                lw=1.2,
                label=plain(f"edge at {third.name} = {show(level)}"),
            )


def _positions(records: list[dict[str, Any]], frame: pd.DataFrame) -> Floats:
    table = pd.DataFrame(
        {name: pd.Series([it[name] for it in records], dtype=frame[name].dtype) for name in frame}
    )
    return np.column_stack(ordinal_values(table)).astype(float)


def _outline(details: dict[str, Any], frame: pd.DataFrame, limits: Floats) -> Floats | None:
    """The region as a polygon, if its description has a shape."""
    if "corners" in details:
        return _positions(details["corners"], frame)
    if details.get("intervals"):
        box = limits.copy()
        for ends, name in zip(box, frame, strict=True):
            for end, value in enumerate(details["intervals"].get(name, ())):
                if value is not None:
                    ends[end] = _positions([{name: value}], frame[[name]])[0, 0]
        return np.column_stack([box[0, [0, 1, 1, 0]], box[1, [0, 0, 1, 1]]])
    if "minimal" in details:
        signs = np.where(frame.columns.isin(details["descending"]), -1, 1)
        corners, far = _positions(details["minimal"], frame) * signs, (limits * signs[:, None]).max(axis=1)
        x, y = corners[np.argsort(corners[:, 0])].T
        y = np.minimum.accumulate(y)
        return np.asarray(
            np.column_stack([np.repeat([*x, far[0]], 2), np.roll(np.repeat([*y, far[1]], 2), 1)]) * signs
        )
    return None


def _shares(result: Supremum, ax: Any) -> None:
    """Without coordinates: each group's share of each best set."""
    sides = _sides(result)
    for group in range(2):
        shares = [100 * region.shares[group] for _, region, _ in sides]
        style = {"color": COLOURS[group], "hatch": ("", "//")[group], "edgecolor": "white"}
        bars = ax.barh(
            np.arange(len(sides)) + 0.22 * group, shares, 0.2, label=_group_label(result, group), **style
        )
        ax.bar_label(bars, fmt="%.1f%%", padding=3)
    for place, (_, region, caption) in enumerate(sides):
        rule = textwrap.fill(
            plain(region.description), 70, break_on_hyphens=False, max_lines=4, placeholder=" ..."
        )
        ax.text(1, place - 0.13, f"{caption}\n{rule}", va="bottom", fontsize="small")
    ax.set(xlim=(0, 112), xticks=range(0, 101, 20), yticks=[], ylim=(max(len(sides), 1) - 0.5, -0.6))
    ax.set_xlabel("share of the group in the set (%)")
    if sides:
        legend_below(ax)


PLOTS = {Supremum: _draw}
