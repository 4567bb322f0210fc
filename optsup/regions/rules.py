"""Rules: an OR of ANDs of statements about single columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Mask
from optsup.core.literals import Literal, evaluate, format_dnf
from optsup.regions.shape import Shape


class Rule(Shape):
    def __init__(self, terms: Iterable[Iterable[Literal]], *, is_extent: bool = False) -> None:
        self.terms = tuple(map(tuple, terms))
        self.text = {(): "no rows", ((),): "all rows"}.get(self.terms) or format_dnf(self.terms)
        spelt: Any = [list(map(str, term)) for term in self.terms]
        self.details = {"attributes": spelt[0]} if is_extent else {"terms": spelt}

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(literal.column for term in self.terms for literal in term))

    def holds(self, frame: pd.DataFrame) -> Mask:
        inside = np.zeros(len(frame), bool)
        for term in self.terms:
            inside |= evaluate(term, frame).all(axis=1)
        return inside
