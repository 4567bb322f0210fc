"""The default scan's power against other tests, and the speed of scans against other tools."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.special import expit, xlogy

import optsup
from benchmarks.harness import Skipped, duration, header, once, row, times, warm

LEVEL, RESAMPLES, ROWS = 0.05, 99, 240


def against_normal(change):
    def draw(rng, rows=ROWS, columns=2):
        X, y = rng.normal(size=(rows, columns)), np.arange(rows) < rows // 2
        X[y] = change(X[y], rng)
        return X, y

    return draw


def raised(log_odds, *places):
    """60 cases among uniform points. Each place is (rows, a distance), and holds the nearest rows."""

    def draw(rng):
        X, inside = rng.random((ROWS, 2)), np.zeros(ROWS, bool)
        for size, distance in places:
            inside[np.argsort(distance(X))[:size]] = True
        # Independent cases, given that there are 60.
        while (y := rng.random(ROWS) < expit(log_odds * (inside - inside.mean()) - 1.2)).sum() != 60:
            pass
        return X, y

    return draw


def around(x, y):
    return lambda X: np.hypot(X[:, 0] - x, X[:, 1] - y)


def correlated(rho):
    def change(X, rng):
        X[:, 1] = rho * X[:, 0] + (1 - rho**2) ** 0.5 * X[:, 1]
        return X

    return change


def bump(share, centre, spread):
    def change(X, rng):
        moved = rng.random(len(X)) < share
        X[moved, : len(centre)] = centre + spread * X[moved, : len(centre)]
        return X

    return change


PLANAR = {
    "shift": against_normal(lambda X, rng: X + np.array([0.3, 0.25])),
    "scale": against_normal(lambda X, rng: 1.35 * X),
    "correlation": against_normal(correlated(0.55)),
    "tails": against_normal(lambda X, rng: X * np.sqrt(1.2 / rng.chisquare(2, (len(X), 1)))),
    "disc": raised(2.2, (20, around(0.35, 0.6))),
    "strip": raised(2.4, (24, lambda X: abs(X[:, 1] - 0.6 * X[:, 0] - 0.2))),
    "wedge": raised(1.4, (80, lambda X: np.maximum(X[:, 0] - 2 * X[:, 1], X[:, 1] - 2 * X[:, 0]))),
    "two discs": raised(2.0, (15, around(0.25, 0.3)), (15, around(0.75, 0.7))),
    "ring": raised(1.6, (60, lambda X: abs(around(0.5, 0.5)(X) - 0.3))),
    "corner": raised(2.6, (14, lambda X: X.sum(axis=1))),
    "skew": against_normal(
        lambda X, rng: np.column_stack([rng.gamma(2, 0.5**0.5, len(X)) - 2**0.5, X[:, 1]])
    ),
    "bump": against_normal(bump(0.15, [1, -1], 0.2)),
}
WIDE = {
    "shift in all columns": against_normal(lambda X, rng: X + 0.035),
    "shift in one": against_normal(lambda X, rng: X + 0.11 * np.eye(10)[0]),
    "scale": against_normal(lambda X, rng: 1.022 * X),
    "correlation": against_normal(correlated(0.2)),
    "bump in two columns": against_normal(bump(0.05, [1, -1], 0.2)),
    "bump in three": against_normal(bump(0.04, [1, 1, 1], 0.3)),
}


def _pvalue(scores):
    return np.mean(scores >= scores[0] - 1e-9)


def _labellings(y, rng):
    return np.vstack([y, rng.permuted(np.tile(y, (RESAMPLES, 1)), axis=1)])


def kernel_tests(distances, labellings):
    """MMD by the best of five bandwidths, each on its own scale; and the energy distance."""
    centred, median = (labellings - labellings.mean()).astype(distances.dtype), np.median(distances[::7, ::7])
    forms = [np.exp(distances**2 * (-0.5 / (median * width) ** 2)) for width in (0.125, 0.25, 0.5, 1, 2)]
    for kernel in forms:
        np.fill_diagonal(kernel, 0)
    *mmd, energy = (((centred @ kernel) * centred).sum(axis=1) for kernel in (*forms, -distances))
    return _pvalue(np.max([(it - it.mean()) / it.std() for it in mmd], axis=0)), _pvalue(energy)


def circles(distances, labellings):
    """Kulldorff's Bernoulli scan, high and low, up to half the rows."""
    total, cases = labellings.shape[1], labellings[0].sum()
    n, c = np.arange(1, total // 2 + 1)[:, None], np.arange(cases + 1)
    cells = [(c, n), (n - c, n), (cases - c, total - n), (total - n - cases + c, total - n)]
    ratio = sum(xlogy(part, np.maximum(part, 1) / whole) for part, whole in cells)
    held = labellings[:, np.argsort(distances, axis=1)[:, : total // 2]].cumsum(axis=2, dtype=np.int16)
    return _pvalue(ratio[n.T - 1, held].max(axis=(1, 2)))


def scan_pvalue(X, y, rng):
    return optsup.scan(X, y, n_resamples=RESAMPLES, n_regions=1, rng=rng, workers=1).pvalue


def planar_power(setting, runs=60):
    header(f"power at {ROWS} x 2, {runs} runs", "scan", "MMD", "energy", "circles", "Peacock", "scan / best")
    powers, rng = [], setting.rng()
    for name, draw in PLANAR.items():
        found = []
        for X, y in (draw(rng) for _ in range(runs)):
            shared = squareform(pdist(X)), _labellings(y, rng)
            peacock = optsup.two_sample_test(
                optsup.Orthants(X, "all"), y, n_resamples=RESAMPLES, rng=rng, workers=1
            )
            found.append([scan_pvalue(X, y, rng), *kernel_tests(*shared), circles(*shared), peacock.pvalue])
        powers.append(power := (np.array(found) <= LEVEL).mean(axis=0))
        row(name, *(f"{it:.2f}" for it in (*power, power[0] / power[1:].max())))
    mean = np.mean(powers, axis=0)
    row("mean", *(f"{it:.2f}" for it in (*mean, mean[0] / mean[1:].max())))


def wide_power(setting, runs=15):
    header(f"power at 4,000 x 10, {runs} runs", "scan", "MMD", "energy")
    powers, rng = [], setting.rng()
    for name, draw in WIDE.items():
        found = []
        for X, y in (draw(rng, 4000, 10) for _ in range(runs)):
            distances = squareform(pdist(X).astype(np.float32))
            found.append([scan_pvalue(X, y, rng), *kernel_tests(distances, _labellings(y, rng))])
        powers.append((np.array(found) <= LEVEL).mean(axis=0))
        row(name, *(f"{it:.2f}" for it in powers[-1]))
    row("mean", *(f"{it:.2f}" for it in np.mean(powers, axis=0)))


def planted_county(setting, runs=40):
    table, rng, found = setting.read("sids"), setting.rng(), 0
    county = (table.births - table.births.median()).abs().argmin()
    risk = table.births * np.where(table.index == county, 4, 1)
    for _ in range(runs):
        cases = rng.multinomial(table.cases.sum(), risk / risk.sum())
        first = optsup.scan(
            table[["lon", "lat"]], cases, population=table.births, lonlat=True, rng=rng
        ).regions[0]
        found += bool(first.pvalue <= LEVEL and first.members[county] and first.members.sum() <= 3)
    print(
        f"\nA fourfold risk in a county of median size: found, as at most 3 counties, in {found} of {runs}."
    )


def level_and_coverage(setting, runs=300):
    """Without a cluster no region is real; with one, none after the first."""
    header(
        f"orthants, 200 rows, {runs} runs",
        "cluster",
        "a false region",
        "covers",
        "bias, raw",
        "bias, estimate",
    )
    rng = setting.rng()
    for kind in ("labels", "counts", "numbers"):
        for strength in (0, 1):
            seen = []
            for _ in range(runs):
                X = rng.random((200, 2))
                inside = (X > 0.55).all(axis=1)
                mean = {"labels": 0.25, "counts": 3, "numbers": 1}[kind] * (
                    1 + strength * inside * (1 + (kind == "labels"))
                )
                y = (
                    rng.poisson(mean)
                    if kind == "counts"
                    else rng.random(200) < mean
                    if kind == "labels"
                    else rng.normal(mean)
                )
                base = {"population": np.ones(200)} if kind == "counts" else {}
                found = optsup.scan(optsup.Orthants(X), y, n_resamples=39, rng=rng, workers=1, **base)
                first, is_real = (
                    found.regions[0],
                    [(it.members & inside).any() and strength for it in found.regions],
                )
                is_false = any(
                    it.pvalue <= LEVEL and not real for it, real in zip(found.regions, is_real, strict=True)
                )
                if kind == "numbers":
                    truth, raw = (it[first.members].mean() - it[~first.members].mean() for it in (mean, y))
                else:
                    truth, raw = mean[first.members].mean() / mean[~first.members].mean(), first.ratio
                (low, high), sign = first.confidence_interval(), 1 if first.direction == "high" else -1
                seen.append(
                    [is_false, low <= truth <= high, sign * (raw - truth), sign * (first.estimate - truth)]
                )
            row(kind, "yes" if strength else "none", *(f"{it:.3f}" for it in np.nanmean(seen, axis=0)))


def speed(setting):
    rng = setting.rng()
    header("job", "optsup", "peer", "its time", "ratio")
    X, y = rng.random((1000, 2)), rng.random(1000) < 0.3
    ours, _ = warm(lambda: optsup.scan(optsup.Balls(X), y, n_resamples=999, rng=0, workers=1))
    theirs = 200 * setting.peer("discs", X=X, y=y, resamples=4)[0]
    peer = "pyscan-stats, 200 times 5 searches"
    row("discs, 1,000 points, 999 resamples", duration(ours), peer, duration(theirs), times(theirs / ours))

    credit, mushroom = setting.read("credit-g"), setting.read("mushroom")
    jobs = {
        "credit-g, binary": (credit, (credit["class"] == "bad").to_numpy()),
        "credit-g, binary, permuted": (credit, rng.permutation(credit["class"] == "bad")),
        "credit-g, numeric": (credit, credit.credit_amount.to_numpy(float)),
        "mushroom, binary": (mushroom, (mushroom["class"] == "p").to_numpy()),
    }
    options = {"alternative": "greater", "max_share": 1, "min_size": 1, "n_resamples": 0, "workers": 1}
    for name, (table, y) in jobs.items():
        text = table.drop(columns="class").select_dtypes(exclude="number")
        codes = np.column_stack([pd.factorize(column)[0] for _, column in text.items()])
        ours, _ = warm(lambda text=text, y=y: optsup.scan(optsup.Extents.from_table(text), y, **options))
        theirs, _ = setting.peer("subgroup", table=codes, y=y)
        row(f"best rule, {name}", duration(ours), "pysubgroup", duration(theirs), times(theirs / ours))


def default_scan(setting):
    header("default scan, 999 resamples", "no effect", "a hot spot of 2%", "its p")
    rng = setting.rng()
    optsup.scan(rng.random((3000, 2)), rng.random(3000) < 0.3, n_resamples=9)
    for rows in (1000, 100_000):
        X = rng.random((rows, 2))
        outcomes = [rng.random(rows) < 0.3 + rise * (around(0.3, 0.6)(X) < 0.08) for rise in (0, 0.65)]
        (plain, _), (hot, found) = (
            once(lambda X=X, y=y: optsup.scan(X, y, n_resamples=999)) for y in outcomes
        )
        row(f"{rows:,} points", duration(plain), duration(hot), found.pvalue)


def run(setting, wanted):
    for job in (planar_power, wide_power, planted_county, level_and_coverage, speed, default_scan):
        try:
            if wanted(job.__name__):
                job(setting)
        except Skipped as reason:
            print(f"\n{job.__name__}: {reason}")
