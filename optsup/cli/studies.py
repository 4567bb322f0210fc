"""What `optsup test` and `optsup scan` share: the options of a study, and writing out the sets found."""

from collections.abc import Mapping
from typing import Any

import click

from optsup.cli.shared import json_option

ALTERNATIVES = click.Choice(["two-sided", "greater", "less"])

design_options = (
    click.option("--frequency", metavar="COL", help="How many identical rows each row stands for."),
    click.option("--strata", metavar="COL", help="Compare within these blocks; pairs are blocks of two."),
    click.option("--clusters", metavar="COL", help="Rows that were sampled together."),
)
resampling_options = (
    click.option(
        "--resamples",
        "n_resamples",
        type=click.IntRange(0),
        metavar="N",
        help="Run exactly so many; 0 gives the statistic alone.  [default: as many as the answer needs]",
    ),
    click.option(
        "--search",
        type=click.Choice(["auto", "exact", "quick"]),
        default="auto",
        help="The search that the p-value rests on.  [default: exact if that takes about half a minute]",
    ),
)
output_options = (
    click.option("--plot", metavar="OUT", help="Draw the regions (.png, .pdf, .svg)."),
    click.option(
        "--rows", metavar="OUT", help="Write the rows that were found (.csv, .tsv, .xlsx, .parquet)."
    ),
    click.option(
        "--regions", metavar="OUT", help="Write the regions, for maps or `optsup apply` (.json, .geojson)."
    ),
    json_option,
)


def with_interval(region: Any, is_measured: bool) -> dict[str, Any]:
    """The figures that allow for a set's selection, which are worked out only for a finding."""
    if not is_measured:
        return {"estimate": None, "interval": None}
    return {"estimate": region.estimate, "interval": tuple(region.confidence_interval())}


def as_fields(region: Any, figures: Mapping[str, Any]) -> dict[str, Any]:
    from optsup.cli.running import public_fields

    return {**public_fields(region), "description": region.description, "details": region.details, **figures}


def write_marked(frame: Any, chosen: Any, marks: Mapping[str, Any], path: str) -> None:
    """The `chosen` rows with one more column for each of `marks`, which replaces none of the user's."""
    from optsup.io import write_rows

    marked = frame.copy(deep=False)
    for name, values in marks.items():
        while name in marked.columns:
            name = f"optsup_{name}"
        marked[name] = values
    write_rows(marked[chosen], path)
