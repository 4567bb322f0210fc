"""The complements of a family's members, such as the rows outside a disc."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.base import Family
from optsup.families.quick import Quick
from optsup.families.routes.base import Route, Sets, on_complements
from optsup.families.routes.modelled import ModelRoute
from optsup.regions import NOTHING, Outside, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class Outsides(Family):
    def __init__(self, inner: Family, name: str) -> None:
        super().__init__(inner.point_of_row)
        self.inner, self.name, self.index, self.coordinates = inner, name, inner.index, inner.coordinates
        self.route = _Opposite(inner)

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        members = self.inner.separate(outside, inside)
        return None if members is None else ~members

    def describe(self, members: Mask) -> Shape:
        return Outside(self.inner.describe(~members)) if members.any() else NOTHING

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.combined import complement_model

        return complement_model(self.inner.model(-weights, point_of, deadline), weights)

    def quick(self, mass: Ints) -> Quick:
        return _OppositeQuick(self.inner.quick(mass))

    def limited(self, size: Ints, least: int, most: int) -> Family | None:
        """Unlike other limited families, this one also holds the set of all rows."""
        inner = self.inner.limited(size, int(size.sum()) - most, int(size.sum()) - least)
        return None if inner is None else Outsides(inner, self.name)

    def _restricted(self, frequency: Ints) -> Family:
        inner = self.inner.restricted(frequency)
        return self if inner is self.inner else Outsides(inner, self.name)

    def _table(self) -> pd.DataFrame | None:
        return self.inner._table()


class _Opposite(Route):
    def __init__(self, inner: Family) -> None:
        self._inner = inner

    def guess(self, family: Sets, search: Search) -> None:
        on_complements(self._inner.guess, search)

    def search(self, family: Sets, search: Search) -> None:
        on_complements(self._inner.search, search)

    def by_model(self, family: Sets, search: Search, models: ModelRoute) -> None:
        on_complements(partial(self._inner.route.by_model, self._inner, models=models), search)

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        bounds = self._inner.heaviest(-weights, None, deadline)
        return np.asarray(bounds + weights[: len(bounds)].sum(axis=1, keepdims=True))

    def least_seconds(self, weights: Ints) -> float:
        return self._inner.route.least_seconds(-weights)

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        return self._inner.route.seconds(self._inner, -weights, deadline)


class _OppositeQuick(Quick):
    def __init__(self, inner: Quick) -> None:
        super().__init__(inner.cell_of_point)
        self._inner, self.seconds, self.method = inner, inner.seconds, inner.method

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        values = self._inner.values(-cell_weights, deadline)
        return np.asarray(values + cell_weights[: len(values)].sum(axis=1))

    def best(self, cell_weights: Ints) -> Mask:
        return ~self._inner.best(-cell_weights)

    def rough(self, point_weights: Ints) -> Mask:
        return ~self._inner.rough(-point_weights)

    def refine(self, search: Search) -> None:
        on_complements(self._inner.refine, search)

    def vocabulary(self) -> Any:
        raise NotImplementedError("Only scans build this family, and they form no appositions.")
