"""The rows that lie in each of several shapes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Mask
from optsup.regions.shape import Shape, Terms, Window

# A description lists parts while they fit into this many characters.
_WIDTH = 200


class Intersection(Shape):
    """The rows that lie in all `parts`, such as a region and an age band.

    Parameters
    ----------
    parts : sequence of Shape
        They may use the same columns or others.

    Attributes
    ----------
    parts : tuple of Shape
    details : dict
        "parts" lists the details of each.

    Examples
    --------
    >>> import optsup
    >>> both = optsup.apposition(optsup.Boxes({"x": [1, 2, 3, 4]}), optsup.Boxes({"age": [1, 9, 1, 9]}))
    >>> optsup.maximize(both, [1, -1, -1, -1]).contains({"x": [1, 3], "age": [1, 1]}).tolist()
    [True, False]
    """

    kind = "intersection"

    def __init__(self, parts: Sequence[Shape]) -> None:
        self.parts, self.details = tuple(parts), {"parts": [part.details for part in parts]}
        self.axes = tuple({axis.name: axis for part in parts for axis in part.axes}.values())
        self.is_spherical = any(part.is_spherical for part in parts)
        are_plain = len(parts) == 1 or all(
            " OR " not in it.text and it.kind in ("box", "rule") for it in parts
        )
        texts = [part.text if are_plain else f"[{part.text}]" for part in parts]
        fitting = max(2, int((np.cumsum([len(text) for text in texts]) <= _WIDTH).sum()))
        if len(texts) > fitting + 1:
            texts[fitting:] = [f"{len(texts) - fitting:,} more conditions (all in .details, or --regions)"]
        self.text = " AND ".join(texts) or "all rows"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def terms(self) -> Terms | None:
        each = [terms for part in self.parts if (terms := part.terms) is not None]
        if len(each) < len(self.parts):
            return None
        return [list(itertools.chain(*terms)) for terms in itertools.product(*each)]

    def holds(self, frame: pd.DataFrame) -> Mask:
        return np.logical_and.reduce([np.ones(len(frame), bool), *(it.holds(frame) for it in self.parts)])

    def outline(self, window: Window) -> Any:
        import shapely

        outlines = [part.outline(window) for part in self.parts]
        return (
            None
            if any(it is None for it in outlines)
            else shapely.intersection_all([window.frame, *outlines])
        )

    def _fields(self) -> dict[str, Any]:
        return {"parts": [part.to_dict() for part in self.parts]}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        return Intersection([Shape.from_dict(part) for part in record["parts"]])
