"""`optsup regress`."""

from typing import Any

import click

from optsup.cli.running import run, show
from optsup.cli.shared import (
    check_outputs,
    command,
    file_options,
    json_option,
    list_option,
    save_plot,
    section,
    seed_option,
)
from optsup.core.errors import InputError

_LOSSES = ("loss", "global_loss", "global_loss_covered")


@command(
    "optsup regress examples/trial.csv --target response --sparsity 1 --seed 0",
    "optsup regress examples/trial.csv --target response --predictors dose,site --plot fit.png",
)
@file_options
@section(
    "What to predict",
    click.option("--target", required=True, metavar="COL", help="The numeric column to predict."),
    click.option(
        "--weights", metavar="COL", help="Each row's weight in the fit, the error and the coverage."
    ),
    click.option(
        "--drop-missing-target",
        is_flag=True,
        help="Drop only the rows that lack the target or the weight. Other gaps lose no row.",
    ),
)
@section(
    "The condition: an OR of terms, each an AND of statements",
    list_option("--condition-columns", "The columns that may enter it.  [default: all]"),
    click.option("--coverage", default=0.25, show_default=True, help="The least share of the rows to cover."),
    click.option("--k", default=2, show_default=True, help="The most statements in a term."),
    click.option("--max-terms", type=int, help="The most terms."),
    click.option("--cuts", default=3, show_default=True, help="Thresholds for each numeric column."),
    click.option("--prediction-column", is_flag=True, help="Let it use the global fit's prediction."),
)
@section(
    "The linear rule",
    list_option("--predictors", "The columns that may enter it, text too.  [default: the numeric ones]"),
    list_option("--always-include", "Predictors that every rule has."),
    click.option("--sparsity", type=int, help="The most predictors.  [default: all]"),
    click.option("--hinges", is_flag=True, help="Let it bend at the predictors' quartiles."),
    click.option("--p", default=2.0, show_default=True, help="The norm of the error: 1 or more, or inf."),
    click.option("--max-error", type=float, help="The largest acceptable error, in the target's units."),
)
@section(
    "The search",
    click.option(
        "--method", default="auto", help="auto (default), max_norm, sketch, low_degree, dense or mip."
    ),
    click.option("--max-candidates", default=20_000, show_default=True, help="The longest list of rules."),
    click.option("--solver", default="auto", metavar="NAME", help="The back end for LPs and MIPs."),
    click.option(
        "--time-limit", default=300.0, show_default=True, metavar="SEC", help="The time for the search."
    ),
    seed_option,
)
@section(
    "Output",
    click.option(
        "--test-size",
        type=click.FloatRange(0, 1, max_open=True),
        default=0.25,
        show_default=True,
        help="The share of rows held out to measure the rule; 0 fits all rows.",
    ),
    click.option("--plot", metavar="OUT", help="Draw observed against predicted values (.png, .pdf, .svg)."),
    click.option("--regions", metavar="OUT", help="Save the condition for `optsup apply` (.json)."),
    json_option,
)
def regress(
    *,
    test_size: float,
    plot: str | None,
    regions: str | None,
    seed: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a readable condition, and a linear rule that predicts well where it holds.

    The first line says whether any condition beats the global fit, one rule for all rows, by more than
    chance. Every column but the target is used, unless --columns, or both --condition-columns and
    --predictors, say otherwise.
    """
    check_outputs([options["file"]], plot, regions=regions)
    if regions and options["prediction_column"]:
        raise InputError("A saved region speaks of the file's own columns. Leave out --prediction-column.")
    X, y, weights, n_dropped = _load(options)

    from optsup.core.progress import status_line
    from optsup.regression import ConditionalRegressor, HeldOut, held_out

    for name in ("condition_columns", "predictors"):
        options[name] = options[name] or None
    model = ConditionalRegressor(random_state=seed, **options)

    def job() -> Any:
        with status_line(lambda: "Searching"):
            if test_size:
                return held_out(model, X, y, sample_weight=weights, test_size=test_size)
            return model.fit(X, y, sample_weight=weights)

    def report(outcome: Any) -> None:
        if isinstance(outcome, HeldOut):
            result, fit, text = outcome, outcome.fit, repr(outcome)
            names = [name for name in (*vars(outcome), *_LOSSES) if name not in ("fit", "rows")]
            measured = {name: getattr(outcome, name) for name in names}
        else:
            result, fit, text, measured = outcome.result_, outcome.result_, outcome.result_.summary(), None
        show(fit if as_json else text, as_json, n_dropped, held_out=measured)
        if regions:
            from optsup.io.regions import write_regions

            write_regions({"condition": fit.region}, regions)
        if plot:
            save_plot(result, plot)

    run(job, report)


def _load(options: dict[str, Any]) -> tuple[Any, Any, Any, int]:
    """The table, target, weights and number of rows dropped. Takes its options out of `options`."""
    from optsup.cli.loading import load
    from optsup.io.labels import fold

    columns, target, weights = options.pop("columns"), options.pop("target"), options.pop("weights")
    roles = [*columns, *options["condition_columns"], *options["predictors"], *options["always_include"]]
    if fold(target) in map(fold, roles):
        raise InputError(f"The target {target!r} cannot also predict itself. Leave it out of the columns.")
    if weights and fold(weights) in map(fold, [target, *roles]):
        raise InputError(
            f"The weights {weights!r} cannot also be the target or a column. Leave them out there."
        )
    options["all_columns"] |= not (columns or (options["condition_columns"] and options["predictors"]))
    needed = [target, weights] if weights else [target]
    loaded = load(
        options, [*needed, *roles], allow_missing=True, complete=needed, drop_flag="--drop-missing-target"
    )
    if loaded.frame.shape[1] == len(needed):
        raise InputError(f"There is no column to use besides the target {target!r}.")
    frame = loaded.frame
    return frame.drop(columns=needed), frame[target], frame[weights] if weights else None, loaded.n_dropped
