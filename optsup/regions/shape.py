"""What every shape offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Mask
from optsup.core.errors import InputError
from optsup.core.tables import as_frame, column_position


class Shape(ABC):
    """A set of possible rows, in the user's columns."""

    text: str
    details: dict[str, Any]

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def contains(self, table: Any) -> Mask:
        frame = as_frame(table, "table", allow_missing=True)
        for name in self.columns:
            column_position(name, frame.columns)
        return self.holds(frame)

    @abstractmethod
    def holds(self, frame: pd.DataFrame) -> Mask: ...


@dataclass(frozen=True)
class Rows(Shape):
    """A set that is known only by its rows."""

    text: str
    details: dict[str, Any] = field(default_factory=dict)

    def holds(self, frame: pd.DataFrame) -> Mask:
        raise InputError(f"This set ({self.text}) has no shape in any columns. Use its members.")


@dataclass(frozen=True)
class Constant(Shape):
    text: str
    truth: bool
    details: dict[str, Any] = field(default_factory=dict)

    def holds(self, frame: pd.DataFrame) -> Mask:
        return np.full(len(frame), self.truth)


EVERYTHING, NOTHING = Constant("all rows", True), Constant("no rows", False)
