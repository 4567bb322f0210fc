"""What every found set offers."""

from dataclasses import dataclass
from typing import Any

from optsup.core.arrays import Mask
from optsup.regions.shape import Shape


@dataclass(frozen=True, eq=False, repr=False)
class Found:
    members: Mask
    shape: Shape

    @property
    def description(self) -> str:
        return self.shape.text

    @property
    def details(self) -> dict[str, Any]:
        return self.shape.details

    def contains(self, table: Any) -> Mask:
        return self.shape.contains(table)
