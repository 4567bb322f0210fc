"""Published and independently computed answers on real data. Differences are times n1 * n2."""

import numpy as np
import pandas as pd
import pytest

import optsup

SURVEY = ["income", "school", "health"]


@pytest.fixture(scope="module")
def read(data):
    return lambda name: pd.read_csv(data / f"{name}.csv", keep_default_na=False)


def differences(family, groups, first, **options):
    result = optsup.supremum(family, groups, first=first, **options)
    assert result.optimal
    return tuple(
        round(d * result.sizes[0] * result.sizes[1]) for d in (result.d_plus, result.d_minus) if d is not None
    )


def proven_h(family, **options):
    h = optsup.vc_dimension(family, **options)
    assert h.optimal
    return h.lower


@pytest.mark.parametrize(
    ("name", "column", "first", "expected"),
    [
        ("plants300", "group", "black", (16350, -8646)),
        ("plants300", "shuffled", "black", (5665, -5494)),
        ("humberside", "mark", "case", (2421, -2410)),
        ("amacrine", "mark", "on", (3062, -3910)),
        ("chorley", "mark", "larynx", (15232, -14412)),
    ],
)
def test_planar_differences(read, name, column, first, expected):
    table = read(name)
    assert differences(optsup.ConvexSets(table[["x", "y"]]), table[column], first) == expected


def test_highs_proves_the_plants(read):
    plants = read("plants300")
    options = {"alternative": "greater", "solver": "highs"}
    assert differences(optsup.ConvexSets(plants[["x", "y"]]), plants.group, "black", **options) == (16350,)


@pytest.mark.parametrize(
    ("name", "h", "count"),
    [
        ("plants300", 30, 10906096991208152),
        ("plants468", 36, 14515859918987766886),
        ("humberside", 24, 2239105432222),
        ("amacrine", 33, 15354733733722611),
        ("chorley", 41, 68288629999990353201720),
    ],
)
def test_planar_capacity(read, name, h, count):
    family = optsup.ConvexSets(read(name)[["x", "y"]])
    result = optsup.count(family)
    assert (proven_h(family), result.value, sum(result.by_size), result.depth) == (h, count, count, h)


@pytest.mark.parametrize(
    ("name", "orthants", "boxes"),
    [("humberside", 1554, 1913), ("amacrine", 1676, 2762), ("chorley", 10434, 11768)],
)
def test_orthants_and_boxes(read, name, orthants, boxes):
    table = read(name)
    for family, expected in (
        (optsup.Orthants(table[["x", "y"]], "all"), orthants),
        (optsup.Boxes(table[["x", "y"]]), boxes),
    ):
        assert max(map(abs, differences(family, table.mark, None))) == expected


@pytest.mark.parametrize(
    ("rows", "expected", "h", "count"),
    [
        (None, (992018, -174460), 47, 5205885829161401794889480650322686943),
        (1515, (131162, -29482), 37, 9630575078070234527914730),
    ],
)
def test_upsets(read, rows, expected, h, count):
    survey = read("nmes1988")[:rows]
    family = optsup.Upsets(survey[SURVEY])
    for solver in ("auto", "highs"):
        assert differences(family, survey.gender, "male", solver=solver) == expected
        assert proven_h(family, solver=solver) == h
    assert optsup.count(family).value == count


@pytest.mark.parametrize(
    ("name", "first", "expected", "count"),
    [
        ("mushroom", "e", (12840768, -12788544), 227700),
        ("credit-g", "good", (72200, -55300), None),
        ("tic-tac-toe", "positive", (63920, -71056), 42713),
    ],
)
def test_extents(read, name, first, expected, count):
    table = read(name)
    family = optsup.Extents.from_table(table.drop(columns="class").select_dtypes(exclude="number"))
    assert differences(family, table["class"], first) == expected
    assert count is None or optsup.count(family).value == count


def test_mushroom_with_its_class(read):
    assert optsup.count(optsup.Extents.from_table(read("mushroom"))).value == 238710


@pytest.mark.parametrize(
    ("k", "max_terms", "expected"),
    [
        (1, None, (71056, -71712)),
        (2, 2, (84770, -84770)),
        (2, 3, (93336, -98816)),
        (3, 8, (207832,)),
        (3, None, (207832,)),
    ],
)
def test_dnf(read, k, max_terms, expected):
    games = read("tic-tac-toe")
    family = optsup.KDNF.from_table(games.drop(columns="class"), k=k, max_terms=max_terms)
    alternative = "two-sided" if len(expected) == 2 else "greater"
    assert differences(family, games["class"], "positive", alternative=alternative) == expected


@pytest.mark.parametrize(
    ("name", "concepts", "generators"),
    [
        ("planets_en", 12, (1, 5, 10)),
        ("livingbeings_en", 19, (1, 8, 23, 4)),
        ("tealady", 65, (1, 17, 111, 112, 25)),
        ("music_en", 163, (1, 31, 376, 1328, 1243, 349)),
        ("seasoningplanner_de", 532, (1, 54, 1391, 4035, 1635, 88)),
        ("bob-ross", 3463, None),
    ],
)
def test_contexts(data, name, concepts, generators):
    family = optsup.Extents(optsup.read_context(data / f"{name}.cxt"))
    result = optsup.count(family)
    assert result.exact and result.value == concepts
    if generators:
        assert result.by_size == generators
        assert proven_h(family) == len(generators) - 1
    if generators and concepts < 200:  # The largest takes HiGHS half a minute.
        assert proven_h(family, solver="highs") == len(generators) - 1


def test_bounds_on_the_plants(read):
    plants = read("plants300")
    table = optsup.compare_bounds(optsup.ConvexSets(plants[["x", "y"]]), plants.group, n_resamples=999, rng=0)
    assert f"{table.pvalue['union']:.1e}" == "2.3e-15"
    assert 8.5e-25 < table.pvalue["hypergeometric"] <= 8.7e-25
    critical = table.critical_value[["union", "hypergeometric", "permutation"]]
    assert np.allclose(critical, [0.552, 0.486, 0.327], atol=[0.001, 0.001, 0.01])


def test_shuffled_plants_are_chance(read):
    plants = read("plants300")
    test = optsup.two_sample_test(
        optsup.ConvexSets(plants[["x", "y"]]), plants.shuffled, n_resamples=1999, rng=0
    )
    assert test.pvalue == pytest.approx(0.73, abs=0.04)
