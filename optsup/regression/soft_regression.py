"""One rule for each term, all held in a small ellipsoid, with outlying terms weighed down.

After Charikar, Steinhardt and Valiant (2017), as recast for terms by Calderon, Juba, Li, Li and Ruan (2018).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from optsup.algorithms.trust_regions import ball_minima
from optsup.core.arrays import Floats, Ints
from optsup.core.deadline import Deadline

_MOST_REWEIGHTINGS = 10


@dataclass(frozen=True, eq=False)
class Quadratics:
    """Each term's total squared error as a function of the rule w: w'Aw - 2b'w, up to a constant."""

    a: Floats
    b: Floats
    sizes: Floats

    def __getitem__(self, terms: Ints) -> "Quadratics":
        return Quadratics(self.a[terms], self.b[terms], self.sizes[terms])

    def times(self, rules: Floats) -> Floats:
        return (self.a @ rules[..., None])[..., 0]

    def at(self, rules: Floats) -> Floats:
        return ((self.times(rules) - 2 * self.b) * rules).sum(axis=1)

    def about(self, centre: Floats) -> "Quadratics":
        return Quadratics(self.a, self.b - self.times(centre), self.sizes)


def ellipsoid_fit(
    losses: Quadratics,
    weights: Floats,
    penalty: float,
    radius: float,
    tolerance: float = 1e-7,
    deadline: Deadline | None = None,
) -> tuple[Floats, Floats]:
    """Rules w_t and a matrix Y that minimise sum weight * loss + penalty * tr(Y), where w_t w_t' <= Y.

    This semidefinite program needs no SDP solver. With Y = FF' each rule is F times a point of the unit
    ball, found by a trust-region step. What is left is a smooth function of F, for L-BFGS. Past the
    deadline it raises `OutOfBudget`.
    """
    width = losses.b.shape[1]
    # In these units F starts as the identity, and the objective is of order one.
    a, b = losses.a * (weights / penalty)[:, None, None], losses.b * (weights / penalty / radius)[:, None]
    multipliers = np.zeros(len(b))

    def points(factor: Floats) -> Floats:
        return ball_minima(factor.T @ a @ factor, b @ factor, multipliers)

    def value_and_gradient(flat: Floats) -> tuple[float, Floats]:
        if deadline:
            deadline.check()
        factor = flat.reshape(width, width)
        inner = points(factor)
        rules = inner @ factor.T
        slopes = (a @ rules[..., None])[..., 0] - b
        return ((slopes - b) * rules).sum() + flat @ flat, 2 * (slopes.T @ inner + factor).ravel()

    options = {"ftol": tolerance, "gtol": 0, "maxfun": 300}
    found = minimize(value_and_gradient, np.eye(width).ravel(), jac=True, method="L-BFGS-B", options=options)
    factor = found.x.reshape(width, width)
    return radius * points(factor) @ factor.T, radius**2 * factor @ factor.T


def coalition_gaps(losses: Quadratics, rules: Floats, needed: float, rounds: int = 30) -> Floats:
    """The rise in each term's mean loss under the best average rule of terms with `needed` / 2 rows.

    Terms of the segment find such a coalition at no cost, and outliers do not. The method is Frank-Wolfe,
    whose linear step is a sort and a fill to the caps.
    """
    caps = 2 * losses.sizes / min(needed, losses.sizes.sum())
    averages = np.tile(caps @ rules / caps.sum(), (len(rules), 1))
    for _ in range(rounds):
        slopes = losses.times(averages) - losses.b
        order = np.argsort(slopes @ rules.T, axis=1)
        shares = np.empty(order.shape)
        np.put_along_axis(
            shares, order, np.diff(np.minimum(caps[order].cumsum(axis=1), 1), prepend=0), axis=1
        )
        steps = shares @ rules - averages
        curvature = np.maximum((losses.times(steps) * steps).sum(axis=1), 1e-300)
        averages += steps * (np.clip(-(slopes * steps).sum(axis=1), 0, curvature) / curvature)[:, None]
    return np.maximum(losses.at(averages) - losses.at(rules), 0) / losses.sizes


def soft_regression(
    losses: Quadratics, needed: float, radius: float, spread: float, deadline: Deadline
) -> tuple[Floats, Floats]:
    """A rule and a final weight for each term, given that the segment's rule is within `radius` of zero.

    `spread` is the scale on which the gradients of the segment's terms differ.
    """
    mass = losses.sizes.sum()
    share = min(needed / mass, 1)
    penalty, weights = math.sqrt(8 * share) * mass * spread / radius, np.ones(len(losses.sizes))
    for _ in range(_MOST_REWEIGHTINGS):
        rules, shape = ellipsoid_fit(losses, weights, penalty, radius, deadline=deadline)
        if np.trace(shape) <= 6 * radius**2 / share:
            break
        gaps = coalition_gaps(losses, rules, needed)
        if (worst := gaps[weights > 0].max(initial=0)) == 0:
            break
        weights = weights * np.maximum(1 - gaps / worst, 0)
    return rules, weights
