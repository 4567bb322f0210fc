"""What every family promises, on every route, against brute force."""

import math
import pickle

import cloudpickle
import numpy as np
import oracles
import pytest
from cases import CASES, instances, labelling, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import optsup
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.maximum import exact_seconds, settle

pytestmark = pytest.mark.parametrize("name", CASES)
SOLVERS = ("highs", "gurobi", "pulp")
fewer = settings(max_examples=max(5, settings().max_examples // 5))


def assert_heaviest(family, sets, weights, solver):
    best = optsup.maximize(family, weights, solver=solver)
    assert best.value == best.bound == pytest.approx(oracles.heaviest(sets, weights), abs=1e-9)
    assert best.optimal and best.description
    assert oracles.rows_where(best.members) in sets
    assert weights[best.members].sum() == pytest.approx(best.value)
    return best


@given(data=st.data())
def test_membership(name, data):
    family, sets, rng = data.draw(instances(name))
    for rows in [*sets, *map(oracles.rows_where, rng.random((20, family.n_rows)) < 0.5)][-30:]:
        assert (rows in family) == (rows in sets)


@given(data=st.data())
def test_heaviest_set(name, data):
    family, sets, rng = data.draw(instances(name))
    for weights in (rng.integers(-3, 4, family.n_rows), rng.normal(size=family.n_rows) ** 3):
        assert_heaviest(family, sets, weights, "auto")


@fewer
@given(data=st.data())
def test_weights_of_very_different_sizes_never_give_a_false_proof(name, data):
    family, sets, rng = data.draw(instances(name))
    weights = rng.integers(-5, 6, family.n_rows) * rng.choice([1, 1, 1e-25, 1e20], family.n_rows)
    best, truth = optsup.maximize(family, weights), max(math.fsum(weights[list(rows)]) for rows in sets)
    assert best.value == math.fsum(weights[best.members]) <= truth <= best.bound + 1e-9 * abs(truth)
    assert best.optimal == (best.value == best.bound)


@settings(max_examples=max(3, settings().max_examples // 10))
@given(data=st.data())
def test_a_frequency_of_k_is_k_rows_and_0_is_no_row(name, data):
    columns, build, oracle = CASES[name]
    X, rng = data.draw(tables(columns, most_rows=6)), np.random.default_rng(data.draw(st.integers(0, 10**6)))
    frequency, groups = (rng.random(len(X)) < 0.6).astype(int), labelling(len(X), rng)
    frequency[[groups.argmax(), groups.argmin()]] = rng.permutation([1, 2])
    written_out, rows = build(np.repeat(X, frequency, axis=0)), np.repeat(np.arange(len(X)), frequency)
    if name in ("convex nearly flat", "upsets of a relation"):  # Here a row depends on the others.
        written_out = build(X).restricted(frequency)
        kept = np.flatnonzero(frequency)
        assert optsup.count(written_out).value == len({member & set(kept) for member in oracle(X)})
        written_out = written_out.on_rows(written_out.point_of_row[np.searchsorted(kept, rows)])
    restricted = build(X).restricted(frequency)
    assert restricted.n_rows == np.count_nonzero(frequency)
    for measure in (lambda it: optsup.count(it).value, lambda it: optsup.vc_dimension(it).lower):
        assert measure(restricted) == measure(written_out)
    jobs = (build(X), groups, {"frequency": frequency}), (written_out, groups[rows], {})
    short, long = (optsup.two_sample_test(family, labels, workers=1, **more) for family, labels, more in jobs)
    assert (short.d_plus, short.d_minus) == (long.d_plus, long.d_minus)
    assert short.pvalue == pytest.approx(long.pvalue)
    methods = ["sauer", "massart", "union", "hypergeometric"]
    short, long = (
        optsup.compare_bounds(family, labels, methods=methods, **more) for family, labels, more in jobs
    )
    assert short.pvalue.tolist() == pytest.approx(long.pvalue.tolist())


@fewer
@given(data=st.data())
def test_a_shape_holds_just_its_members(name, data):
    family, _, rng = data.draw(instances(name))
    best = optsup.maximize(family, rng.integers(-3, 4, family.n_rows))
    located = family.locate(best.shape)
    # Row numbers are no shape, and the two sides of these combinations use one name for different columns.
    if located is None:
        assert any(word in name for word in ("relation", "function", " and ", " or "))
    else:
        assert (located == best.members).all()


@fewer
@given(data=st.data())
def test_a_search_without_its_proof_gives_a_member_and_a_valid_bound(name, data):
    family, sets, rng = data.draw(instances(name))
    weights = rng.integers(-4, 5, family.n_rows)
    merged = np.bincount(family.point_of_row, weights).astype(int)
    settle(family, "auto", search := Search(merged, Deadline(), patience=rng.choice([1e-9, 1e-4])))
    assert search.value <= oracles.heaviest(sets, weights) <= search.bound
    assert oracles.rows_where(search.members[family.point_of_row]) in sets
    assert 0 < exact_seconds(family, np.array([merged, -merged]), Deadline()) < 1


@pytest.mark.parametrize("solver", SOLVERS)
@fewer
@given(data=st.data())
def test_model(name, solver, data, without_heuristics):
    family, sets, rng = data.draw(instances(name))
    assert_heaviest(family, sets, rng.integers(-4, 5, family.n_rows), solver)


@given(data=st.data())
def test_batches_agree_with_single_searches(name, data):
    family, sets, rng = data.draw(instances(name))
    rows = rng.integers(-3, 4, (11, family.n_rows))
    rows[[1, 2, 6, 7]] = rows[[0, 0, 5, 5]] * [[-1], [1], [-1], [-1]]  # Mirror images share work.
    weights = np.array([np.bincount(family.point_of_row, row).astype(int) for row in rows])
    truth = np.array([oracles.heaviest(sets, row) for row in rows])
    assert (family.heaviest(weights, None, Deadline()) == truth[:, None]).all()
    low, high = family.heaviest(weights, truth[0], Deadline()).T
    assert ((low <= truth) & (truth <= high)).all()
    assert np.where(truth >= truth[0], low >= truth[0], high < truth[0]).all()


@given(data=st.data())
def test_no_time_still_gives_a_member_and_a_valid_bound(name, data):
    family, sets, rng = data.draw(instances(name))
    weights = rng.integers(-4, 5, family.n_rows)
    best = optsup.maximize(family, weights, time_limit=0)
    assert best.value <= oracles.heaviest(sets, weights) <= best.bound
    assert oracles.rows_where(best.members) in sets
    assert best.optimal == (best.value == best.bound)
    h = optsup.vc_dimension(family, time_limit=0)
    assert h.lower <= max(map(len, oracles.shattered_sets(sets, family.n_rows))) <= h.upper


@fewer
@given(data=st.data())
def test_statistics_and_exact_pvalue(name, data):
    family, sets, rng = data.draw(instances(name, most_rows=7))
    groups, alternative = labelling(family.n_rows, rng), str(rng.choice(["two-sided", "greater", "less"]))
    result = optsup.supremum(pickle.loads(cloudpickle.dumps(family)), groups)
    assert (result.d_plus, result.d_minus) == tuple(map(float, oracles.differences(sets, groups)))
    assert result.shatters_data == (family.n_points > 1 and len(sets) == 2**family.n_points)
    test = optsup.two_sample_test(family, groups, alternative=alternative, workers=1)
    assert test.pvalue == float(oracles.exact_pvalue(sets, groups, alternative))


def assert_vc_dimension(family, sets, solver):
    shattered = oracles.shattered_sets(sets, family.n_rows)
    h = optsup.vc_dimension(family, solver=solver)
    assert h.lower == h.upper == len(h.shattered) == max(map(len, shattered))
    assert h.optimal and frozenset(h.shattered.tolist()) in shattered


@given(data=st.data())
def test_vc_dimension(name, data, without_heuristics):
    assert_vc_dimension(*data.draw(instances(name))[:2], "auto")


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=max(3, settings().max_examples // 8))
@given(data=st.data())
def test_vc_model(name, solver, data, without_heuristics):
    assert_vc_dimension(*data.draw(instances(name, most_rows=6))[:2], solver)


@given(data=st.data())
def test_count(name, data):
    family, sets, _ = data.draw(instances(name))
    count = optsup.count(family, by_rows=family.closure_system is not None)
    assert count.exact and count.value == len(sets) and type(count.value) is int
    if count.by_rows:
        assert list(count.by_rows) == np.bincount(list(map(len, sets)), minlength=family.n_rows + 1).tolist()
    assert family.capacity.most_members() >= len(sets)


@fewer
@given(data=st.data())
def test_estimates_are_near_what_they_count(name, data):
    family, sets, _ = data.draw(instances(name, most_rows=6))
    smc = optsup.count(family, method="smc", n_samples=320, rng=1, workers=1)
    if family.closure_system is None:
        assert "upper bound" in smc.kind and smc.interval[1] >= 0.9 * len(sets)
        return
    assert abs(math.log(smc.value / len(sets))) <= 6 * smc.relative_error + 1e-6
    mingen = optsup.count(family, method="mingen", n_samples=320, rng=1, workers=1)
    generators = optsup.count_generators(family)
    assert mingen.depth == len(generators) - 1
    assert abs(mingen.value / sum(generators) - 1) <= 6 * mingen.relative_error + 1e-6
    assert sum(generators) == len(sets) or mingen.kind == "estimated upper bound"


@given(data=st.data())
def test_closure_and_generators(name, data):
    family, sets, rng = data.draw(instances(name))
    if family.closure_system is None:
        with pytest.raises(optsup.InputError, match="no closure system"):
            optsup.count_generators(family)
        return
    first_rows, everything = set(family.first_rows.tolist()), frozenset(range(family.n_rows))
    generators = {rows for rows in oracles.shattered_sets(sets, family.n_rows) if rows <= first_rows}
    assert sorted(map(sorted, optsup.minimal_generators(family))) == sorted(map(sorted, generators))
    assert set(map(frozenset, optsup.minimal_generators(family, size=2))) == {
        g for g in generators if len(g) == 2
    }
    assert list(optsup.count_generators(family)) == np.bincount(list(map(len, generators))).tolist()

    if family.is_complemented:
        family, sets = family.closure_system, {everything - rows for rows in sets}

    def close(rows):
        return everything.intersection(*(member for member in sets if rows <= member))

    assert family.is_meet_distributive() == (len(generators) == len(sets))
    rows, others = (oracles.rows_where(mask) & first_rows for mask in rng.random((2, family.n_rows)) < 0.4)
    assert oracles.rows_where(family.closure(rows)) == close(rows)
    assert family.implies(rows, others) == (others <= close(rows))
    assert oracles.rows_where(family.extreme_points(rows)) == {
        row for row in rows if row not in close(rows - {row})
    }
    extensions = {row for row in first_rows - rows if rows | {row} in generators}
    assert oracles.rows_where(family.independent(rows)) & first_rows == extensions


@fewer
@given(data=st.data())
def test_proven_bounds_are_at_least_the_exact_pvalue(name, data):
    family, sets, rng = data.draw(instances(name))
    # The labelling that a member separates has the smallest p-value, and so tries the bounds hardest.
    proper = sorted(sorted(rows) for rows in sets if 0 < len(rows) < family.n_rows) or [[0]]
    groups = np.isin(range(family.n_rows), proper[rng.integers(len(proper))])
    alternative = str(rng.choice(["two-sided", "greater"]))
    methods = ["vc", "sauer", "massart", "union", "hypergeometric"]
    table = optsup.compare_bounds(family, groups, methods=methods, alternative=alternative)
    assert (table.kind == "proven").all()
    assert (table.pvalue >= float(oracles.exact_pvalue(sets, groups, alternative))).all()
