"""The rules that every result keeps."""

import _thread
import pickle
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import optsup

RNG = np.random.default_rng
NAMES = ["convex", "upsets", "orthants", "boxes", "extents", "dnf", "star"]


def words(result):
    return " ".join(repr(result).split())


def test_a_set_outside_the_family_is_never_reported(monkeypatch):
    family = optsup.Boxes([1, 2, 3])
    monkeypatch.setattr(family, "search", lambda search: search.offer(np.array([True, False, True])))
    with pytest.raises(optsup.SolverError, match="failed its check"):
        optsup.maximize(family, [1, -9, 1])


def test_a_time_out_says_that_it_proves_nothing():
    result = optsup.supremum(optsup.Boxes(RNG(0).random((500, 8))), np.arange(500) % 2, time_limit=0)
    assert not result.optimal and result.statistic < result.bound and "not proven" in repr(result)


@pytest.mark.parametrize("family", NAMES)
def test_identical_samples_do_not_differ(family):
    sample = RNG(0).integers(0, 4, (15, 2))
    test = optsup.ks_2samp(sample, sample[::-1], family=family, n_resamples=19)
    assert (test.statistic, test.pvalue, test.optimal) == (0, 1, True)


@pytest.mark.parametrize("family", NAMES)
@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_and_workers_change_nothing(family, weighted):
    from optsup.families.named import family_named

    rng = RNG(1)
    table = pd.DataFrame(rng.integers(0, 5, (30, 2))).assign(group=np.arange(30) % 2, block=list("abc") * 10)
    table["weight"] = rng.uniform(1, 3, 30) if weighted else 1

    def run(rows, workers):
        options = {"strata": rows.block, "sample_weight": rows.weight, "n_resamples": 30, "rng": 7}
        test = optsup.two_sample_test(
            family_named(family, rows[[0, 1]]), rows.group, workers=workers, **options
        )
        return (
            test.pvalue,
            test.null_distribution.tolist(),
            test.best.description,
            set(rows.index[test.best.members]),
        )

    assert run(table, 1) == run(table.sample(frac=1, random_state=0), 2)


def test_decimals_mean_what_was_typed():
    assert optsup.ConvexSets([(0.1, 0.7), (0.2, 0.8), (0.3, 0.9), (5, 0)]).implies([0, 2], [1])
    centimetres, groups = RNG(0).integers(0, 12, (60, 2)), np.arange(60) % 2
    results = [optsup.supremum(optsup.ConvexSets(X), groups) for X in (centimetres, centimetres / 100)]
    assert (results[0].plus.members == results[1].plus.members).all()
    assert results[0].d_minus == results[1].d_minus


def test_ties_reach_and_the_observed_labelling_counts():
    separated = optsup.ks_2samp(range(40), range(40, 80), family="orthants", n_resamples=99)
    assert separated.pvalue == 1 / 100
    tied = optsup.ks_2samp([0] * 20 + [1], [0] * 21, family="orthants", n_resamples=99)
    assert tied.pvalue == 1 and (tied.null_distribution == tied.statistic).all()


def test_large_unequal_groups_do_not_overflow():
    frequency = [400_000_003, 1, 299_999_999, 2]
    test = optsup.two_sample_test(
        optsup.ConvexSets([[0, 0], [1, 0], [0, 0], [0, 1]]), [1, 1, 0, 0], frequency=frequency, n_resamples=99
    )
    assert test.d_plus == 2 / 300_000_001 and test.pvalue > 0.1


def test_undecided_resamples_count_as_reaching(monkeypatch):
    family = optsup.Orthants(range(40))
    monkeypatch.setattr(family, "heaviest", lambda weights, *rest: np.tile([0, 10**6], (len(weights), 1)))
    test = optsup.two_sample_test(family, np.arange(40) < 20, n_resamples=50)
    assert (test.pvalue, test.n_undecided, test.null_is_exact) == (1, 50, False)
    with pytest.raises(optsup.InputError, match="exact_null"):
        test.critical_value()


def test_an_unproven_statistic_enters_by_its_lower_bound(monkeypatch):
    family = optsup.Orthants(range(40))
    monkeypatch.setattr(family, "search", family.offer_trivial)
    monkeypatch.setattr(family, "quick", lambda mass: SimpleNamespace(refine=lambda search: None))
    test = optsup.two_sample_test(family, np.arange(40) < 20, n_resamples=50, search="exact")
    assert test.pvalue == 1 and not test.optimal


@pytest.mark.parametrize("n_rows", [8, 60])  # All labellings, and random ones.
def test_no_time_for_resamples_gives_one(n_rows):
    assert (
        optsup.two_sample_test(optsup.Orthants(range(n_rows)), np.arange(n_rows) < 4, time_limit=0).pvalue
        == 1
    )


class Tiring(optsup.Boxes):
    """Presses Ctrl-C in its third batch of resamples."""

    batches = 0

    def heaviest(self, weights, target, deadline):
        self.batches += 1
        if self.batches == 3:
            _thread.interrupt_main()
            while not deadline.expired:
                time.sleep(0.01)
        return super().heaviest(weights, target, deadline)


def test_ctrl_c_keeps_the_resamples_that_ran():
    with pytest.raises(optsup.Interrupted) as caught:
        optsup.two_sample_test(
            Tiring(range(60)), np.arange(60) % 3 == 0, n_resamples=10**5, workers=1, search="exact"
        )
    test = pickle.loads(pickle.dumps(caught.value)).result
    assert 0 < test.n_resamples == len(test.null_distribution) < test.n_requested
    assert test.pvalue == (1 + (test.null_distribution >= test.statistic).sum()) / (1 + test.n_resamples)
    assert f"after {test.n_resamples:,} of 100,000" in words(test)


def test_resampling_stops_early_unless_a_number_is_given():
    family, groups = optsup.Orthants(RNG(0).random((80, 2))), np.arange(80) % 2
    one, two = (optsup.two_sample_test(family, groups, rng=0, workers=workers) for workers in (1, 2))
    whole = optsup.two_sample_test(family, groups, rng=0, n_resamples=9999)
    assert one.stopped_early and one.pvalue == two.pvalue == 200 / one.n_resamples
    assert whole.n_resamples == 9999 and one.pvalue == pytest.approx(whole.pvalue, rel=0.2)


def test_too_few_resamples_are_said_to_be_so():
    test = optsup.ks_2samp(range(40), range(40, 80), family="orthants", n_resamples=4)
    assert words(test).startswith("Too few resamples") and "Raise n_resamples" in words(test)


def test_a_hard_table_gets_the_quick_search_whatever_its_labels():
    X = RNG(0).normal(size=(600, 6))
    for groups in (np.arange(600) % 2 == 0, X[:, 0] > np.median(X[:, 0])):
        test = optsup.two_sample_test(optsup.Boxes(X), groups, rng=0, time_limit=None, n_resamples=999)
        assert test.search == "quick" and "quick search" in words(test)
    assert test.pvalue == 0.001 and test.tested_statistic <= test.statistic == 1


def test_a_statistic_below_zero_is_no_evidence():
    class OneSet(optsup.Family):
        def separate(self, inside, outside):
            member = np.arange(40) < 20
            return member if member[inside].all() and not member[outside].any() else None

        def describe(self, members):
            return optsup.Description("the first half")

        def search(self, search):
            search.offer(np.arange(40) < 20)
            search.limit(search.value)

        model = None

    options = {"alternative": "greater", "n_resamples": 199}
    test = optsup.two_sample_test(OneSet(np.arange(40)), np.arange(40) >= 20, **options)
    assert (test.statistic, test.pvalue) == (-1, 1)


def test_labels_in_another_order_are_refused():
    table = pd.DataFrame({"x": range(10), "g": np.arange(10) < 5})
    with pytest.raises(optsup.InputError, match="same index in another order"):
        optsup.two_sample_test(optsup.Boxes(table[["x"]][::-1]), table.g)


def test_joblibs_multiprocessing_gives_the_same_result():
    from joblib import parallel_config

    options = {"family": "orthants", "n_resamples": 99, "rng": 0, "workers": 2}
    with parallel_config(backend="multiprocessing"):
        spread = optsup.ks_2samp(range(30), range(5, 35), **options)
    assert spread.pvalue == optsup.ks_2samp(range(30), range(5, 35), **options).pvalue


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, np.nan, 3], {}, r"Column 'x' has a missing value \(NaN\) in row 1.*drop"),
        ([1, 2, np.inf], {}, "Column 'x' has an infinite value in row 2"),
        ([1, "two", 3], {}, "row 1 holds 'two'"),
        ([1, 2, 3], {"groups": ["a", None, "b"]}, "groups has a missing value.*row 1"),
        ([1, 2, 3], {"groups": ["a", "b", "c"]}, "third label, 'c', in row 2"),
        ([1, 2, 3], {"groups": ["a", "a", "a"]}, "other group is empty"),
        ([1, 2, 3], {"groups": [0, 1]}, "length 2, but the data have 3 rows"),
        ([1, 2, 3], {"groups": ["a", "b", "a"], "alternative": "less"}, "needs `first`"),
        ([1, 2, 3], {"first": "z"}, "first is 'z'"),
        ([1, 2, 3], {"frequency": [1, 0, 1]}, "other group is empty"),
        ([1, 2, 3], {"frequency": [1, 0.5, 1]}, "0.5 in row 1.*sample_weight"),
        ([1, 2, 3], {"sample_weight": [1, 1, -2]}, "-2 in row 2"),
        ([1, 2, 3], {"strata": [1, 1, np.nan]}, "strata has a missing value"),
        ([1, 2, 3], {"n_resamples": -1}, "n_resamples"),
    ],
)
def test_bad_input_names_column_row_and_remedy(x, options, message):
    with pytest.raises(optsup.InputError, match=message):
        optsup.two_sample_test(optsup.ConvexSets(pd.DataFrame({"x": x})), **{"groups": [0, 1, 0], **options})


def test_frequencies_are_repeated_rows_and_weights_are_shares():
    rng = RNG(2)
    X, groups, repeats = rng.integers(0, 6, (20, 2)), np.arange(20) % 2, rng.integers(1, 4, 20)
    expanded = optsup.two_sample_test(
        optsup.ConvexSets(X.repeat(repeats, 0)), groups.repeat(repeats), n_resamples=99, rng=3
    )
    counted = optsup.two_sample_test(optsup.ConvexSets(X), groups, frequency=repeats, n_resamples=99, rng=3)
    assert counted.null_distribution.tolist() == expanded.null_distribution.tolist()
    assert (counted.d_minus, counted.pvalue, counted.plus.counts) == (
        expanded.d_minus,
        expanded.pvalue,
        expanded.plus.counts,
    )
    for weights in (repeats / 4, repeats * np.pi * (1 + groups), repeats * 1e-30):
        weighted = optsup.supremum(optsup.ConvexSets(X), groups, sample_weight=weights)
        assert (weighted.d_plus, weighted.d_minus) == pytest.approx((expanded.d_plus, expanded.d_minus))


def test_deciding_resamples_gives_the_same_pvalue_as_solving_them():
    family, groups = optsup.Boxes(RNG(0).random((120, 4))), np.arange(120) % 2
    decided, solved = (
        optsup.two_sample_test(family, groups, n_resamples=40, exact_null=exact, search="exact", rng=0)
        for exact in (False, True)
    )
    assert solved.null_is_exact and not decided.null_is_exact
    assert 0.05 < decided.pvalue == solved.pvalue < 1


@pytest.mark.parametrize("solver", ["highs", "gurobi", "pulp"])
@pytest.mark.parametrize("build", [optsup.Upsets, optsup.ConvexSets])
def test_resampling_on_a_back_end(build, solver):
    family, groups = build(RNG(0).random((22, 2))), np.arange(22) % 2
    auto, named = (
        optsup.two_sample_test(family, groups, n_resamples=15, rng=0, solver=s) for s in ("auto", solver)
    )
    assert (auto.statistic, auto.pvalue) == (named.statistic, named.pvalue)


@pytest.mark.parametrize(
    ("second", "verdict", "sentence"),
    [
        ([[0, 0], [1, 1]], "dominance", "evidence that x dominates y"),
        ([[5, 5], [1, 1]], "dominance", "evidence that y dominates x"),
        ([[0, 9], [1, 1]], "crossing", "neither dominates"),
        ([[2, 2], [1, 1]], "no evidence", "No evidence"),
    ],
)
def test_dominance_in_words(second, verdict, sentence):
    test = optsup.ks_2samp([[1, 1], [2, 2]] * 20, second * 20, family="upsets", rng=0)
    assert test.verdict == verdict and sentence in words(test)
    assert max(map(len, test.summary().splitlines())) <= 100
