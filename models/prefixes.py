"""Models for families that no closure describes: a path through a list of members, or rows that forbid."""

from collections.abc import Callable

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.models.builder import Builder, SetModel, chosen, memberships, require_model_size
from optsup.solvers.program import Rows

_ROWS_A_ROUND = 20


def path_model(
    points: Array, parents: Ints, is_member: Mask, n_points: int, weights: Ints, point_of: Ints
) -> SetModel:
    """Step t adds `points[t]` to the set of its parent. One path runs from a root to a member."""
    require_model_size(3 * len(points))
    builder, count = Builder(), len(points)
    held, taken = builder.variables(n_points), builder.variables(count, integer=False)
    # Row 0 is for the roots, and row t + 1 for what follows step t.
    builder.rows(
        count + 1,
        (parents + 1, taken, 1),
        (np.arange(count) + 1, taken, -1),
        lower=np.append(0, np.where(is_member, -1, 0)),
        upper=np.append(1, np.zeros(count)),
    )
    builder.rows(n_points, (points, taken, 1), (..., held, -1), lower=0, upper=0)
    variable_of = held[point_of]
    program = builder.program(variable_of, weights)
    return SetModel(program, variable_of, lambda x: chosen(x, variable_of), suits_any_weights=True)


def obstacle_model(
    weights: Ints, obstacle: Callable[[Mask, Mask], Ints | None], separate: Callable[[Mask, Mask], Mask]
) -> SetModel:
    """Lazy rows, where `obstacle(inside, outside)` names a few items that no member parts."""
    builder, positive, negative = Builder(), weights > 0, weights < 0
    variable_of = builder.variables_for(weights != 0)

    def wishes(x: Floats) -> tuple[Mask, Mask]:
        return chosen(x, variable_of, positive), negative & ~chosen(x, variable_of)

    def forbid(x: Floats) -> Rows | None:
        (inside, outside), rows, count = wishes(x), Builder(), 0
        rows.variables(builder.size)
        while count < _ROWS_A_ROUND and (items := obstacle(inside, outside)) is not None:
            rows.rows(1, (0, variable_of[items], np.sign(weights[items])), upper=positive[items].sum() - 1)
            dropped, count = items[count % len(items)], count + 1
            inside[dropped] = outside[dropped] = False
        return rows.all_rows() if count else None

    return SetModel(
        builder.program(variable_of, weights),
        variable_of,
        lambda x: separate(*wishes(x)),
        lambda members: memberships(members, variable_of, builder.size),
        forbid,
    )
