"""Simulated studies with known truths, for the tests and, at length, for the benchmarks.

Each gives columns, labels, and the options that describe its design.
"""

import numpy as np


def continuous(rng):
    return rng.normal(size=(40, 2)), np.arange(40) < 15, {}


def tied(rng):
    return rng.integers(0, 3, (40, 2)), np.arange(40) < 25, {}


def confounded(rng, effect=0.0, rows=60):
    """Group 1 is 80% of one stratum and 20% of the other, and the strata differ in the first column.

    The effect lies in the second.
    """
    block = np.arange(rows) % 2
    groups = np.arange(rows) // 2 % 5 < np.where(block, 4, 1)
    return (
        rng.normal(size=(rows, 2)) + np.column_stack([2 * block, effect * groups]),
        groups,
        {"strata": block},
    )


def pairs(rng):
    pair = np.arange(40) // 2
    return 2 * rng.normal(size=(20, 2))[pair] + rng.normal(size=(40, 2)), np.arange(40) % 2, {"strata": pair}


def _clustered(rng, n_clusters):
    cluster = np.repeat(np.arange(n_clusters), rng.geometric(0.25, n_clusters))
    return rng.normal(size=(n_clusters, 2))[cluster] + 0.7 * rng.normal(size=(len(cluster), 2)), cluster


def unequal_clusters(rng):
    X, cluster = _clustered(rng, 18)
    return X, cluster % 3 == 0, {"clusters": cluster}


def weighted_clusters(rng):
    X, groups, options = unequal_clusters(rng)
    return X, groups, {**options, "sample_weight": rng.lognormal(0, 0.5, len(X))}


def clusters_with_both_groups(rng):
    """Each cluster has a difference of its own, which averages to none."""
    X, cluster = _clustered(rng, 18)
    groups = rng.permutation(len(X)) % 2 == 0
    return X + rng.normal(size=(18, 2))[cluster] * (groups - 0.5)[:, None], groups, {"clusters": cluster}


def survey_by_region(rng):
    """Each sampling stratum lies in one group."""
    X, cluster = _clustered(rng, 24)
    return X, cluster < 12, {"clusters": cluster % 3, "sampling_strata": cluster // 3}


def informative_weights(rng, shift=1.0, sizes=(30, 30)):
    """Group 1 is drawn too far to the right, and its weights undo that."""
    groups, X = np.arange(sum(sizes)) < sizes[0], rng.normal(size=(sum(sizes), 2))
    X[:, 0] += shift * groups
    return X, groups, {"sample_weight": np.where(groups, np.exp(-shift * X[:, 0]), 1)}


def weights_differ_by_group(rng):
    groups = np.arange(60) < 30
    return rng.normal(size=(60, 2)), groups, {"sample_weight": np.where(groups, rng.lognormal(size=60), 1)}


def shifted(rng, shift, columns=2, rows=200):
    groups = np.arange(2 * rows) < rows
    return rng.normal(size=(2 * rows, columns)) + shift * groups[:, None], groups, {}
