"""Hard and oversized jobs end with an interval or a refusal, and bad input with its cause."""

import itertools

import numpy as np
import pandas as pd
import pytest

import optsup
from optsup.core.deadline import Deadline
from optsup.core.search import Search

RNG = np.random.default_rng


def timed_out_after(monkeypatch, n_offers):
    """Let the deadline arrive once so many sets have been offered, whatever the machine's speed."""
    honest, offers = Search.offer, itertools.count(1)

    def offer(search, members):
        honest(search, members)
        if search.value > 0 and next(offers) >= n_offers:
            search.deadline.cancel()

    monkeypatch.setattr(Search, "offer", offer)


@pytest.mark.parametrize(
    ("build", "solver"),
    [
        (lambda rng: optsup.Boxes(rng.random((600, 8))), "auto"),
        (lambda rng: optsup.ConvexSets(rng.random((200, 3))), "highs"),
        (lambda rng: optsup.KDNF(rng.random((600, 20)) < 0.5, max_terms=6), "auto"),
        (lambda rng: optsup.KDNF(rng.random((600, 12)) < 0.5), "auto"),
    ],
)
def test_a_time_limit_leaves_a_good_set_and_a_bound(build, solver, monkeypatch):
    family = build(RNG(0))
    weights = RNG(1).permutation(family.n_rows) % 2 * 2 - 1
    timed_out_after(monkeypatch, 2)
    best = optsup.maximize(family, weights, solver=solver)
    assert not best.optimal and "stopped early" in repr(best)
    assert 10 <= best.value == weights[best.members].sum() < best.bound <= family.n_rows / 2
    assert best.members in family


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (optsup.ConvexSets, (20_000, 2)),
        (optsup.ConvexSets, (1500, 6)),
        (optsup.Boxes, (90_000, 3)),
        (optsup.StarShaped, (30_000, 2)),
        (lambda X: optsup.Orthants(X, "all"), (20_000, 7)),
    ],
)
def test_past_the_exact_reach_a_member_comes_at_once(build, shape):
    X = RNG(0).random(shape)
    family, weights = build(X), np.where(RNG(1).random(len(X)) < 0.3 + 0.4 * X[:, 1], 1, -1)
    best = optsup.maximize(family, weights)
    assert best.route == "local search" and not best.optimal
    assert weights[np.argsort(-X[:, 1])].cumsum().max() <= best.value < best.bound
    assert (best.contains(X) == best.members).all()


def test_a_hopeless_proof_is_given_up_and_a_long_one_is_not(monkeypatch):
    monkeypatch.setattr("optsup.families.costs.LONG_PROBE_STEPS", 5 * 10**7)
    monkeypatch.setattr("optsup.families.costs.PROBE_STEPS", 10**7)
    for shape, is_proven in (((1500, 10), False), ((100, 10), True)):
        family = optsup.Boxes(RNG(0).random(shape))
        weights = RNG(1).permutation(family.n_points) % 2 * 2 - 1
        with Deadline(300) as deadline:
            family.search(search := Search(weights, deadline))
            assert search.settled == is_proven and not deadline.expired


def test_an_exact_test_is_refused_past_the_reach():
    with pytest.raises(optsup.TooLargeError, match="Round"):
        optsup.ConvexSets(RNG(0).random((20_000, 2))).heaviest(np.ones((1, 20_000), int), None, Deadline())


@pytest.mark.parametrize(
    ("job", "remedy"),
    [
        (lambda: optsup.KDNF(RNG(0).random((50, 300)) < 0.5, k=3), "Lower k"),
        (lambda: optsup.Orthants(np.eye(30), "all"), "Boxes"),
        (lambda: optsup.count(optsup.Upsets(RNG(0).random((900, 6))), method="exact", time_limit=1), "auto"),
    ],
)
def test_oversized_jobs_are_refused_with_a_remedy(job, remedy):
    with pytest.raises(optsup.TooLargeError, match=remedy):
        job()


def test_an_oversized_model_is_refused_before_it_is_built(monkeypatch):
    family = optsup.ConvexSets(RNG(0).random((150, 2)))
    monkeypatch.setattr("optsup.core.errors.MEMORY_LIMIT", 10**6)
    with pytest.raises(optsup.TooLargeError, match=r"coefficients.*solver 'auto'"):
        optsup.supremum(family, np.arange(150) % 2, solver="highs")


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (
            lambda: optsup.Upsets(pd.DataFrame({"income": [1, 2]}), descending=["incme"]),
            "Did you mean 'income'",
        ),
        (lambda: optsup.Upsets(pd.DataFrame({"health": ["poor", "good"]})), "give the categories an order"),
        (lambda: optsup.Upsets.from_order(np.ones((2, 3), bool)), "square"),
        (lambda: optsup.Extents([[0, 2]]), "from_table"),
        (lambda: optsup.KDNF([[0, 1]], max_terms=0), "max_terms"),
        (lambda: optsup.Orthants([1, 2], "up"), "directions"),
        (lambda: optsup.union(optsup.Boxes([1, 2]), optsup.Boxes([1, 2, 3])), "same rows"),
        (lambda: optsup.apposition(optsup.KDNF([0, 1]), optsup.KDNF([0, 1])), "closure system"),
        (lambda: optsup.maximize("convex", [1]), "family must be"),
        (lambda: optsup.maximize(optsup.Boxes([1]), [1], solver="cplex"), "no solver 'cplex'"),
        (lambda: optsup.maximize(optsup.Boxes([1]), [1], time_limit=-1), "time_limit"),
        (lambda: optsup.Boxes([1, 2]).closure([5]), "positions below 2"),
        (lambda: optsup.ClosureSystem.from_function(lambda rows: ~rows, 3), "dropped row 0"),
        (lambda: optsup.ClosureSystem.from_function(lambda rows: rows | np.roll(rows, 1), 3), "idempotent"),
    ],
)
def test_bad_input_names_its_cause(job, message):
    with pytest.raises(optsup.InputError, match=message):
        job()


def test_a_solver_that_overstates_is_caught(monkeypatch, without_heuristics):
    from dataclasses import replace

    family = optsup.ConvexSets([[0, 0, 0], [4, 0, 0], [0, 4, 0], [0, 0, 4], [1, 1, 1]])
    honest = family.model
    monkeypatch.setattr(
        family, "model", lambda *given: replace(honest(*given), decode=lambda x: np.zeros(5, bool))
    )
    with pytest.raises(optsup.SolverError, match="claimed a value"):
        optsup.maximize(family, [1, 1, 1, 1, -5], solver="highs")


def test_long_chains_of_levels_do_not_overflow_the_stack_of_highs():
    rng = np.random.default_rng(0)
    family, groups = optsup.Orthants(rng.random((100_000, 2))), np.arange(100_000) % 2
    found = optsup.supremum(family, groups, alternative="greater", solver="highs", time_limit=8).plus
    assert 0 <= found.value <= optsup.supremum(family, groups).d_plus <= found.bound
