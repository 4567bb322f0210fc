"""The tail against exact p-values and against permutations, and the meet-distributive cover of contexts."""

import math
from contextlib import suppress

import numpy as np

import optsup
from benchmarks.harness import Skipped, duration, header, once, row
from optsup.core.deadline import Deadline
from optsup.core.workers import Workers
from optsup.inference.tail import tail_probability
from optsup.io import read_table

SEEDS, PERMUTATIONS = 100, 10**6


def _tail(family, sizes, statistic, seed):
    """The two-sided estimate and the ends of its interval, and the note."""
    mass = np.bincount(family.point_of_row)
    found = tail_probability(family, mass, sizes, statistic, "two-sided", Workers(-1, seed), Deadline())
    return np.exp(found.logs), found.note


def exact_kolmogorov_smirnov(n1, n2, reach):
    """The share of lattice paths on which |i n2 - j n1| is `reach` somewhere, in integers."""
    inside = [1] + [0] * n2
    for i in range(n1 + 1):
        for j in range(n2 + 1):
            inside[j] = (inside[j] + (inside[j - 1] if j else 0)) * (abs(i * n2 - j * n1) < reach)
    return (math.comb(n1 + n2, n1) - inside[n2]) / math.comb(n1 + n2, n1)


def _on_a_line(sizes, exponent):
    """The family, and a statistic whose p-value is near 10^-exponent, with that p-value."""
    n1, n2 = sizes
    reach = round(math.sqrt(exponent * math.log(10) / 2 * (n1 + n2) * n1 * n2))
    return optsup.Orthants(np.arange(n1 + n2)), reach / (n1 * n2), exact_kolmogorov_smirnov(n1, n2, reach)


def _against_exact(setting):
    header("Kolmogorov-Smirnov, groups", "exact p", "tail / exact (0.7 to 1.3 wanted)", "time")
    for sizes in ((300, 300), (130, 470)):
        for exponent in (3, 6, 12, 20, 30):
            family, statistic, truth = _on_a_line(sizes, exponent)
            seconds, (found, _) = once(lambda: _tail(family, sizes, statistic, setting.seed))  # noqa: B023
            row(f"{sizes[0]} + {sizes[1]}", f"{truth:.2e}", f"{found[0] / truth:.2f}", duration(seconds))


def _coverage_row(name, family, sizes, statistic, truth, seed):
    runs = np.array([_tail(family, sizes, statistic, seed + i)[0] for i in range(SEEDS)])
    covers = ((runs[:, 1] <= truth) & (truth <= runs[:, 2])).sum()
    row(name, f"{truth:.2e}", covers, f"{runs[:, 0].mean() / truth:.3f}")


def _coverage(setting):
    header("coverage", "true p", f"95% interval covers, of {SEEDS} (90 wanted)", "mean / truth")
    for sizes, exponent in (((100, 100), 4), ((60, 140), 25)):
        family, statistic, truth = _on_a_line(sizes, exponent)
        _coverage_row(f"line, {sizes[0]} + {sizes[1]}", family, sizes, statistic, truth, setting.seed)


def _against_permutations(setting):
    header("family", f"{PERMUTATIONS:,} permutations", "tail, 95% interval", "time", "agree")
    rng = setting.rng()
    for name, family, sizes in (
        ("convex sets, 25 + 35 rows", optsup.ConvexSets(rng.integers(0, 20, (60, 2))), (25, 35)),
        ("upsets, 80 + 120 rows", optsup.Upsets(rng.integers(0, [8, 5, 3], (200, 3))), (80, 120)),
    ):
        groups, to_points = np.arange(sum(sizes)) < sizes[0], np.eye(family.n_points)[family.point_of_row]
        null = []
        for _ in range(100):
            rows = rng.permuted(
                np.tile(np.where(groups, sizes[1], -sizes[0]), (PERMUTATIONS // 100, 1)), axis=1
            )
            weights = (rows @ to_points).astype(np.int64)
            null.append(
                np.max([family.heaviest(it, None, Deadline())[:, 0] for it in (weights, -weights)], 0)
            )
        reach = np.sort(null, None)[-PERMUTATIONS // 10**4]
        reached = int((np.array(null) >= reach).sum())
        seconds, (found, _) = once(lambda: _tail(family, sizes, reach / math.prod(sizes), setting.seed))  # noqa: B023
        share, margin = reached / PERMUTATIONS, 2 * math.sqrt(reached) / PERMUTATIONS
        agree = "yes" if found[1] <= share + margin and share - margin <= found[2] else "**no**"
        tail = "{:.2e} ({:.2e} to {:.2e})".format(*found)
        row(name, f"{share:.2e} ± {margin:.1e}", tail, duration(seconds), agree)


def _plants(setting):
    plants = setting.read("plants300")
    family = optsup.ConvexSets(plants[["x", "y"]])
    observed = optsup.supremum(family, plants.group)
    _tail(optsup.ConvexSets(plants[["x", "y"]][:20]), (10, 10), 0.9, 0)
    seconds, (found, note) = once(lambda: _tail(family, observed.sizes, observed.statistic, setting.seed))
    header("plants300 group: tail, 95% interval", "10% wanted", "time (guide: 10 s)")
    row("{:.2e} ({:.2e} to {:.2e})".format(*found), note, duration(seconds))


def _covers(setting):
    if setting.data is None:
        raise Skipped("needs --data")
    header("context", "concepts", "sets of its meet-distributive cover", "is a bound")
    for path in sorted(setting.data.glob("*.cxt")):
        family = optsup.Extents(read_table(path))
        own, cover = (optsup.count(it, rng=setting.seed) for it in (family, family.meet_distributive_cover()))
        size = f"{cover.value:,}" if cover.exact else f"about {cover.value:.2e}"
        row(path.stem, f"{own.value:,}", size, "yes" if own.value <= cover.interval[0] else "**no**")


def run(setting, wanted):
    for job in (_against_exact, _coverage, _against_permutations, _plants, _covers):
        if wanted(job.__name__):
            with suppress(Skipped):
                job(setting)
