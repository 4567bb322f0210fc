"""`optsup vc` and `optsup count`."""

from typing import Any

import click

from optsup.cli.families import family_options, load_family
from optsup.cli.running import on_cluster, run, show, worker_options
from optsup.cli.shared import check_outputs, command, json_option, save_plot, section

group_option = click.option("--group", metavar="COL", help="A column of labels, which is left out.")


@command("optsup vc examples/trees.csv --columns x,y --family convex")
@family_options
@group_option
@json_option
def vc(*, group: str | None, as_json: bool, **options: Any) -> None:
    """Find the VC dimension of a family, with a shattered set as proof."""
    from optsup.capacity.vc import vc_dimension

    family, loaded = load_family(options, labels=[group] if group else [])

    def report(result: Any) -> None:
        rows = loaded.frame.index[result.shattered].tolist()
        line = f"Shattered rows: {', '.join(map(str, rows)) or 'none'}"
        show(result, as_json, loaded.n_dropped, (line,), shattered_rows=rows)

    run(lambda: vc_dimension(family, **options), report)


@command(
    "optsup count examples/trees.csv --columns x,y --family convex",
    "optsup count examples/trees.csv --columns x,y --family upsets --method smc --seed 0",
)
@family_options
@group_option
@section(
    "Counting",
    click.option(
        "--method",
        type=click.Choice(["auto", "exact", "mingen", "smc"]),
        default="auto",
        show_default=True,
        help="Count exactly, or estimate the sets (smc) or their minimal generators (mingen).",
    ),
    click.option("--depth", type=click.IntRange(1), help="The largest generators to sample.  [default: all]"),
    click.option("--samples", "n_samples", type=click.IntRange(1), help="The number of chains."),
    click.option(
        "--relative-error", default=0.02, show_default=True, help="Without --samples, stop at this error."
    ),
    click.option("--confidence-level", default=0.95, show_default=True, help="Of an estimate's interval."),
    click.option(
        "--interval",
        type=click.Choice(["safe", "t", "abc"]),
        default="safe",
        show_default=True,
        help="The first allows for the skew of the draws.",
    ),
)
@worker_options
@section(
    "Output", click.option("--plot", metavar="OUT", help="Draw the count (.png, .pdf, .svg)."), json_option
)
def count(
    *,
    group: str | None,
    plot: str | None,
    seed: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Count the sets of a family, and say whether its lattice is small enough to build."""
    from optsup.capacity import counting

    check_outputs([options["file"]], plot)
    family, loaded = load_family(options, labels=[group] if group else [])

    def report(result: Any) -> None:
        show(result, as_json, loaded.n_dropped)
        if plot:
            save_plot([(result, None)], plot)

    with on_cluster(scheduler):
        run(lambda: counting.count(family, rng=seed, **options), report)
