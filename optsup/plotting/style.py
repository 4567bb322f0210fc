"""The look that all plots share: Okabe-Ito colours, each backed by a marker or line style of its own."""

from typing import Any

from optsup.core.errors import InputError

BLUE, VERMILLION, GREEN, ORANGE, PURPLE, GREY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#999999",
)
# For outlines over shading in blue and vermillion.
NAVY, BROWN = "#00334F", "#6B2600"
COLOURS = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE)
MARKERS = ("o", "^", "s", "D", "v")
LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def axes(ax: Any = None) -> Any:
    """`ax`, or the axes of a new figure that is one column of a paper wide."""
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError:
            raise InputError("Plots need matplotlib: pip install matplotlib") from None
        ax = pyplot.subplots(figsize=(6, 4.5), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def fit_height(figure: Any) -> None:
    """Cut the blank space above and below a wide map, if that is all that `figure` shows."""
    if len(figure.axes) == 1 and (ax := figure.axes[0]).get_aspect() != "auto":
        figure.draw_without_rendering()
        figure.set_figheight(min(figure.get_figheight(), ax.get_tightbbox().height / figure.dpi + 0.4))


def plain(text: object) -> str:
    """Users' text, safe from being read as a formula or, by a leading underscore, hidden from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def legend_below(ax: Any) -> None:
    """Outside the axes and their labels, where it hides no data."""
    from matplotlib.transforms import ScaledTranslation

    if not (labels := ax.get_legend_handles_labels()[1]):
        return
    depths = [box.y0 - it.bbox.y0 for it in (ax, *ax.child_axes) if (box := it.xaxis.get_tightbbox())]
    below = ScaledTranslation(0, min(depths, default=0) / ax.figure.dpi, ax.figure.dpi_scale_trans)
    widest = max(len(line) for label in labels for line in label.splitlines())
    look = {"ncols": 2 if widest <= 42 else 1, "frameon": False, "fontsize": "small"}
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=ax.transAxes + below, **look)


def colour_bar(ax: Any, shaded: Any, name: str) -> None:
    """Beside the axes and as tall as they are, on a map too. Arrows show that values lie past its ends."""
    values = shaded.get_array()
    past = (values.min() < shaded.norm.vmin - 1e-9) + 2 * (values.max() > shaded.norm.vmax + 1e-9)
    ends = ("neither", "min", "max", "both")[past]
    bar = ax.figure.colorbar(shaded, cax=ax.inset_axes([1.03, 0, 0.035, 1]), extend=ends)
    bar.set_label(name, fontsize="small")
    bar.ax.tick_params(labelsize="small")
    bar.outline.set_linewidth(0.4)
