"""Tests past the reach of the exact search, with default options: time, memory, and a kernel test beside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import optsup
from benchmarks.harness import Skipped, duration, header, isolated, once, row, times
from benchmarks.quick import mixed
from optsup.families.named import family_named

CORES, RESAMPLES = 2, 999
# The family, the rows and the columns.
SIZES = [
    ("convex", 5000, 2),
    ("convex", 50_000, 2),
    ("convex", 1_000_000, 2),
    ("convex", 1000, 3),
    ("convex", 5000, 8),
    *(
        (name, *shape)
        for name in ("boxes", "orthants")
        for shape in ((5000, 8), (300_000, 8), (1_000_000, 2))
    ),
    ("upsets", 100_000, 5),
    ("extents", 100_000, 20),
    ("dnf", 100_000, 20),
    ("star", 5000, 2),
    ("balls", 100_000, 2),
    ("halfspaces", 100_000, 10),
]


def shifted(name, n, columns, seed):
    """A table and its groups, the first of which is half a deviation ahead in every column."""
    rng = np.random.default_rng(seed)
    groups = rng.random(n) < 0.5
    X = rng.normal(size=(n, columns)) + 0.5 * groups[:, None]
    return mixed(X) if name in ("extents", "dnf") else pd.DataFrame(X).add_prefix("x"), groups


def timed(job):
    """Seconds on the clock and of the processor, and the answer."""
    started = time.process_time()
    seconds, answer = once(job)
    return seconds, time.process_time() - started, answer


def through_python(name, n, columns, seed):
    table, groups = shifted(name, n, columns, seed)
    seconds, processor, test = timed(
        lambda: optsup.two_sample_test(family_named(name, table), groups, rng=seed)
    )
    return seconds, processor, test.pvalue, test.statistic, test.bound, test.n_resamples


def through_command(name, n, columns, seed):
    """Seconds with the reading of the file, peak MB and the p-value."""
    table, groups = shifted(name, n, columns, seed)
    with tempfile.TemporaryDirectory() as folder:
        table.round(6).assign(group=groups).to_csv(path := Path(folder, "table.csv"), index=False)
        options = f"--group group --all-columns --family {name} --seed {seed} --json".split()
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "optsup", "test", path, *options], stdout=subprocess.PIPE
        )
        answer, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
        return time.perf_counter() - started, usage.ru_maxrss / 1024, answer["pvalue"]


def energy_test(X, groups, rng):
    """Szekely and Rizzo's test as matrix products in single precision, a block of distances at a time."""
    X, signs = X.astype(np.float32), np.where(groups, 1 / groups.sum(), -1 / (~groups).sum())
    weights = np.column_stack([signs, *(rng.permutation(signs) for _ in range(RESAMPLES))]).astype(np.float32)
    norms, energy = np.square(X).sum(axis=1), np.zeros(RESAMPLES + 1)
    for first in range(0, len(X), 1000):
        # The matrix is symmetric, so the part right of the diagonal block counts twice.
        block = np.s_[first : first + 1000]
        distances = np.sqrt(np.maximum(norms[block, None] + norms[first:] - 2 * X[block] @ X[first:].T, 0))
        distances[:, 1000:] *= 2
        energy -= (weights[block] * (distances @ weights[first:])).sum(axis=0)
    return (energy >= energy[0]).mean()


def beside_energy(seed):
    table, groups = shifted("boxes", 20_000, 10, seed)
    found = {
        "energy, matrix form": timed(
            lambda: energy_test(table.to_numpy(), groups, np.random.default_rng(seed))
        )
    }
    for name in ("boxes", "halfspaces", "convex"):

        def test(name=name):
            return optsup.two_sample_test(
                family_named(name, table), groups, n_resamples=RESAMPLES, rng=seed
            ).pvalue

        test()
        found[name] = timed(test)
    return found


def run(setting, wanted):
    if sizes := [size for size in SIZES if wanted("{} {} x {}".format(*size))]:
        header(
            "family",
            "rows x columns",
            "Python",
            "processor",
            "MB",
            "command",
            "MB",
            "p",
            "D",
            "bound",
            "resamples",
        )
    for name, n, columns in sizes:
        job = name, n, columns, setting.seed
        (seconds, processor, p, D, bound, count), memory = isolated(through_python, *job, cores=CORES)
        (typed, its_memory, its_p), _ = isolated(through_command, *job, cores=CORES)
        costs = (
            duration(seconds),
            duration(processor),
            f"{memory:,.0f}",
            duration(typed),
            f"{its_memory:,.0f}",
        )
        row(
            name,
            f"{n:,} x {columns}",
            *costs,
            f"{max(p, its_p):.2g}",
            f"{D:.3f}",
            f"{bound:.3f}",
            f"{count:,}",
        )
    if wanted("energy"):
        kernel_tests(setting)


def kernel_tests(setting):
    header(f"20,000 x 10, {RESAMPLES} resamples", "time", "processor", "p", "speed over the matrix form")
    found = isolated(beside_energy, setting.seed, cores=CORES)[0]
    baseline = found["energy, matrix form"][1]
    for name, (seconds, processor, p) in found.items():
        row(name, duration(seconds), duration(processor), f"{p:.2g}", times(baseline / processor))
    table, groups = shifted("boxes", 20_000, 10, setting.seed)
    samples = {"x": table[groups].to_numpy().copy(), "y": table[~groups].to_numpy().copy()}
    try:
        seconds, p = setting.peer("compress_then_test", **samples, resamples=RESAMPLES)
        row("goodpoints, Compress Then Test", duration(seconds), "", f"{p:.2g}", times(baseline / seconds))
        # On all rows dcor asks for 30 GB. Its time on a fifth of them is a lower bound.
        fifth = {name: rows[::5] for name, rows in samples.items()}
        few, more = (setting.peer("energy", **fifth, resamples=count)[0] for count in (1, 21))
        seconds = few + (more - few) / 20 * (RESAMPLES - 1)
        row(
            "dcor on 4,000 of the rows, from 21 resamples",
            duration(seconds),
            "",
            "",
            times(baseline / seconds),
        )
    except Skipped as reason:
        row("goodpoints and dcor", reason, "", "", "")
