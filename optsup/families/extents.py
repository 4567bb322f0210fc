"""The extents of a formal context: the sets of rows that a conjunction of attributes selects."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Ints, Mask, distinct_rows
from optsup.core.literals import Literal
from optsup.families.chained import ChainSystem
from optsup.families.ruled import OnLiterals
from optsup.regions import Rule, Shape


class Extents(OnLiterals, ChainSystem):
    """The subgroups that a conjunction of yes/no attributes selects, such as "smoker AND age > 50".

    The heaviest is found by branch and bound, whose cost can grow exponentially with the attributes.

    Parameters
    ----------
    incidence
        A Boolean table of objects by attributes. For any other table, use `from_table`.

    Attributes
    ----------
    attributes
        The statements of which conjunctions are made.

    Raises
    ------
    InputError
        If a cell is not true, false, 1 or 0.

    References
    ----------
    Ganter and Wille (1999), Formal Concept Analysis: Mathematical Foundations.

    Examples
    --------
    >>> import optsup, pandas as pd
    >>> animals = pd.DataFrame({"flies": [1, 1, 0], "swims": [1, 0, 1]})
    >>> optsup.maximize(optsup.Extents(animals), [3, -1, -1]).description
    'flies AND swims'
    """

    name = "extents"

    def __init__(self, incidence: Any) -> None:
        self._read_booleans(incidence, "incidence")

    @classmethod
    def from_table(cls, table: Any, cuts: int | None = 9, scales: Mapping[Any, str] | None = None) -> Self:
        """The subgroups of any table.

        A text column gives an attribute for each value, a numeric one two for each cut. A column with gaps
        also gives "is missing" and "is present"; no other statement holds for a gap.

        Parameters
        ----------
        table
            One row for each observation.
        cuts
            The number of quantiles at which a numeric column is cut; None for every value.
        scales
            By column: "nominal" (=), "ordinal" (>) or "interordinal" (> and <=).

        Returns
        -------
        Extents

        Examples
        --------
        >>> import optsup, pandas as pd
        >>> table = pd.DataFrame({"colour": ["red", "red", "blue"], "size": [1, 2, 2]})
        >>> optsup.maximize(optsup.Extents.from_table(table), [-1, 3, -1]).description
        'colour = red AND size > 1'
        """
        extents = object.__new__(cls)
        extents._read_table(table, cuts, scales)
        return extents

    def _arranged(self, literals: list[Literal]) -> list[Literal]:
        # Falling upper limits are nested like rising lower ones, and so form one chain.
        runs = itertools.groupby(literals, lambda it: (it.column, it.relation))
        return [it for (_, relation), run in runs for it in list(run)[:: -1 if relation == "<=" else 1]]

    def _set_up(self, truth: Mask, literals: Sequence[Literal]) -> None:
        first, point_of_row = distinct_rows(truth)
        self.attributes = list(literals)
        ChainSystem.__init__(self, point_of_row, Chains.of_attributes(truth.T.take(first, axis=1)))

    def _describe_levels(self, levels: Ints) -> Shape:
        used = (self.chains.starts[:-1] + levels - 1)[np.flatnonzero(levels)]
        return Rule([[self.attributes[attribute] for attribute in used]], is_extent=True)
