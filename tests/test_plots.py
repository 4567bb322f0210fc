from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import optsup

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"cost $a_$": RNG.normal(size=60), "_b": RNG.normal(size=60), "c": RNG.integers(3, size=60)}
)
GROUPS = np.where(RNG.random(60) < 0.5, "_low $x^$", "high")


def drawn(result, **options):
    ax = optsup.plot(result, Figure().subplots(), **options)
    ax.figure.draw_without_rendering()  # Text that is read as a formula fails here.
    return ax


@pytest.mark.parametrize(
    "build",
    [
        optsup.ConvexSets,
        optsup.Boxes,
        optsup.Orthants,
        optsup.Upsets,
        optsup.Balls,
        optsup.HalfSpaces,
        lambda X: optsup.Upsets(X, descending=[0]),
    ],
)
def test_the_outline_holds_the_members_and_no_other_row(build):
    result = optsup.supremum(build(TABLE.iloc[:, :2]), GROUPS)
    ax = drawn(result)
    for patch, region in zip(ax.patches, (result.plus, result.minus), strict=True):
        inside = [
            patch.get_path().contains_points(TABLE.iloc[:, :2], radius=radius) for radius in (1e-9, -1e-9)
        ]
        assert ((inside[0] | inside[1]) == region.members).all()
    assert sum("low" in text.get_text() for text in ax.get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    ("family", "xlabel"),
    [
        (lambda: optsup.Orthants(TABLE["c"]), "c"),
        (lambda: optsup.Upsets(TABLE), r"cost \$a_\$"),
        (
            lambda: optsup.Upsets(
                TABLE[["c"]].astype(pd.CategoricalDtype([0, 1, 2], True)).assign(d=TABLE._b > 0)
            ),
            "c",
        ),
        (lambda: optsup.Boxes(TABLE), r"cost \$a_\$"),
        (lambda: optsup.Boxes(TABLE.assign(c=0, _b=1)[["c", "_b"]]), "c"),
        (lambda: optsup.Boxes({"wait": pd.to_timedelta(TABLE.c * 4, "h")}), "wait (hours)"),
        (lambda: optsup.StarShaped(TABLE[["c", "_b"]]), "c"),
        (lambda: optsup.KDNF.from_table(TABLE), "share of the group in the set (%)"),
    ],
)
def test_every_kind_of_family_is_drawn(family, xlabel):
    assert drawn(optsup.supremum(family(), GROUPS)).get_xlabel() == xlabel


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_markers_show_frequencies_and_leave_out_rows_of_none():
    table = pd.DataFrame({"a": np.arange(30.0), "b": np.arange(30) * 7 % 30})
    result = optsup.supremum(optsup.Boxes(table), [1] * 15 + [0] * 15, frequency=[0, 6] + [2] * 28)
    first = drawn(result).collections[0]
    assert len(first.get_offsets()) == 14 and first.get_sizes()[0] == pytest.approx(3 * first.get_sizes()[1])


def test_yes_or_no_columns_are_a_grid_of_weighted_shares():
    table = pd.DataFrame(np.random.default_rng(1).random((60, 3)) < 0.5, columns=["p", "q", "r"])
    weights = np.arange(1.0, 61)
    ax = drawn(
        optsup.supremum(optsup.Upsets(table), GROUPS == "high", sample_weight=weights), columns=[0, 1, 2]
    )
    signed = np.where(
        GROUPS == "high", 1 / weights[GROUPS == "high"].sum(), -1 / weights[GROUPS != "high"].sum()
    )
    cells = pd.Series(100 * signed * weights).groupby([table.q, table.p, table.r]).sum()
    assert ax.collections[0].get_array().ravel().tolist() == pytest.approx(cells.tolist())


def test_many_rows_are_shaded_in_the_columns_that_the_region_uses():
    table = pd.DataFrame(np.random.default_rng(0).random((3000, 4)), columns=list("abcd"))
    ax = drawn(
        optsup.supremum(optsup.Orthants(table), (table.b > 0.5) & (table.d > 0.5), alternative="greater")
    )
    shades = ax.collections[0].get_array()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "d")
    assert shades.sum() == pytest.approx(0, abs=1e-9) and shades[-1, -1] > 0 > shades[0, 0]


def test_a_map_keeps_its_shape_across_longitude_180_and_numbers_its_regions():
    places = pd.DataFrame([((lon + 180) % 360 - 180, lat) for lon in range(176, 185) for lat in (59, 60, 61)])
    cases = np.where(places[0].abs() >= 179, 30, 10)
    found = optsup.scan(
        optsup.Balls(places, lonlat=True), cases, population=[100] * 27, n_resamples=19, rng=0
    )
    ax = drawn(found, columns=[0, 1])
    assert ax.get_aspect() == pytest.approx(2) and np.ptp(ax.get_xlim()) < 12
    assert [text.get_text() for text in ax.texts] == [str(number) for number in found.table.index]
    assert any("p ≤ 0.05" in label for label in labels(ax))
    shares = drawn(found, kind="stability").collections[0].get_array()
    assert sorted(shares) == pytest.approx(sorted(found.regions[0].stability))


def test_the_null_plot_shows_only_values_and_says_when_p_is_a_ceiling():
    test = optsup.two_sample_test(optsup.Orthants(range(60)), np.arange(60) < 30, n_resamples=99, rng=0)
    assert "observed 1.000, p ≤ 0.01" in labels(drawn(test, kind="null"))
    with pytest.raises(optsup.InputError, match="only bounds"):
        drawn(replace(test, null_is_exact=False), kind="null")


def test_the_spread_of_single_estimates():
    count = optsup.count(optsup.Upsets(TABLE[:25]), method="mingen", n_samples=200, rng=0)
    bars = drawn(count, kind="spread").containers[0]
    assert sum(bar.get_height() for bar in bars) == np.isfinite(count.single_estimates).sum() > 0
    assert (
        drawn(replace(count, by_size=None, by_rows=None, single_estimates=None)).get_xlabel()
        == "number of sets"
    )


def test_null_distribution_counts_and_bounds():
    family = optsup.Upsets(TABLE)
    test = optsup.two_sample_test(family, GROUPS, n_resamples=99)
    ax = drawn(test, kind="null")
    assert sum(bar.get_height() for bar in ax.patches) == 99
    assert [line.get_xdata()[0] for line in ax.lines] == [test.critical_value(), test.statistic]
    count = optsup.count(family)
    assert 10 ** drawn(count).lines[0].get_ydata() == pytest.approx(count.by_size)
    table = optsup.compare_bounds(
        family, GROUPS, methods=["permutation", "union", "dependent"], n_resamples=99
    )
    assert [label.get_text() for label in drawn(table).get_yticklabels()] == list(table.index)


def test_what_cannot_be_drawn_says_so():
    with pytest.raises(optsup.InputError, match="no null distribution"):
        drawn(optsup.supremum(optsup.Boxes(TABLE), GROUPS), kind="null")
    with pytest.raises(optsup.InputError, match="no plot for a str"):
        drawn("text")
