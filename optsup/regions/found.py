"""What every found set offers."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from optsup.core.arrays import Mask
from optsup.regions.shape import Shape
from optsup.regions.storage import write_plain


@dataclass(frozen=True, eq=False, repr=False)
class Found:
    """A set that a search found: its rows, and its shape, which applies to new rows too.

    Attributes
    ----------
    members : ndarray of bool
        For each row that was searched, whether it is in the set.
    shape : Shape
        The set in the user's columns.
    description : str
        The set in words. Long lists of points are cut short.
    details : dict
        The set in full, as the cells that fix it.

    Examples
    --------
    >>> import optsup
    >>> found = optsup.maximize(optsup.Boxes({"age": [20, 30, 40, 50]}), [-1, 2, 3, -1])
    >>> found.description, found.contains({"age": [35, 45]}).tolist()
    ('30 <= age <= 40', [True, False])
    """

    members: Mask
    shape: Shape = field(metadata={"json": False})

    @property
    def description(self) -> str:
        return self.shape.text

    @property
    def details(self) -> dict[str, Any]:
        return self.shape.details

    def contains(self, table: Any) -> Mask:
        """Which rows of a table lie in the set, by column name. See `Shape.contains`.

        Parameters
        ----------
        table : DataFrame or array
            A table with the set's columns; others are ignored.

        Returns
        -------
        ndarray of bool
            One for each row. On the rows that were searched, it equals `members`.
        """
        return self.shape.contains(table)

    def to_sql(self) -> str:
        """A rule, box, upset or star as the condition of a WHERE clause. See `Shape.to_sql`.

        Returns
        -------
        str
            Standard SQL, with names and values quoted.
        """
        return self.shape.to_sql()

    def to_query(self) -> str:
        """A rule, box, upset or star as an expression for `DataFrame.query`. See `Shape.to_query`.

        Returns
        -------
        str
            With names in backticks, and values quoted.
        """
        return self.shape.to_query()

    def to_dict(self) -> dict[str, Any]:
        """`Shape.to_dict`, with the numbers that were reported for the set under "figures".

        Returns
        -------
        dict
            Plain JSON values. A set that is stated in no columns also lists its "rows", by position.
        """
        figures: dict[str, Any] = {"n_rows": int(self.members.sum())}
        for it in fields(self):
            value = getattr(self, it.name)
            items = value if isinstance(value, tuple) else (value,)
            if it.metadata.get("json", True) and all(item is None or np.isscalar(item) for item in items):
                figures[it.name] = write_plain(value)
        rows = {"rows": np.flatnonzero(self.members).tolist()} if self.shape.kind == "rows" else {}
        return {**self.shape.to_dict(), **rows, "figures": figures}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The set as a GeoJSON geometry, which shapely and geopandas read."""
        return self.shape.__geo_interface__
