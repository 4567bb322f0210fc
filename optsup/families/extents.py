"""The extents of a formal context: the sets of rows that a conjunction of attributes selects."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Ints, Mask, distinct_rows
from optsup.core.literals import Literal, evaluate, format_term, scale
from optsup.core.tables import as_frame, booleans
from optsup.families.base import Description, index_of
from optsup.families.chained import ChainSystem


class Extents(ChainSystem):
    """All intersections of the columns of a Boolean table of objects by attributes.

    The heaviest is found by branch and bound, whose cost can grow exponentially with the attributes.

    Examples
    --------
    >>> import optsup, pandas as pd
    >>> table = pd.DataFrame({"colour": ["red", "red", "blue"], "size": [1, 2, 2]})
    >>> optsup.maximize(optsup.Extents.from_table(table), [-1, 3, -1]).description
    'colour = red AND size > 1'
    """

    name = "extents"

    def __init__(self, incidence: Any) -> None:
        frame = as_frame(incidence, "incidence")
        self.index = index_of(incidence)
        truth = booleans(frame, "Use Extents.from_table to turn such columns into attributes.")
        self._set_up(truth, [Literal(name) for name in frame.columns])

    @classmethod
    def from_table(
        cls, table: Any, cuts: int | None = 9, scales: Mapping[Any, str] | None = None
    ) -> "Extents":
        """Scale any table: a text column gives an attribute for each value, a numeric one `cuts`
        quantile cuts.

        `scales` names, by column, "nominal" (=), "ordinal" (>) or "interordinal" (> and <=).
        With `cuts=None` every value is a cut.
        """
        frame, literals = as_frame(table, "table"), []
        # Falling upper limits are nested like rising lower ones, and so form one chain.
        for (_, relation), run in itertools.groupby(
            scale(frame, cuts, scales), lambda it: (it.column, it.relation)
        ):
            literals += list(run)[:: -1 if relation == "<=" else 1]
        extents = cls.__new__(cls)
        extents._set_up(evaluate(literals, frame), literals)
        extents.index = index_of(table)
        return extents

    def _set_up(self, truth: Mask, literals: Sequence[Literal]) -> None:
        first, point_of_row = distinct_rows(truth)
        self.attributes = list(literals)
        super().__init__(point_of_row, Chains.of_attributes(truth.T.take(first, axis=1)))

    def describe_levels(self, levels: Ints) -> Description:
        term = [
            self.attributes[attribute]
            for attribute in (self._starts[:-1] + levels - 1)[np.flatnonzero(levels)]
        ]
        return Description(format_term(term) if term else "all rows", {"attributes": list(map(str, term))})
