"""`optsup test`."""

import textwrap
from typing import Any

import click

from optsup.cli import studies
from optsup.cli.families import family_options, load_family
from optsup.cli.running import on_cluster, run_then_add, show, worker_options
from optsup.cli.shared import check_outputs, command, list_option, save_plot, section
from optsup.core.words import counted

_PASSED_ON = ("alternative", "n_resamples", "search", "workers", "solver", "time_limit")


@command(
    "optsup test examples/trees.csv --group status --columns x,y --family convex",
    "optsup test examples/survey.csv --group region --columns income --family upsets --weight weight",
)
@family_options
@click.argument("second_file", required=False)
@section(
    "Groups",
    click.option("--group", metavar="COL", help="The column of labels; or give two files, one a group."),
    list_option("--only", "Compare these two labels, and leave out the rows of the others."),
    click.option("--first", metavar="LABEL", help="The label of group 1, which D+ favours."),
    click.option(
        "--alternative", type=studies.ALTERNATIVES, default="two-sided", help="greater tests D+ alone."
    ),
)
@section(
    "Study design",
    *studies.design_options,
    click.option("--weight", "sample_weight", metavar="COL", help="Survey weights."),
    click.option("--sampling-strata", metavar="COL", help="The strata within which a survey was drawn."),
)
@section(
    "The p-value",
    *studies.resampling_options,
    click.option("--bounds", is_flag=True, help="Add bounds, and the p-value far below 1 / resamples."),
    list_option("--methods", "The rows of --bounds; also sauer, massart, dependent, by_part, normal_fit."),
    click.option("--dependence", type=click.IntRange(1), metavar="R", help="For the method dependent."),
)
@section(
    "Output",
    *studies.output_options,
    click.option("--write-model", metavar="OUT", help="Write the model of D+, for any solver (.lp, .mps)."),
)
@worker_options
def test(*, second_file: str | None, group: str | None, methods: tuple[str, ...], **options: Any) -> None:
    """Find where two groups differ most, by how much, and whether that is chance."""
    if (group is None) == (second_file is None):
        raise click.UsageError("Name the groups' column with --group, or else give two files, one a group.")
    if (only := options["only"]) and (len(only) != 2 or second_file):
        raise click.UsageError("--only takes two labels of the --group column, as in --only A,B.")
    check_outputs(
        [options["file"], second_file], *map(options.get, ("plot", "rows", "regions", "write_model"))
    )

    from optsup.inference.two_sample import two_sample_test
    from optsup.io import match_label

    wants_bounds = bool(options["bounds"] or methods)
    if wants_bounds:
        from optsup.inference.comparison import Comparison, checked_methods

        checked_methods(methods or None)
    numbers = {name: options[name] for name in ("sample_weight", "frequency") if options[name]}
    labels = {name: options[name] for name in ("strata", "clusters", "sampling_strata") if options[name]}
    family, loaded = load_family(
        options, [*numbers.values()], [*filter(None, [group]), *labels.values()], second_file
    )
    groups = loaded.frame[group] if loaded.source is None else loaded.source
    first = options["first"] or (only[0] if only else None)
    arguments = {name: loaded.frame[column] for name, column in (numbers | labels).items()}
    arguments["first"] = match_label(first, groups) if first else groups.iloc[0] if second_file else None
    if options["write_model"]:
        _write_model(family, groups, arguments, options)
    arguments |= {name: options[name] for name in _PASSED_ON}

    def add(result: Any, deadline: Any) -> tuple[Any, Any, Any]:
        """The result, the table of bounds, and the result as its null is drawn."""
        for region in _measured(result):
            with deadline.share(0.25) as share:
                result.effects.cross_fit(region.sign, share)
        for region in filter(None, (result.plus, result.minus)):
            if options["plot"] or (options["rows"] and region is result.best):
                with deadline.share(0.25) as share:
                    result.effects.edges(region.sign, share)
        drawn = result.tester.with_solved_null(result, deadline) if options["plot"] else result
        if not wants_bounds:
            return result, None, drawn
        return (
            result,
            Comparison(result, deadline, dependence=options["dependence"]).table(methods or None),
            drawn,
        )

    with on_cluster(options["scheduler"]):
        run_then_add(
            lambda: two_sample_test(family, groups, rng=options["seed"], **arguments),
            add,
            lambda outcome: _report(loaded, options, *outcome),
            options["time_limit"],
        )


def _write_model(family: Any, groups: Any, arguments: dict[str, Any], options: dict[str, Any]) -> None:
    """Before the test, so that a family without a complete model is refused at once."""
    from optsup.families.model_files import write_model
    from optsup.inference.groups import SIGNS, Groups
    from optsup.inference.study import Study

    columns = dict(arguments)
    first = columns.pop("first")
    study, sign = Study.of(family, groups=groups, **columns), SIGNS[options["alternative"]][0]
    labelled, sets = Groups.of(study, first, options["alternative"]), study.family
    weights, unit = labelled.point_weights(sets.point_of_row, sets.n_points)
    write_model(sets, sign * weights, options["write_model"])
    side = "D+" if sign > 0 else "-D-"
    click.echo(f"Wrote {options['write_model']}. Its optimum divided by {unit} is {side}.", err=True)


def _measured(result: Any) -> list[Any]:
    from optsup.inference.summary import is_finding

    sides = filter(None, (result.plus, result.minus)) if result.n_requested else ()
    return [region for region in sides if region is result.best or is_finding(region)]


def _report(loaded: Any, options: dict[str, Any], result: Any, table: Any, drawn: Any) -> None:
    sides = {name: side for name, side in (("D+", result.plus), ("D-", result.minus)) if side}
    figures = {name: studies.with_interval(side, side in _measured(result)) for name, side in sides.items()}
    as_json = {
        "plus" if name == "D+" else "minus": studies.as_fields(sides[name], figures[name]) for name in sides
    }
    show(
        result,
        options["as_json"],
        loaded.n_dropped,
        () if table is None else _bound_lines(table),
        result.summary() if result.n_requested else "",
        interval=tuple(result.confidence_interval()) if result.n_requested else None,
        bounds=table,
        **as_json,
    )
    if path := options["rows"]:
        best, name = result.best, "D+" if result.best is result.plus else "D-"
        chosen = best.members & (result.groups.frequency > 0)
        studies.write_marked(loaded.frame, chosen, {"stability": best.stability}, path)
        ahead, behind = result.groups.names[:: best.sign]
        said = f"{path} has the {counted(int(chosen.sum()), 'row')} of the {name} set"
        click.echo(f"{said}, where {ahead} exceeds {behind}.", err=options["as_json"])
    if path := options["regions"]:
        from optsup.io.regions import write_regions

        write_regions(sides, path, figures)
    if path := options["plot"]:
        panels = [(result, "regions"), *[(drawn, "null")] * (len(drawn.null_distribution) > 0)]
        save_plot(panels if table is None else [*panels, (table, None)], path)


def _bound_lines(table: Any) -> tuple[str, ...]:
    lines = ["", f"{'method':<15}{'p-value':>9}{'5% critical':>13}  {'kind':<15}{'seconds':>7}  note"]
    for row in table.itertuples():
        pvalue = f"{row.pvalue:.2g}" if not row.log10_pvalue < -300 else f"<1e{int(row.log10_pvalue)}"
        numbers = f"{pvalue:>9}{row.critical_value:>13.3f}".replace("nan", "  -")
        start = f"{row.Index:<15}{numbers}  {row.kind:<15}{row.seconds:>7.2f}  "
        lines += textwrap.wrap(row.note or "-", 100, initial_indent=start, subsequent_indent=" " * len(start))
    return tuple(lines)
