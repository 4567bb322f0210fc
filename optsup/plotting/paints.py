"""The quantity behind the regions, as markers, as shading or as curves: two groups, or a mean of any kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.core.arrays import Floats, Ints
from optsup.plotting.style import BLUE, COLOURS, GREY, LINES, MARKERS, VERMILLION, colour_bar

_MOST_STEPS = 2000


@dataclass(frozen=True, eq=False)
class Shares:
    """Two groups. Each array is groups x rows: what a row adds to its group's share and size."""

    shares: Floats
    counts: Ints
    names: tuple[str, str]
    is_noisy = False

    def label(self, side: int) -> str:
        return f"{self.names[side]} (n = {self.counts[side].sum():,})"

    def _by(self, group_of_row: Ints) -> Floats:
        return np.array([np.bincount(group_of_row, own) for own in self.shares])

    def shading(self, group_of_row: Ints) -> tuple[Floats, dict[str, Any], str]:
        """A value for each group of rows, how to colour it, and what it is."""
        first, second = 100 * self._by(group_of_row)
        # Among many bins, a few crowded ones must not leave all others pale.
        reach = np.quantile(np.abs(first - second)[first + second > 0], 0.985, method="higher")
        colours = _diverging(0, reach or np.abs(first - second).max(), VERMILLION, BLUE)
        return first - second, colours, f"share of {self.names[0]} minus\nshare of {self.names[1]} (% points)"

    def captions(self, group_of_row: Ints) -> tuple[list[str], str]:
        """A text for each group of rows, and what it says."""
        texts = [f"{first:.1%}\n{second:.1%}" for first, second in self._by(group_of_row).T]
        return texts, f"Upper figure: share of {self.label(0)}\nLower figure: share of {self.label(1)}"

    def markers(self, ax: Any, places: Floats, place_of_row: Ints) -> Floats:
        """Draw each place, and return the area of its markers."""
        # In rows of average weight, so that survey weights show as counts do.
        sizes = self._by(place_of_row) * self.counts.sum(axis=1, keepdims=True)
        areas = _areas(sizes, len(places))
        # Rings and smaller triangles, so that a place with both groups shows both.
        looks = {"facecolors": "none", "linewidths": 0.8}, {"linewidths": 0, "alpha": 0.85}
        for side in np.argsort(-self.counts.sum(axis=1), kind="stable"):
            style, own = {"color": COLOURS[side], "marker": MARKERS[side], **looks[side]}, sizes[side] > 0
            ax.scatter(*places[own].T, areas[side, own], zorder=2, **style)
        for side in range(2):
            ax.scatter(
                [], [], 24, color=COLOURS[side], marker=MARKERS[side], label=self.label(side), **looks[side]
            )
        _size_key(ax, sizes, areas, "rows")
        return np.asarray(areas.max(axis=0))

    def curves(self, ax: Any, levels: Floats, level_of_row: Ints) -> None:
        for side, shares in enumerate(np.cumsum(self._by(level_of_row), axis=1)):
            # Steps too small to see are merged.
            kept = np.unique(np.floor(shares * _MOST_STEPS), return_index=True)[1]
            x, y = np.r_[levels[0], levels[kept], levels[-1]], np.r_[0, shares[kept], shares[-1]]
            ax.step(x, y, where="post", color=COLOURS[side], ls=LINES[side], label=self.label(side))
        ax.set(ylim=(0, 1.03), ylabel="share of the group at or below")


@dataclass(frozen=True, eq=False)
class Means:
    """`totals` over `sizes`: observed over expected cases, or the mean of a number."""

    totals: Floats
    sizes: Floats
    name: str
    size_name: str = "rows"
    # The value that is nothing special. None is for a share from 0 to 1.
    centre: float | None = None
    # For rows that are each a case or not, and so show better as two kinds of marker.
    groups: Shares | None = None

    @property
    def is_noisy(self) -> bool:
        """Whether a few rows can give a strong colour by chance."""
        return self.centre is not None

    def _by(self, group_of_row: Ints) -> tuple[Floats, Floats]:
        sizes = np.bincount(group_of_row, self.sizes).astype(float)
        return np.bincount(group_of_row, self.totals) / np.where(sizes > 0, sizes, np.nan), sizes

    def shading(self, group_of_row: Ints) -> tuple[Floats, dict[str, Any], str]:
        means, sizes = self._by(group_of_row)
        if self.centre is None:
            return means, {"cmap": "BuPu", "vmin": 0, "vmax": 1}, self.name
        # Small groups have wild means, which must not set the scale.
        known = sizes > 0
        reach = np.quantile(
            np.abs(means[known] - self.centre), 0.98, weights=sizes[known], method="inverted_cdf"
        )
        return (
            means,
            _diverging(self.centre, reach, BLUE, VERMILLION, bool(self.totals.min() >= 0)),
            self.name,
        )

    def captions(self, group_of_row: Ints) -> tuple[list[str], str]:
        return [f"{mean:.3g}" for mean in self._by(group_of_row)[0]], ""

    def markers(self, ax: Any, places: Floats, place_of_row: Ints) -> Floats:
        if self.groups and self.groups.counts.sum() < 5 * len(places):
            return self.groups.markers(ax, places, place_of_row)
        (means, colours, name), sizes = self.shading(place_of_row), self._by(place_of_row)[1]
        areas = 1.3 * _areas(sizes, len(places))
        # Small markers lie on top, and among equal ones the remarkable.
        order = np.lexsort([np.abs(means - (self.centre or 0)), -sizes])
        look = {"edgecolors": "#555555", "linewidths": 0.3, "zorder": 2}
        colour_bar(ax, ax.scatter(*places[order].T, areas[order], means[order], **colours, **look), name)
        _size_key(ax, sizes, areas, self.size_name)
        return areas

    def curves(self, ax: Any, levels: Floats, level_of_row: Ints) -> None:
        sizes = np.bincount(level_of_row, self.sizes)
        is_grouped = len(levels) > 60
        band = np.arange(len(levels))
        if is_grouped:
            band = np.unique(np.floor(30 * (np.cumsum(sizes) - sizes) / sizes.sum()), return_inverse=True)[1]
        means, totals = self._by(band[level_of_row])
        x = np.bincount(band, levels * sizes) / np.where(totals > 0, totals, np.nan)
        label = f"in {len(x)} bands of equal size" if is_grouped else "at each value"
        ax.plot(x, means, color="black", marker="o", markersize=3, linewidth=0.8, label=label)
        if self.centre is not None:
            ax.axhline(self.centre, color=GREY, linestyle=":", label="overall")
        ax.set_ylabel(self.name)


Paint = Shares | Means


def _diverging(centre: float, reach: float, low: str, high: str, from_zero: bool = False) -> dict[str, Any]:
    from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm

    reach = max(reach, 1e-9 * abs(centre)) or 1
    least = max(centre - reach, 0) if from_zero and centre > 0 else centre - reach
    colours = LinearSegmentedColormap.from_list("diverging", [low, "#F1F1F1", high])
    return {"cmap": colours, "norm": TwoSlopeNorm(centre, least, centre + reach)}


def _areas(sizes: Floats, n_places: int) -> Floats:
    """In proportion to `sizes`, but never too small to see."""
    usual = float(np.clip(10_000 / n_places, 7, 26))
    return np.maximum(sizes * min(usual / sizes[sizes > 0].mean(), 260 / sizes.max()), 2.5)


def _size_key(ax: Any, sizes: Floats, areas: Floats, unit: str) -> None:
    if sizes.max() > 1.5 * sizes[sizes > 0].min():
        power = 10.0 ** np.floor(np.log10(sizes.max()))
        shown = max(it * power for it in (1, 2, 5) if it * power <= sizes.max() * 1.000001)
        unit = "row" if (shown, unit) == (1, "rows") else unit
        look = {"facecolors": "none", "edgecolors": GREY, "label": f"area of {shown:,.12g} {unit}"}
        ax.scatter([], [], areas.max() * shown / sizes.max(), **look)
