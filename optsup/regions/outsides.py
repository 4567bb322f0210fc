"""The rows that another shape leaves out."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from optsup.core.arrays import Mask
from optsup.regions.shape import Shape, Window


class Outside(Shape):
    """The rows that are not in `inner`, as when one group has more far-flung rows than the other.

    Parameters
    ----------
    inner : Shape
        The set that is left out, its boundary included.

    Attributes
    ----------
    inner : Shape
    details : dict
        "outside" holds the details of `inner`.

    Examples
    --------
    >>> import optsup
    >>> from optsup.regions import Outside
    >>> Outside(optsup.maximize(optsup.Boxes([1, 2, 3]), [-1, 1, -1]).shape).contains([2, 5]).tolist()
    [False, True]
    """

    kind = "outside"

    def __init__(self, inner: Shape) -> None:
        self.inner, self.details, self.text = inner, {"outside": inner.details}, f"NOT [{inner.text}]"
        self.axes, self.is_spherical = inner.axes, inner.is_spherical

    @property
    def columns(self) -> tuple[str, ...]:
        return self.inner.columns

    def holds(self, frame: pd.DataFrame) -> Mask:
        return ~self.inner.holds(frame)

    def outline(self, window: Window) -> Any:
        inner = self.inner.outline(window)
        return None if inner is None else window.frame.difference(inner)

    def _fields(self) -> dict[str, Any]:
        return {"inner": self.inner.to_dict()}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        return Outside(Shape.from_dict(record["inner"]))
