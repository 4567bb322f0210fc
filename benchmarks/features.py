"""Every feature through Python and the command line, at a small, a usual and ten times the usual size."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import optsup
from benchmarks.harness import duration, header, isolated, once, row, times
from optsup.families.named import family_named

LIMIT, BASELINE_LIMIT = 60, 5
DATA = {
    "plane": lambda n, rng: rng.random((n, 2)),
    "3-d": lambda n, rng: rng.random((n, 3)),
    "4-d": lambda n, rng: rng.random((n, 4)),
    "10-d": lambda n, rng: rng.random((n, 10)),
    "scales": lambda n, rng: rng.binomial([10, 6, 4], 0.5, (n, 3)),
    "text": lambda n, rng: np.array(list("abc"))[rng.integers(3, size=(n, 9))],
}
# The job, the family, the data and the sizes.
FEATURES = [
    ("statistic", "convex", "plane", (100, 500, 5000)),
    ("statistic", "convex", "3-d", (60, 120)),
    ("statistic", "upsets", "3-d", (200, 2000, 20_000)),
    ("statistic", "upsets", "scales", (1000, 100_000, 1_000_000)),
    ("statistic", "orthants", "plane", (200, 10_000, 100_000)),
    ("statistic", "boxes", "plane", (100, 1000, 10_000)),
    ("statistic", "boxes", "4-d", (50, 500)),
    ("statistic", "extents", "text", (100, 10_000, 100_000)),
    ("statistic", "dnf", "text", (100, 1000, 10_000)),
    ("statistic", "star", "plane", (30, 100, 1000)),
    ("test", "convex", "plane", (100, 300, 1000)),
    ("test", "upsets", "scales", (1000, 100_000, 1_000_000)),
    ("test", "boxes", "plane", (100, 1000)),
    ("test", "extents", "text", (100, 1000, 10_000)),
    ("vc", "convex", "plane", (30, 300, 3000)),
    ("vc", "upsets", "3-d", (200, 2000, 20_000)),
    ("vc", "extents", "text", (100, 1000, 10_000)),
    ("count", "convex", "plane", (100, 300, 3000)),
    ("count", "boxes", "10-d", (200, 2000)),
    ("bounds", "convex", "plane", (100, 300)),
]
COMMANDS = {
    "statistic": ["test", "--resamples", "0"],
    "test": ["test", "--resamples", "9999", "--search", "exact"],
    "bounds": ["test", "--resamples", "9999", "--search", "exact", "--bounds"],
    "vc": ["vc"],
    "count": ["count"],
}


def _call(job, name, table, groups, baseline):
    """Whether the job was finished. The baseline is the model on HiGHS, or Schollmeyer's estimator."""
    family = family_named(name, table)
    options = {"solver": "highs", "time_limit": BASELINE_LIMIT} if baseline else {"time_limit": LIMIT}
    if job == "statistic":
        return optsup.supremum(family, groups, **options).optimal
    if job == "vc":
        return optsup.vc_dimension(family, **options).optimal
    if job == "count":
        count = optsup.count(
            family, method="mingen" if baseline else "auto", time_limit=options["time_limit"]
        )
        return count.kind != "upper bound" and count.relative_error <= 0.02
    options |= {"n_resamples": 9999, "search": "exact"}
    if job == "bounds":
        return optsup.compare_bounds(family, groups, **options).note["permutation"].startswith("9,999")
    return optsup.two_sample_test(family, groups, **options).n_resamples == 9999


def _table(setting, data, size):
    rng = setting.rng()
    return pd.DataFrame(DATA[data](size, rng)).rename(columns="c{}".format), rng.permutation(size) % 2


def _in_python(setting, job, name, data, size, small, baseline):
    _call(job, name, *_table(setting, data, small if not baseline else 8), baseline)
    table, groups = _table(setting, data, size)
    try:
        return once(lambda: _call(job, name, table, groups, baseline))
    except optsup.TooLargeError:
        return None, False


def _command(arguments, **environment):
    command = [sys.executable, "-m", "optsup", *map(str, arguments)]
    return once(
        lambda: subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)
    )[0]


def _ratio(ours, theirs, they_finished):
    if theirs is None:
        return "baseline refuses"
    if they_finished:
        return times(theirs / ours)
    return f"over {times(theirs / ours)}" if theirs > ours else "baseline unfinished"


def run(setting, wanted):
    header("job", "rows", "Python", "MB", "command", "first command", "against baseline")
    with tempfile.TemporaryDirectory() as folder:
        for job, name, data, sizes in FEATURES:
            for size in sizes if wanted(title := f"{job}, {name}, {data}") else ():
                case = setting, job, name, data, size, sizes[0]
                (ours, finished), peak = isolated(_in_python, *case, False, cores=2)
                (theirs, they_finished), _ = isolated(_in_python, *case, True, cores=2)
                table, groups = _table(setting, data, size)
                table.assign(group=groups).to_csv(file := Path(folder, "rows.csv"), index=False)
                arguments = [*COMMANDS[job], file, "--group", "group", "--all-columns", "--family", name]
                arguments += ["--time-limit", LIMIT]
                first = (
                    duration(_command(arguments, NUMBA_CACHE_DIR=f"{folder}/{title}"))
                    if size == sizes[0]
                    else ""
                )
                ratio = _ratio(ours, theirs, they_finished)
                seconds = duration(ours) + ("" if finished else " (unfinished)")
                row(title, f"{size:,}", seconds, f"{peak:.0f}", duration(_command(arguments)), first, ratio)
