"""A family's model as a file, for any other solver."""

import os

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.bitsets import unpack
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError
from optsup.core.files import require_suffix, require_writable
from optsup.families.base import Family
from optsup.families.view import View, leaves
from optsup.models.builder import SetModel, require_model_size
from optsup.models.combined import either_program
from optsup.models.lists import list_model
from optsup.solvers.export import SUFFIXES, write

_LISTING_SECONDS = 2.0


def write_model(family: Family, weights: Ints, path: str | os.PathLike[str]) -> None:
    """Write the program whose maximum is the weight of the heaviest member, for `weights` by point.

    Names hold none of the user's text, only row positions from 0: "c5_row_12" stands for row 12 and the
    rows identical to it, and "c5_edge_12_40" for the stretch of the boundary between two rows.
    """
    require_suffix(os.fspath(path), SUFFIXES)
    require_writable(os.fspath(path))
    programs, labels, entries, rows = [], [], 0, family.first_rows
    for part in leaves(family):
        model = _complete_model(part, weights)
        # The parts of a union have about the same size, so one that is too large is refused early.
        entries += model.program.rows.matrix.nnz + 2 * len(model.program.objective) * bool(family.parts)
        programs.append(model.program)
        require_model_size(entries * max(1, len(family.parts) / len(programs)))
        labels += _labels(model, rows[np.unique(part.point_of, return_index=True)[1]])
    # A model may overlook the empty set, which matters only where all points together weigh less.
    nothing = np.zeros(family.n_points, bool)
    adds_empty = family.is_member(nothing) and not (weights.sum() >= 0 and family.is_member(~nothing))
    is_plain = len(programs) == 1 and not adds_empty and len(programs[0].objective)
    write(programs[0] if is_plain else either_program(programs, adds_empty), path, labels=labels)


def _complete_model(part: View, weights: Ints) -> SetModel:
    family, own = part.family, part.push(weights)
    model = family.route.models(family)[0](own, np.arange(family.n_points), Deadline())
    if model.lazy is None:
        return model
    try:
        members = family.capacity.listed(_LISTING_SECONDS, Deadline())
    except OutOfBudget:
        raise InputError(
            f"The model of these {family.name} gains its rows only while it is solved, so no file would be "
            "complete. Use fewer rows or columns, or solve it here with a named solver."
        ) from None
    require_model_size(len(members) * family.n_points / 2)
    return list_model(unpack(members, family.n_points), own)


def _labels(model: SetModel, rows: Ints) -> list[str]:
    labels = [""] * len(model.program.objective)
    for variable, row in zip(model.variable_of.tolist(), rows.tolist(), strict=True):
        if variable >= 0:
            labels[variable] = f"row_{row}"
    if model.edges is not None:
        tails, heads = (rows[ends].tolist() for ends in model.edges)
        labels[: len(tails)] = map("edge_{}_{}".format, tails, heads)
    return labels
