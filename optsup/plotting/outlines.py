"""A shapely geometry on matplotlib axes."""

from typing import Any

import numpy as np

from optsup.core.arrays import Floats
from optsup.plotting.scene import Mark
from optsup.regions.shape import rectangle

_SOLID = {"dash_offset": 0, "dash_list": None}


def draw_outline(geometry: Any, mark: Mark, ax: Any, is_filled: bool) -> None:
    """One patch for the areas, and strokes and rings for the parts that have none."""
    import shapely
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path
    from matplotlib.patheffects import withStroke, withTickedStroke

    parts = shapely.get_parts(shapely.get_parts(shapely.orient_polygons(geometry)))
    parts = parts[~shapely.is_empty(parts)]
    rings = [Path(_traced(ring, ax), closed=True) for ring in shapely.get_rings(parts)]
    look = {
        "linestyle": mark.line,
        "linewidth": 1.6 if mark.is_finding else 0.9,
        "zorder": 1 if is_filled and not mark.number else 3,
    }
    # On shading, a white edge keeps a line apart from bins of its own colour.
    effects: list[Any] = (
        [] if is_filled else [withStroke(linewidth=look["linewidth"] + 1.4, foreground="white", alpha=0.8)]
    )
    face = (mark.colour, 0.12) if is_filled and mark.is_finding else "none"
    view = rectangle(np.array([ax.get_xlim(), ax.get_ylim()]))
    if face == "none" and not view.covers(geometry):  # Ticks show on which side of an open line the set lies.
        effects.append(withTickedStroke(angle=90, spacing=14, length=0.3, linewidth=0.7, dashes=_SOLID))
    path = Path.make_compound_path(*rings) if rings else Path(np.empty((0, 2)))
    ax.add_artist(PathPatch(path, fc=face, ec=mark.colour, label=mark.caption, path_effects=effects, **look))
    for part in parts[shapely.get_dimensions(parts) < 2]:
        ring = {"marker": "o", "markersize": 13, "fillstyle": "none", "markeredgewidth": 1.6}
        ax.plot(
            *_traced(part, ax).T, color=mark.colour, **look, **(ring if part.geom_type == "Point" else {})
        )
    number_at(shapely.get_coordinates(geometry & view), mark, ax)


def _traced(line: Any, ax: Any) -> Floats:
    """The corners; on a compressed scale, with enough points between them to bend."""
    corners = np.array(line.coords)
    if ax.get_xscale() == ax.get_yscale() == "linear":
        return corners
    shares = np.unique(np.r_[0, (ends := np.geomspace(1e-4, 0.5, 25)), 1 - ends])[:, None]
    between = corners[:-1, None] + shares * np.diff(corners, axis=0)[:, None]
    return np.vstack([between.reshape(-1, 2), corners[-1:]])


def number_at(places: Floats, mark: Mark, ax: Any) -> None:
    """The region's number in the table, on its highest place."""
    if mark.number and len(places):
        top = places[places[:, 1] == places[:, 1].max()]
        at = (top[:, 0].min() + top[:, 0].max()) / 2, top[0, 1]
        badge = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": mark.colour, "lw": 1.2}
        look = {"ha": "center", "va": "center", "fontsize": "small", "weight": "bold", "bbox": badge}
        look["arrowprops"] = {"arrowstyle": "-", "color": mark.colour, "shrinkA": 0, "shrinkB": 0}
        ax.annotate(
            mark.number, at, (0, 12), textcoords="offset points", zorder=5, annotation_clip=False, **look
        )
