"""Held-out loss on the talk's data sets beside two rivals, and the coverage of prediction intervals."""

import itertools

import numpy as np
import pandas as pd

from benchmarks.regression.baselines import loss_at, model_tree, selective
from benchmarks.regression.timing import timed
from optsup.plotting.style import COLOURS, LINES, MARKERS
from optsup.regression import ConditionalRegressor, ReferenceClassRegressor

# bodyfat is only drawn, since one of its features is computed from its target.
SCORED = ("housing", "space_ga", "cpusmall")
DRAWN = ("bodyfat", *SCORED)
OPTIONS = {"default": {}, "both options": {"prediction_column": True, "hinges": True}}
RIVALS = {"model tree": model_tree, "selective": selective}


def halves(folder, name, split):
    """Training and test rows, each as X and y. The first half of the permutation trains."""
    data = pd.read_csv(folder / f"{name}.csv").to_numpy(float)
    train, test = np.split(data[np.random.default_rng(split).permutation(len(data))], [len(data) // 2])
    return train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]


def holds(intervals, y):
    return (intervals[:, 0] <= y) & (y <= intervals[:, 1])


def measure(folder, name, sparsity, coverages, splits):
    """A record for each split, coverage and set of options. The rivals cover as many test rows as it does."""
    for split in splits:
        X, y, X_test, y_test = halves(folder, name, split)
        rivals = {rival: timed(build, X, y, X_test, sparsity) for rival, build in RIVALS.items()}
        for coverage, (label, options) in itertools.product(coverages, OPTIONS.items()):
            model = ConditionalRegressor(sparsity=sparsity, coverage=coverage, random_state=0, **options)
            seconds, covered = timed(model.fit, X, y)[1], model.covers(X_test)
            yield {
                "options": label,
                "set": name,
                "rule": f"s={sparsity}" if sparsity else "dense",
                "requested": coverage,
                "conditional": np.mean((model.predict(X_test) - y_test)[covered] ** 2),
                **{rival: loss_at(covered.mean(), *found, y_test) for rival, (found, _) in rivals.items()},
                **{f"{rival} seconds": taken for rival, (_, taken) in rivals.items()},
                "seconds": seconds,
                "coverage": covered.mean(),
                "global": model.condition_ == "TRUE",
                "held": holds(model.predict_interval(X_test), y_test)[covered].mean(),
            }


def compare(folder, splits):
    ConditionalRegressor().fit(*halves(folder, SCORED[0], 0)[:2])  # Compiles.
    cases = itertools.product(SCORED, (2, None))
    records = pd.DataFrame(row for case in cases for row in measure(folder, *case, (0.2, 0.5), splits))
    for label, ours in records.groupby("options", sort=False):
        cells = ours.groupby(["set", "rule", "requested"])
        medians = cells[["conditional", *RIVALS]].median().assign(held=cells.held.mean())
        print(
            f"\n{label}, splits {splits[0]} to {splits[-1]}: median held-out MSE at equal coverage, and the"
        )
        print("mean share of covered rows that 90% intervals held")
        print(medians.to_string(float_format="{:.3g}".format))
        for rival in RIVALS:
            ratio = np.exp(np.log(medians["conditional"] / medians[rival]).mean())
            slower = ours.seconds.mean() / ours[f"{rival} seconds"].mean()
            paired = np.exp(np.log(ours.conditional / ours[rival]).mean())
            print(
                f"Against {rival}: geometric mean {ratio:.3f} of the medians, {paired:.3f} of single fits; "
                f"time {slower:.2f}x"
            )
        print(
            f"{ours.seconds.mean():.2f} s a fit; the global fit in {ours['global'].sum()} of {len(ours)}; "
            f"held-out over requested coverage {(ours.coverage / ours.requested).mean():.2f}"
        )
        print("90% intervals held:", ours.groupby("set").held.mean().round(3).to_dict())


def classes(folder, splits):
    """Reference classes' 90% intervals: on all test rows, and on the thirds with the least and most width."""
    print("set       held  narrowest  widest  width against the global fit's  seconds")
    for name in SCORED:
        figures = []
        for split in splits:
            X, y, X_test, y_test = halves(folder, name, split)
            model = ReferenceClassRegressor(random_state=0).fit(X, y)
            intervals, seconds = timed(model.predict_interval, X_test)
            overall = ConditionalRegressor(coverage=1, random_state=0).fit(X, y).predict_interval(X_test)
            inside, widths = holds(intervals, y_test), np.ptp(intervals, axis=1)
            narrow, _, wide = (part.mean() for part in np.array_split(inside[np.argsort(widths)], 3))
            figures.append(
                [inside.mean(), narrow, wide, np.median(widths / np.ptp(overall, axis=1)), seconds]
            )
        print("{:<9}{:>5.3f}{:>11.3f}{:>8.3f}{:>32.2f}{:>9.1f}".format(name, *np.mean(figures, axis=0)))


def draw(folder, splits, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure(figsize=(8, 6), layout="constrained")
    for name, ax in zip(DRAWN, figure.subplots(2, 2).flat, strict=True):
        records = pd.DataFrame(measure(folder, name, 2, (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95), splits))
        medians = records.groupby(["options", "requested"]).median(numeric_only=True)
        curves = [(label, label, "conditional") for label in OPTIONS] + [(it, "default", it) for it in RIVALS]
        for (label, options, column), colour, marker, line in zip(
            curves, COLOURS, MARKERS, LINES, strict=False
        ):
            points = medians.loc[options].sort_values("coverage")
            ax.plot(points.coverage, points[column], color=colour, marker=marker, linestyle=line, label=label)
        ax.set(title=name, xlabel="share of held-out rows covered", ylabel="held-out MSE", xlim=(0, 1.02))
        ax.set_yscale("log")
        ax.yaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter()
        )
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)
    print(f"Wrote {path}")
