"""The regions of a test or a scan, in the picture that suits the data."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.errors import InputError, require_choice
from optsup.core.tables import column_position
from optsup.families.base import Family
from optsup.families.unions import kinds
from optsup.inference import summary
from optsup.inference.results import Supremum
from optsup.inference.scans import results as scans
from optsup.inference.scans.results import Scan, ScanRegion
from optsup.plotting.grid import draw_grid, grid_sides
from optsup.plotting.outlines import number_at
from optsup.plotting.paints import Means, Paint, Shares
from optsup.plotting.plane import draw_plane
from optsup.plotting.scales import cell_label, lay_out
from optsup.plotting.scene import Mark, Scene
from optsup.plotting.significance import draw_null, draw_test_null, is_ceiling, pvalue_text
from optsup.plotting.style import BROWN, COLOURS, LINES, NAVY, legend_below, plain
from optsup.regions.points import Points

_KINDS = ("regions", "stability", "null")
_MOST_REGIONS = 8


def _comparison(
    result: Supremum, ax: Any, kind: str = "regions", columns: Sequence[Any] | None = None
) -> None:
    require_choice("kind", kind, _KINDS)
    if kind == "null":
        return draw_test_null(result, ax)
    groups, names = result.groups, (plain(result.groups.names[0]), plain(result.groups.names[1]))
    sides = [(side, it) for side, it in enumerate((result.plus, result.minus)) if it and it.value]
    marks = [
        Mark(
            region.shape,
            region.members,
            f"{names[side]} ahead: {_difference(side, region)}"
            + " (may be chance)" * (not summary.is_finding(region)),
            COLOURS[side],
            LINES[side],
            is_best=region is result.best,
            is_finding=summary.is_finding(region),
        )
        for side, region in sides
    ]
    counted, rows = result.tester.groups, _rows_of(result.family)
    counts = np.array([counted.is_first, ~counted.is_first]) * counted.frequency
    paint: Paint = Shares(counts * counted.row_shares, counts, names)
    if kind == "stability":
        paint = _stability(result.best, groups.frequency, rows)
        marks = [replace(mark, colour="black") for mark in marks if mark.is_best]
    if rows is not None:
        return _draw(rows, groups.frequency, paint, marks, columns, ax)
    assert isinstance(paint, Shares)
    shares = [[100 * share for share in region.shares] for _, region in sides]
    _bars(marks, shares, [paint.label(0), paint.label(1)], ax, "{:.1f}%")
    ax.set(xlim=(0, 112), xticks=range(0, 101, 20), xlabel="share of the group in the set (%)")
    legend_below(ax)


def _difference(side: int, region: Any) -> str:
    if side == 0:
        return f"D+ {'=' if region.optimal else '≥'} {region.value:.3f}"
    return "D\u2212 " + ("=" if region.optimal else "≤") + f" \u2212{region.value:.3f}"


def _scan(
    found: Scan, ax: Any, kind: str = "regions", columns: Sequence[Any] | None = None, region: int = 1
) -> None:
    require_choice("kind", kind, _KINDS)
    if kind == "null":
        name = "log likelihood ratio" if len(found.families) == 1 else "log likelihood ratio, standardised,"
        return draw_null(found, found.tested_statistic, f"largest {name}", ax)
    listed = [(number, it) for number, it in enumerate(found.regions, 1) if it.statistic > 0]
    marks = [
        Mark(
            it.shape,
            it.members,
            _finding(found, number, it),
            BROWN if it.direction == "high" else NAVY,
            "-" if scans.is_finding(it) else "--",
            str(number),
            is_best=number == 1,
            is_finding=scans.is_finding(it),
        )
        for number, it in listed[:_MOST_REGIONS]
    ]
    if len(listed) > len(marks):
        ax.set_title(f"The first {len(marks)} of {len(listed)} regions", loc="right", fontsize="small")
    frequency = found.by_row["frequency"].to_numpy(np.int64)
    paint, rows = _outcome(found, frequency), _rows_of(found.family)
    if kind == "stability":
        require_choice("region", region, tuple(range(1, len(marks) + 1)))
        paint = _stability(listed[region - 1][1], frequency, rows)
        marks = [replace(marks[region - 1], colour="black")]
    if rows is not None:
        return _draw(rows, frequency, paint, marks, columns, ax)
    _bars(marks, [(it.observed, it.expected) for _, it in listed[: len(marks)]], ["observed", "expected"], ax)
    subject = "each region's label" if len(found.outcome.measures) > 1 else _subject(found)
    ax.set_xlabel({"numbers": "mean of ", "labels": "rows with "}.get(found.kind, "") + subject)
    ax.margins(x=0.12)
    legend_below(ax)


def _subject(found: Scan) -> str:
    return plain(found.outcome.name) + f" = {cell_label(found.regions[0].label)}" * (found.kind == "labels")


def _finding(found: Scan, number: int, region: ScanRegion) -> str:
    size = f"mean {region.observed:.3g}" if found.kind == "numbers" else f"ratio {region.ratio:.3g}"
    label = f"{cell_label(region.label)} " * (len(found.outcome.measures) > 1)
    if region.pvalue is None:
        return f"{number}: {label}{size}"
    at_most = found.n_undecided > 0 or (is_ceiling(found) and region.pvalue == found.pvalue)
    return f"{number}: {label}{size}, {pvalue_text(region.pvalue, at_most)}"


def _outcome(found: Scan, frequency: Ints) -> Means:
    rows, observed, expected = (
        found.by_row[frequency > 0][["frequency", "observed", "expected"]].to_numpy(float).T
    )
    name = _subject(found)
    if found.kind == "numbers":
        return Means(observed, rows, f"mean of {name}", centre=expected.sum() / rows.sum())
    ratios = Means(observed, expected, f"{name}:\nobserved / expected", "expected", 1.0)
    if found.kind == "counts":
        return ratios
    counts = np.rint([rows - observed, observed]).astype(np.int64)
    return replace(
        ratios, groups=Shares(counts / counts.sum(axis=1, keepdims=True), counts, ("others", name))
    )


def _stability(region: Any, frequency: Ints, rows: Points | None) -> Means:
    if rows is None:
        raise InputError("These sets have no coordinates to shade. Read each row's share from .stability.")
    kept = frequency > 0
    shares = np.asarray(region.stability)[kept]
    if np.isnan(shares).all():
        raise InputError("There were too few rows, or too little time, to refit the set.")
    return Means(
        shares * frequency[kept], frequency[kept].astype(float), "share of refits\nthat hold the row"
    )


def _rows_of(family: Family) -> Points | None:
    """Each row in every column that the family, or any family in a union, has as a coordinate."""
    columns = {
        axis: values[part.point_of_row]
        for part in (kinds(family) if family.coordinates is None else [family])
        if part.coordinates is not None
        for axis, values in zip(part.coordinates.axes, part.coordinates.values, strict=True)
    }
    axes = tuple({axis.name: axis for axis in columns}.values())
    return Points(axes, [columns[axis] for axis in axes]) if axes else None


def _draw(rows: Points, frequency: Ints, paint: Paint, marks: Sequence[Mark], columns: Any, ax: Any) -> None:
    """`paint` is on the rows of positive `frequency`, and `marks` are on all."""
    kept = frequency > 0
    rows = rows.points(kept)
    scene = Scene(rows, frequency[kept], paint, [replace(it, held=it.held[kept]) for it in marks])
    if columns is None:
        shown = scene.telling_columns()
    else:
        named = [columns] if isinstance(columns, str | int) else columns
        if not (shown := list(dict.fromkeys(column_position(it, rows.names) for it in named))):
            raise InputError("columns is empty. Name one or two, or leave it out.")
    if len(shown) == 1:
        _line(scene, shown[0], ax)
    elif sides := grid_sides(scene, shown if columns else sorted(shown[:2]) + shown[2:]):
        draw_grid(scene, sides, ax)
    else:
        if columns is None:
            # A column with few values makes a poor axis, but a good set of slices.
            shown = sorted(sorted(shown[:3], key=lambda j: scene.n_levels[j] <= len(LINES))[:2])
        draw_plane(scene, shown[:2], ax)
    legend_below(ax)


def _line(scene: Scene, column: int, ax: Any) -> None:
    axis = scene.rows.axes[column]
    x = axis.positions(scene.rows.values[column])
    lay_out(ax.xaxis, axis, x)
    levels, level_of_row = np.unique(x, return_inverse=True)
    scene.paint.curves(ax, levels, level_of_row)
    for number, mark in enumerate(scene.marks):
        # Above the axes, a bar over each run of values at which the set has rows.
        held = np.bincount(level_of_row, mark.held) > 0
        if set(mark.shape.columns) - {axis.name}:
            held[held.argmax() : len(held) - held[::-1].argmax()] = True
        starts, ends = np.flatnonzero(np.diff(np.r_[0, held, 0])).reshape(-1, 2).T
        runs = np.column_stack([levels[starts], levels[ends - 1], np.full(len(starts), np.nan)]).ravel()
        height = 1.02 + 0.025 * (0 if mark.number else number)
        look = {"color": mark.colour, "lw": 3, "marker": "|", "markersize": 8, "mew": 1.5, "clip_on": False}
        ax.plot(
            runs, np.full(len(runs), height), transform=ax.get_xaxis_transform(), label=mark.caption, **look
        )
        number_at(
            np.array([[at, ax.get_ylim()[1] + 0.03 * np.ptp(ax.get_ylim())] for at in runs[:2]]), mark, ax
        )


def _bars(
    marks: Sequence[Mark],
    pairs: Sequence[Sequence[float]],
    labels: Sequence[str],
    ax: Any,
    form: str = "{:,.4g}",
) -> None:
    """Without coordinates: each set in words, above two numbers."""
    for side, label in enumerate(labels):
        look = {"color": COLOURS[side], "hatch": ("", "//")[side], "edgecolor": "white", "label": label}
        bars = ax.barh(np.arange(len(marks)) + 0.2 * side, [pair[side] for pair in pairs], 0.19, **look)
        ax.bar_label(bars, fmt=form, padding=3, fontsize="small")
    for place, mark in enumerate(marks):
        lines = 4 if len(marks) < 3 else 2 if len(marks) < 5 else 1
        rule = textwrap.fill(mark.shape.text, 85, break_on_hyphens=False, max_lines=lines, placeholder=" ...")
        at = {"transform": ax.get_yaxis_transform(), "va": "bottom", "fontsize": "small"}
        ax.text(0.01, place - 0.12, f"{mark.caption}\n{plain(rule)}", **at)
    ax.set(yticks=[], ylim=(max(len(marks), 1) - 0.6, -0.6))
    if not marks:
        ax.text(0.5, 0.5, "No set shows a difference.", transform=ax.transAxes, ha="center")


PLOTS = {Supremum: _comparison, Scan: _scan}
