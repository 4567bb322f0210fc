"""`optsup scan`."""

from typing import Any

import click

from optsup.cli import studies
from optsup.cli.families import family_options, load_family
from optsup.cli.running import on_cluster, run_then_add, show, worker_options
from optsup.cli.shared import check_outputs, command, list_option, save_plot, section

_PASSED_ON = (
    "alternative",
    "max_share",
    "min_size",
    "n_regions",
    "n_resamples",
    "search",
    "workers",
    "solver",
)


@command(
    "optsup scan examples/trees.csv --outcome status --columns x,y",
    "optsup scan examples/survey.csv --outcome income --columns age,health,region",
)
@family_options
@section(
    "Outcome",
    click.option("--outcome", required=True, metavar="COL", help="Labels, a number, or counts of cases."),
    click.option("--population", metavar="COL", help="For counts: each place's population at risk."),
    click.option("--expected", metavar="COL", help="For counts: each place's expected cases."),
    click.option("--first", metavar="LABEL", help="The label that counts as a case."),
    list_option("--only", "Keep only the rows with these labels."),
    click.option(
        "--alternative",
        type=studies.ALTERNATIVES,
        help="Both directions, only high, or only low.  [default: greater for counts, else two-sided]",
    ),
)
@section(
    "Regions",
    click.option(
        "--max-share", default=0.5, show_default=True, help="The most of the rows or population in one."
    ),
    click.option(
        "--min-size", type=float, help="The fewest rows or least population.  [default: 5 for a number]"
    ),
    click.option(
        "--n-regions", type=click.IntRange(1), metavar="N", help="List so many.  [default: the significant]"
    ),
)
@section(
    "Study design",
    *studies.design_options,
    # Known, so that the refusal can give its reason.
    click.option("--weight", "sample_weight", hidden=True),
    click.option("--sampling-strata", hidden=True),
)
@section("The p-value", *studies.resampling_options)
@section("Output", *studies.output_options)
@worker_options
def scan(*, outcome: str, **options: Any) -> None:
    """Find the regions or subgroups in which an outcome is unusually high or low.

    Without --family, several kinds of set that suit the columns are searched.
    """
    check_outputs([options["file"]], *map(options.get, ("plot", "rows", "regions")))

    from optsup.inference.scans import entry
    from optsup.inference.scans.results import is_finding
    from optsup.io import match_label

    numbers = {name: options[name] for name in ("population", "expected", "frequency") if options[name]}
    labels = {name: options[name] for name in ("strata", "clusters") if options[name]}
    lonlat = options["lonlat"] and options["family"] is None
    family, loaded = load_family(options, [*numbers.values()], [outcome, *labels.values()], optional=True)
    values, first = loaded.frame[outcome], options["first"]
    arguments = {name: loaded.frame[column] for name, column in (numbers | labels).items()}
    arguments |= {
        name: options[name] for name in (*_PASSED_ON, "sample_weight", "sampling_strata", "time_limit")
    }
    arguments |= {"first": first and match_label(first, values), "lonlat": lonlat, "rng": options["seed"]}

    def add(found: Any, deadline: Any) -> Any:
        for left, region in zip(range(len(found.regions), 0, -1), found.regions, strict=True):
            with deadline.share(1 / left) as share:
                if found.n_requested and is_finding(region):
                    region.effects.cross_fit(share)
                if options["plot"] or options["rows"]:
                    region.effects.edges(share)
        return found

    def report(found: Any) -> None:
        regions = {str(number): region for number, region in enumerate(found.regions, 1)}
        figures = {
            name: studies.with_interval(it, found.n_requested and is_finding(it))
            for name, it in regions.items()
        }
        fields = [studies.as_fields(regions[name], figures[name]) for name in regions]
        show(
            found,
            options["as_json"],
            loaded.n_dropped,
            (),
            found.summary() if found.n_requested else "",
            regions=fields,
        )
        if path := options["rows"]:
            number = sum(place * it.members * found.study.kept for place, it in enumerate(found.regions, 1))
            stability = sum(it.members * it.stability for it in found.regions)
            studies.write_marked(loaded.frame, number > 0, {"region": number, "stability": stability}, path)
        if path := options["regions"]:
            from optsup.io.regions import write_regions

            write_regions(regions, path, figures)
        if path := options["plot"]:
            save_plot([(found, None)], path)

    with on_cluster(options["scheduler"]):
        run_then_add(lambda: entry.scan(family, values, **arguments), add, report, options["time_limit"])
