"""What extents and k-DNF share: a table of any columns, turned into yes/no statements."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from optsup.core.arrays import Ints, Mask
from optsup.core.literals import Literal, evaluate, scale
from optsup.core.tables import as_frame, booleans
from optsup.families.base import Family, index_of


class OnLiterals(Family):
    # The cuts and scales; None if the columns were Boolean already.
    _scaling: tuple[int | None, Mapping[Any, str] | None] | None = None

    @abstractmethod
    def _set_up(self, truth: Mask, literals: Sequence[Literal]) -> None:
        """Call `Family.__init__` and choose the route. `truth` is rows x literals."""

    def _arranged(self, literals: list[Literal]) -> list[Literal]:
        """The literals that the family uses, in its order, from the attributes of the table."""
        return literals

    def _read_booleans(self, table: Any, argument: str) -> None:
        frame = as_frame(table, argument)
        remedy = f"Use {type(self).__name__}.from_table to turn such columns into attributes."
        self.index = index_of(table)
        self._use(
            pd.DataFrame(booleans(frame, remedy), columns=frame.columns), list(map(Literal, frame.columns))
        )

    def _read_table(self, table: Any, cuts: int | None, scales: Mapping[Any, str] | None) -> None:
        frame = as_frame(table, "table", allow_missing=True).copy()
        self.index, self._scaling = index_of(table), (cuts, scales)
        self._use(frame, scale(frame, cuts, scales))

    def _use(self, frame: pd.DataFrame, attributes: list[Literal]) -> None:
        self._frame, self._attributes = frame, attributes
        literals = self._arranged(attributes)
        self._set_up(evaluate(literals, frame), literals)

    def _restricted(self, frequency: Ints) -> Family:
        attributes = self._attributes
        if self._scaling and (frequency != 1).any():
            attributes = scale(self._frame, *self._scaling, frequency)
        if frequency.all() and attributes == self._attributes:
            return self
        other = self._without_tables()
        other._use(self._frame[frequency > 0], attributes)
        return other

    def _table(self) -> pd.DataFrame:
        return self._frame
