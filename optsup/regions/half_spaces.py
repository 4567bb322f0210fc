"""Half-spaces: the rows on one side of a line or a plane."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Floats, Mask
from optsup.core.exact import common_integers
from optsup.core.tables import show
from optsup.regions.points import Points, at_least_zero
from optsup.regions.shape import Shape, Window
from optsup.regions.storage import read_axes, read_cell, read_points, write_axes, write_cell, write_points

_DIGITS = 5


class HalfSpace(Shape):
    """The rows x with normal . (x - edge) >= 0.

    Parameters
    ----------
    edge : Points
        One row on the boundary.
    normal : sequence of numbers
        For each column an integer, a fraction, or a float that is read as it prints.

    Attributes
    ----------
    details : dict
        The "normal" by column and the "threshold", as floats with normal . x >= threshold, and a point on
        the "edge". `contains` uses the exact numbers.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.HalfSpaces([1, 2, 3]), [1, 1, -1]).shape
    <HalfSpace: x0 <= 2>
    """

    kind = "half-space"

    def __init__(self, edge: Points, normal: Sequence[Any]) -> None:
        exact = [Fraction(str(number)) for number in normal]
        common = Fraction(
            math.gcd(*(it.numerator for it in exact)), math.lcm(*(it.denominator for it in exact))
        )
        self.axes, self._edge = edge.axes, edge
        self._normal = np.array([int(it / (common or 1)) for it in exact], object)
        # Short whole numbers read best; any others are shown with the largest as 1.
        largest = np.abs(self._normal).max()
        divisor = largest if largest >= 1000 else 1
        integers, one = common_integers(edge.typed)
        self._shown = (self._normal / divisor).astype(float)
        threshold = Fraction(integers[0].astype(object) @ self._normal, one * divisor)
        (record,) = edge.records()
        self.details = {
            "normal": dict(zip(self.columns, self._shown.tolist(), strict=True)),
            "threshold": _nearest(threshold),
            "edge": record,
        }
        self.text = self._phrase([Fraction(it, divisor) for it in self._normal], threshold)

    def _phrase(self, factors: Sequence[Fraction], threshold: Fraction) -> str:
        used = [(axis, factor) for axis, factor in zip(self.axes, factors, strict=True) if factor]
        if not used:
            return "all rows"
        sign, relation = (1, ">=") if used[0][1] > 0 else (-1, "<=")
        if len(used) == 1:
            return f"{used[0][0].name} {relation} {show(self.details['edge'][used[0][0].name])}"
        if any(axis.is_time for axis, _ in used):
            used = [(axis, factor * axis.unit_size) for axis, factor in used]
            largest = max(abs(factor) for _, factor in used)
            used, threshold = [(axis, factor / largest) for axis, factor in used], threshold / largest
        spelt = [f"{float(abs(factor)):.{_DIGITS}g}" for _, factor in used]
        limit = f"{_nearest(sign * threshold):.{2 * _DIGITS}g}"
        is_exact = Decimal(limit) == sign * threshold and all(
            Decimal(text) == abs(factor) for text, (_, factor) in zip(spelt, used, strict=True)
        )
        total = "".join(
            f" {'+' if sign * factor > 0 else '-'} {f'{text} ' * (text != '1')}{axis.name}"
            + f" (in {axis.unit}{' since 1970' * ('date' in axis.kind)})" * axis.is_time
            for text, (axis, factor) in zip(spelt, used, strict=True)
        )
        limit = limit if is_exact else f"{float(limit):.{_DIGITS + 1}g} (rounded)"
        return f"{total.removeprefix(' + ')} {relation} {limit}"

    def holds(self, frame: pd.DataFrame) -> Mask:
        def height(points: Array) -> Array:
            return (points - points[0]) @ (self._normal if points.dtype == object else self._shown)

        def size(points: Floats) -> Floats:
            # The small addend covers factors that are too small for a float.
            return (points + points[0]) @ (np.abs(self._shown) + 1e-290)

        return at_least_zero(height, size, self._edge, Points.read(self.axes, frame))

    def outline(self, window: Window) -> Any:
        import shapely

        normal = self.details["normal"]
        if not {name for name in normal if normal[name]} <= set(window.names) <= set(normal):
            return None
        slope = np.array([normal[axis.name] * axis.unit_size for axis in window.axes])
        corners = np.array([window.limits[0, [0, 1, 1, 0]], window.limits[1, [0, 0, 1, 1]]]).T
        heights = (corners - (edge := self._edge.positions(window.names)[0])) @ slope
        crossings = [
            corners[j] + (corners[j - 1] - corners[j]) * heights[j] / (heights[j] - heights[j - 1])
            for j in range(4)
            if (heights[j] < 0) != (heights[j - 1] < 0)
        ]
        return shapely.MultiPoint([*corners[heights >= 0], *crossings, edge]).convex_hull & window.frame

    def _fields(self) -> dict[str, Any]:
        normal = list(map(write_cell, self._normal))
        return {"columns": write_axes(self.axes), "edge": write_points(self._edge)[0], "normal": normal}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        return HalfSpace(
            read_points(read_axes(record), [record["edge"]]), list(map(read_cell, record["normal"]))
        )


def _nearest(number: Fraction) -> float:
    """Infinite past the range of floats, where `float` would raise an error."""
    return float(Decimal(number.numerator) / number.denominator)
