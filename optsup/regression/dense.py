"""Dense l2 list regression (Calderon, Juba, Li, Li and Ruan 2018): cluster the terms' rules and zoom in."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from optsup.core.arrays import Floats, Ints
from optsup.core.bitsets import sizes
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.regression.covering import ratio_cover
from optsup.regression.fitting import grams
from optsup.regression.lists import RuleList
from optsup.regression.problem import Problem
from optsup.regression.soft_regression import Quadratics, soft_regression
from optsup.regression.term_fits import TermFits

MOST_TERMS = 100
_DECOMPOSITIONS = 10
_SPREADS = (0.05, 0.005)  # In final radii. The right one is unknown, so each adds its rules to the list.


def padded_decomposition(points: Floats, radius: float, rng: np.random.Generator) -> Ints:
    """Each point's centre: the first point, in random order, within `radius` of it."""
    order = rng.permutation(len(points))
    return order[(cdist(points, points[order]) <= radius).argmax(axis=1)]


def recentre(
    losses: Quadratics,
    needed: int,
    radii: tuple[float, float],
    spread: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Ints, Floats]:
    """The surviving terms and their rules, as the radius is halved from the first of `radii` to the last."""
    radius, final = radii
    terms, rules = np.arange(len(losses.sizes)), soft_regression(losses, needed, radius, spread, deadline)[0]
    stretch = 2 + math.log(2 * max(losses.sizes.sum() / needed, 1))
    while radius > final / 2 and len(terms):
        estimates = np.full((len(terms), _DECOMPOSITIONS, rules.shape[1]), np.nan)
        for draw in range(_DECOMPOSITIONS):
            reach = 2 * radius * rng.uniform(2, stretch)
            centres = padded_decomposition(rules, reach, rng)
            for centre in np.unique(centres):
                members = np.flatnonzero(centres == centre)
                if losses.sizes[terms[members]].sum() >= needed:
                    local = losses[terms[members]].about(rules[centre])
                    moves = soft_regression(local, needed, reach + radius, spread, deadline)[0]
                    estimates[members, draw] = rules[centre] + moves
        support = (np.linalg.norm(estimates[:, :, None] - estimates[:, None], axis=-1) <= radius / 3).sum(
            axis=2
        )
        agreed = support.max(axis=1) > _DECOMPOSITIONS / 2
        terms, rules = terms[agreed], estimates[agreed, support[agreed].argmax(axis=1)]
        radius /= 2
    return terms, rules


def dense_list(problem: Problem, fits: TermFits, rng: np.random.Generator, deadline: Deadline) -> RuleList:
    """The clusters' rules, or single terms' rules where there are none."""
    try:
        listed, cause = _cluster_rules(problem, fits, rng, deadline), "no cluster of terms agreed on a rule"
    except OutOfBudget:
        listed, cause = [], "the clustering ran out of time"
    if not listed:
        own = problem.own_rules(fits.promising(problem, 8))
        return RuleList(np.array(own), f"{cause}, so single terms' rules were used")
    if len(fits.terms) > MOST_TERMS:
        return RuleList(np.array(listed), f"only the {MOST_TERMS} best-fitting terms were clustered")
    return RuleList(np.array(listed))


def _cluster_rules(
    problem: Problem, fits: TermFits, rng: np.random.Generator, deadline: Deadline
) -> list[Floats]:
    """One rule for each heavy cluster of terms, refitted on the ratio cover from that cluster."""
    deadline.check()
    cover, terms = problem.cover, fits.terms[:MOST_TERMS]
    centre, scale = problem.table.mean(axis=0), problem.table.std(axis=0)
    centre[0], scale[scale < 1e-14] = 0, 1
    standard = (problem.table - centre) / scale
    moments = np.array([grams(standard[cover.rows(term[None])]) for term in terms])
    losses = Quadratics(moments[:, :-1, :-1], moments[:, -1, :-1], sizes(cover.bits[terms]).astype(float))
    deadline.check()
    radii = _radii(losses, fits.risks[0] / scale[-1] ** 2)
    listed = []
    for spread in _SPREADS:
        alive, rules = recentre(losses, cover.needed, radii, spread * radii[1], rng, deadline)
        distances = cdist(rules, rules) / radii[1]
        for kept in _heavy_centres(distances, losses.sizes[alive], cover.needed):
            rule = rules[kept] * scale[-1] / scale[:-1]
            rule[0] += centre[-1] - rule @ centre[:-1]
            near = terms[alive[distances[kept] <= 3]]
            chosen = near[ratio_cover(cover.among(near), problem.losses(rule))]
            listed.append(problem.quick_fit(cover.rows(chosen)) if len(chosen) else rule)
    return listed


def _radii(losses: Quadratics, variance: float) -> tuple[float, float]:
    """A radius that holds every term's own rule, and one of a few standard errors of the best term's."""
    inverses = np.linalg.pinv(losses.a, rcond=1e-8, hermitian=True)
    first = max(float(np.linalg.norm(inverses @ losses.b[..., None], axis=1).max()), 1e-6)
    return first, float(np.clip(3 * math.sqrt(variance * np.trace(inverses[0])), first / 256, first))


def _heavy_centres(distances: Floats, masses: Floats, needed: int) -> list[int]:
    """Rules with `needed` rows' worth of terms within two radii, and no earlier such rule within four."""
    kept: list[int] = []
    for candidate in np.flatnonzero((distances <= 2) @ masses >= needed):
        if not (distances[candidate, kept] <= 4).any():
            kept.append(int(candidate))
    return kept
