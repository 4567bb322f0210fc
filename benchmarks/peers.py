"""Other tools on our jobs. Run by the peers' own Python: `python peers.py JOB INPUT.npz` prints JSON."""

import json
import sys
import time

import numpy as np


def orthants(x, y):
    import multidimensionalks

    return lambda: multidimensionalks.test(x, cdf=y, permutation_samples=999)[0]


def boxes(x, y):
    import pyscan

    def job():
        red, blue = ([pyscan.WPoint(1.0, *point, 1.0) for point in group.tolist()] for group in (x, y))
        grid = pyscan.make_exact_grid(red, blue)
        return max(pyscan.max_subgrid_linear(grid, sign, -sign).fValue() for sign in (1.0, -1.0))

    return job


def conjunction(table, groups):
    import pandas as pd
    import pysubgroup as ps

    frame = pd.DataFrame(table.astype(object)).rename(columns="c{}".format).assign(target=groups)

    def job():
        selectors = ps.create_selectors(frame, ignore=["target"])
        task = ps.SubgroupDiscoveryTask(
            frame, ps.BinaryTarget("target", True), selectors, result_set_size=1, depth=4, qf=ps.WRAccQF()
        )
        quality = ps.DFS(ps.BitSetRepresentation).execute(task).results[0][0]
        return quality / (groups.mean() * (1 - groups.mean()))  # From weighted relative accuracy to D+.

    return job


def discs(X, y, resamples):
    import pyscan

    def best(labels):
        """Its discs pass through three points of a net. This net gives as many as optsup searches."""
        net = [pyscan.Point(*point, 1.0) for point in X[: round((3 * len(X) ** 2) ** (1 / 3))].tolist()]
        cases, everyone = (
            [pyscan.WPoint(1.0, *point, 1.0) for point in it.tolist()] for it in (X[labels], X)
        )
        return pyscan.max_disk(net, cases, everyone, pyscan.KULLDORF)[1]

    rng = np.random.default_rng(0)
    return lambda: max(best(labels) for labels in [y, *(rng.permutation(y) for _ in range(resamples))])


def subgroup(table, y):
    """By its own measure that is nearest to a likelihood ratio, the root of the size times the shift."""
    import pandas as pd
    import pysubgroup as ps

    frame = pd.DataFrame(table.astype(object)).rename(columns="c{}".format).assign(target=y)
    target, quality = ps.NumericTarget("target"), ps.StandardQFNumeric(0.5)
    if y.dtype == bool:
        target, quality = ps.BinaryTarget("target", True), ps.StandardQF(0.5)

    def job():
        selectors = ps.create_selectors(frame, ignore=["target"])
        task = ps.SubgroupDiscoveryTask(frame, target, selectors, result_set_size=1, depth=6, qf=quality)
        return ps.DFS(ps.BitSetRepresentation).execute(task).results[0][0]

    return job


def concepts(items):
    import fim

    def job():
        spectrum = fim.eclat(items.tolist(), target="c", supp=-1, zmin=0, report="#")
        # It leaves out the concepts with all objects and with none.
        return int(sum(spectrum.values())) + 2

    return job


def upsets(arcs, n_points):
    import pyganak

    def job():
        counter = pyganak.Counter()
        counter.new_vars(int(n_points))
        counter.add_clauses([[-low - 1, high + 1] for low, high in arcs.tolist()])
        return counter.count()

    return job


def energy(x, y, resamples):
    import dcor

    return lambda: dcor.homogeneity.energy_test(x, y, num_resamples=int(resamples)).pvalue


def compress_then_test(x, y, resamples):
    from goodpoints.ctt import ctt

    def job():
        # The bandwidth is the median distance between normal rows.
        result = ctt(x, y, g=2, B=int(resamples), lam=(2 * x.shape[1]) ** 0.5)
        return np.mean(result.estimator_values >= result.statistic_values)

    return job


if __name__ == "__main__":
    job = globals()[sys.argv[1]](**np.load(sys.argv[2]))
    started = time.perf_counter()
    answer = job()
    print(json.dumps([time.perf_counter() - started, answer if isinstance(answer, int) else float(answer)]))
