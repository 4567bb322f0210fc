"""Models made of other models."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array

from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.models.builder import Builder, SetModel
from optsup.solvers.program import Program, Rows, stack_rows


def complement_model(model: SetModel, weights: Ints) -> SetModel:
    """The complements of the sets of `model`, which was built for `-weights` and has no lazy rows."""
    builder, weighted = Builder(), weights != 0
    builder.include(model.program)
    variable_of = builder.variables_for(weighted)
    opposite = model.variable_of[weighted]
    builder.rows(len(opposite), (..., variable_of[weighted], 1), (..., opposite, 1), lower=1, upper=1)

    def encode(members: Mask) -> Floats:
        assert model.encode is not None
        x = model.encode(~members)
        return np.append(x, 1 - x[opposite])

    program = builder.program(variable_of, weights)
    return SetModel(program, variable_of, lambda x: ~model.decode(x[: len(model.program.integer)]), encode)


def intersection_model(models: Sequence[SetModel], weights: Ints) -> SetModel:
    """The intersections of one set from each model; all were built for `weights`."""
    builder, positive, negative = Builder(), weights > 0, weights < 0
    blocks = [builder.include(replace(model.program, integer=_whole(model))) for model in models]
    variable_of = builder.variables_for(weights != 0)
    pairs = list(zip(models, blocks, strict=True))
    for model, block in pairs:
        within = block[model.variable_of[positive]]
        builder.rows(len(within), (..., variable_of[positive], 1), (..., within, -1), upper=0)
    in_parts = [(..., block[model.variable_of[negative]], 1) for model, block in pairs]
    builder.rows(int(negative.sum()), (..., variable_of[negative], -1), *in_parts, upper=len(models) - 1)

    def separate(x: Floats) -> Rows | None:
        found = [_moved(rows, block, len(x)) for m, block in pairs if m.lazy and (rows := m.lazy(x[block]))]
        return stack_rows(found) if found else None

    def decode(x: Floats) -> Mask:
        return np.asarray(np.logical_and.reduce([model.decode(x[block]) for model, block in pairs]))

    lazy = separate if any(model.lazy for model in models) else None
    return SetModel(builder.program(variable_of, weights), variable_of, decode, lazy=lazy)


def conditional_model(
    build: Callable[[Ints, Ints, Deadline], SetModel],
    weights: Ints,
    limits: Sequence[tuple[Ints, int]],
    deadline: Deadline,
) -> SetModel:
    """The sets of a model over which each of `limits`' values add up to at least its number.

    `build` makes the model of some items. A variable is true only in the direction that
    its item's weight pushes it, so a point that counts both ways gets a second item.
    """
    n, signs = len(weights), np.sign(weights)
    values = np.array([values for values, _ in limits])
    raised, lowered = (np.flatnonzero((sign * values > 0).any(axis=0) & (signs != sign)) for sign in (1, -1))
    point_of = np.concatenate([np.arange(n), raised, lowered])
    signs = np.concatenate([signs, np.ones_like(raised), -np.ones_like(lowered)])
    model = build(signs, point_of, deadline)

    def total(by_point: Ints) -> Floats:
        return model.objective(np.where(by_point[point_of] * signs > 0, by_point[point_of], 0))

    least = np.array([least for _, least in limits], float)
    rows = Rows(csr_array(np.array([total(row) for row in values])), least, np.full(len(least), np.inf))
    program = replace(model.program.with_rows(rows), objective=total(weights), integer=_whole(model))
    encode = model.encode
    return SetModel(
        program,
        model.variable_of[:n],
        lambda x: model.decode(x)[:n],
        encode and (lambda members: encode(members[point_of])),
        model.lazy,
        may_be_infeasible=True,
    )


def either_program(programs: Sequence[Program], may_be_none: bool) -> Program:
    """The best of several programs, whose variables come first and in order (Balas's disjunction)."""
    builder = Builder()
    blocks = [builder.variables(len(program.integer), integer=program.integer) for program in programs]
    switches = builder.variables(len(programs))
    builder.rows(1, (0, switches, 1), lower=int(not may_be_none), upper=1)
    for program, block, switch in zip(programs, blocks, switches, strict=True):
        builder.rows(len(block), (..., block, 1), (..., switch, -1), upper=0)
        for sense, matrix, sides in program.rows.by_sense():
            entries = coo_array(matrix)
            builder.rows(
                len(sides),
                (entries.row, block[entries.col], entries.data),
                (..., switch, -sides),
                lower=-np.inf if sense == "<" else 0,
                upper=np.inf if sense == ">" else 0,
            )
    objective = np.concatenate([*(program.objective for program in programs), np.zeros(len(programs))])
    return replace(builder.program(switches, 0 * switches), objective=objective)


def _whole(model: SetModel) -> Mask:
    """A linear program's vertices are no longer whole once other rows join it."""
    return model.program.integer | model.suits_any_weights


def _moved(rows: Rows, block: Ints, size: int) -> Rows:
    matrix = rows.matrix
    return Rows(
        csr_array((matrix.data, block[matrix.indices], matrix.indptr), (len(rows.lower), size)),
        rows.lower,
        rows.upper,
    )
