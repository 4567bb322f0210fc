"""How the rows were gathered: their frequencies, weights, strata and clusters, checked once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Ints, Mask, distinct_rows
from optsup.core.errors import InputError, TooLargeError
from optsup.core.tables import as_column, numbers, require_same_index, show
from optsup.families.base import Family, require_family
from optsup.regions import Shape

MOST_ROWS = 10**9 - 1


def title(column: pd.Series, argument: str) -> str:
    return argument if column.name is None else f"{argument} (column {column.name!r})"


def non_negative(column: pd.Series, argument: str, *, whole: bool = False, hint: str = "") -> Array:
    values = numbers(column, title(column, argument))
    if (bad := (values < 0) | (whole & (values != np.floor(values)))).any():
        raise InputError(
            f"{title(column, argument)} holds {show(values[bad.argmax()].item())} in row "
            f"{column.index[bad.argmax()]}. Give {'whole numbers, ' * whole}0 or more{hint}."
        )
    return values


def numbered(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each row's number among the distinct values, in an order that the order of the rows does not affect."""
    codes, values = pd.factorize(column)
    order = np.argsort(np.asarray(values, str), kind="stable")
    return np.argsort(order)[codes], values[order].tolist()


@dataclass(frozen=True, eq=False)
class Study:
    """The rows that count, and the family on them. A row of frequency or weight 0 is no row."""

    given: Family
    kept: Mask
    family: Family
    frequency: Ints
    weight: Array | None
    strata: Ints
    # Clusters are numbered across sampling strata, as surveys often start afresh in each.
    clusters: Ints | None
    sampling_strata: Ints | None
    # The user's columns on the rows kept, by argument.
    columns: dict[str, pd.Series]

    @classmethod
    def of(cls, family: Family, **given: Any) -> "Study":
        """From one value a row for each argument that is not None."""
        require_family(family)
        given = {name: values for name, values in given.items() if values is not None}
        columns = {name: as_column(values, name, family.n_rows) for name, values in given.items()}
        require_same_index(**{"the table": family.index}, **given)

        frequency, weight = np.ones(family.n_rows, np.int64), None
        if "frequency" in columns:
            hint = "; survey weights go in sample_weight"
            values = non_negative(columns["frequency"], "frequency", whole=True, hint=hint)
            if (total := values.sum(dtype=float)) > MOST_ROWS:
                raise TooLargeError(f"The frequencies add up to {total:,.0f}; the limit is {MOST_ROWS:,}.")
            frequency = values.astype(np.int64)
        if "sample_weight" in columns:
            weight = non_negative(columns["sample_weight"], "sample_weight")
            frequency = frequency * (weight > 0)
        if not (kept := frequency > 0).any():
            raise InputError("Every row has a weight or frequency of 0, so there are no rows.")
        columns = columns if kept.all() else {name: column[kept] for name, column in columns.items()}

        strata, clusters, pools = (
            numbered(columns[name])[0] if name in columns else None
            for name in ("strata", "clusters", "sampling_strata")
        )
        if clusters is not None and pools is not None:
            clusters = distinct_rows(np.column_stack([pools, clusters]))[1]
        return cls(
            given=family,
            kept=kept,
            family=family if (frequency == 1).all() else family.restricted(frequency),
            frequency=frequency[kept],
            weight=None if weight is None else weight[kept],
            strata=np.zeros(int(kept.sum()), np.int64) if strata is None else strata,
            clusters=clusters,
            sampling_strata=pools,
            columns=columns,
        )

    @property
    def n_strata(self) -> int:
        return int(self.strata.max()) + 1

    def on_given_rows(self, values: Array) -> Array:
        """Values for the rows kept, with 0 for the others."""
        spread = np.zeros(len(self.kept), values.dtype)
        spread[self.kept] = values
        return spread

    def members_among_given(self, members: Mask, shape: Shape) -> Mask:
        """A row that does not count still lies inside or outside the shape."""
        if self.kept.all():
            return members
        located, spread = self.given.locate(shape), self.on_given_rows(members)
        return spread if located is None else np.where(self.kept, spread, located)

    def is_constant_in_clusters(self, values: Array) -> bool:
        assert self.clusters is not None
        one_row = np.unique(self.clusters, return_index=True)[1]
        return bool((values == values[one_row][self.clusters]).all())
