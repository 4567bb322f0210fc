"""Rules: an OR of ANDs of statements about single columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Floats, Mask
from optsup.core.errors import require_choice
from optsup.core.literals import COMPARISONS, OPPOSITE, Literal, evaluate, format_dnf
from optsup.regions.shape import Shape, Terms, Window, rectangle
from optsup.regions.storage import read_cell, write_cell


class Stated(Shape):
    """A shape that has `terms`, from which its rows and its outline follow."""

    def holds(self, frame: pd.DataFrame) -> Mask:
        terms = self._require_terms()
        place = {it: j for j, it in enumerate(dict.fromkeys(it for term in terms for it in term))}
        truth, inside = evaluate(list(place), frame).T, np.zeros(len(frame), bool)
        for term in terms:
            inside |= truth[[place[it] for it in term]].all(axis=0)
        return inside

    def outline(self, window: Window) -> Any:
        import shapely

        terms = self._require_terms()
        literals = list(dict.fromkeys(it for term in terms for it in term))
        sliced = [it for it in literals if it.column in window.fixed]
        if any(
            it.column not in window.names or it.relation not in COMPARISONS for it in {*literals} - {*sliced}
        ):
            return None
        cells = pd.DataFrame({name: [cell] for name, cell in window.fixed.items()}, [0])
        failing = {it for it, holds in zip(sliced, evaluate(sliced, cells)[0], strict=True) if not holds}
        boxes = (_limits(term, window) for term in terms if failing.isdisjoint(term))
        return shapely.union_all([rectangle(box) for box in boxes if (box[:, 0] <= box[:, 1]).all()])


def _limits(term: Sequence[Literal], window: Window) -> Floats:
    limits = window.limits.copy()
    for ends, axis in zip(limits, window.axes, strict=True):
        for literal in (it for it in term if it.column == axis.name):
            at = axis.positions(axis.values([literal.value]))[0]
            ends[:] = (max(ends[0], at), ends[1]) if ">" in literal.relation else (ends[0], min(ends[1], at))
    return limits


class Rule(Stated):
    """The rows that meet all statements of at least one term, such as `(age > 50 AND smoker) OR dose <= 2`.

    Parameters
    ----------
    terms : sequence of sequences of Literal
        No term means no rows, and an empty term all rows.
    is_extent : bool
        Whether `details` lists the "attributes" of the only term, in place of all "terms".

    Examples
    --------
    >>> from optsup.core.literals import Literal
    >>> Rule([[Literal("age", ">", 50)], [Literal("age", "missing")]]).contains({"age": [40, None]}).tolist()
    [False, True]
    """

    kind = "rule"

    def __init__(self, terms: Iterable[Iterable[Literal]], *, is_extent: bool = False) -> None:
        self._terms = tuple(map(tuple, terms))
        self.text = (
            "all rows" if self._terms == ((),) else format_dnf(self._terms) if self._terms else "no rows"
        )
        spelt = [list(map(str, term)) for term in self._terms]
        self.details = {"attributes": spelt[0]} if is_extent else {"terms": spelt}

    @property
    def terms(self) -> Terms:
        return self._terms

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(literal.column for term in self._terms for literal in term))

    def _fields(self) -> dict[str, Any]:
        terms = [list(map(_write_literal, term)) for term in self._terms]
        return {"terms": terms, "is_extent": "attributes" in self.details}

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> Shape:
        return Rule((map(_read_literal, term) for term in record["terms"]), is_extent=record["is_extent"])


def _write_literal(literal: Literal) -> dict[str, Any]:
    written = {"column": literal.column, "relation": literal.relation, "value": write_cell(literal.value)}
    return written | ({"order": list(map(write_cell, literal.order))} if literal.order else {})


def _read_literal(written: Mapping[str, Any]) -> Literal:
    require_choice("A relation", written["relation"], tuple(OPPOSITE))
    order, value = tuple(map(read_cell, written.get("order", ()))), read_cell(written["value"])
    literal = Literal(str(written["column"]), written["relation"], value, order)
    if literal.relation in COMPARISONS and (
        value not in order if order else isinstance(value, str | list | None)
    ):
        raise ValueError(f"{literal} compares with no number or category")
    return literal


EVERYTHING, NOTHING = Rule([[]]), Rule([])
