"""`optsup apply`: saved regions on the rows of another file."""

import json
import warnings
from collections.abc import Sequence
from typing import Any

import click

from optsup.cli.shared import check_outputs, command, json_option, reading_options, section
from optsup.core.errors import InputError
from optsup.core.words import counted


@command(
    "optsup test examples/trees.csv --group status --columns x,y --family boxes --regions found.json",
    "optsup apply found.json examples/trees.csv --rows inside.csv",
)
@click.argument("regions")
@click.argument("file")
@section(
    "Choosing",
    click.option("--region", "wanted", multiple=True, metavar="LABEL", help="Apply only this region."),
    click.option("--drop-missing", is_flag=True, help="Drop rows with a gap in a region's columns."),
)
@reading_options
@section(
    "Output",
    click.option(
        "--rows", metavar="OUT", help="Write the rows in any region, with a column for each region."
    ),
    click.option("--all-rows", is_flag=True, help="Write the rows outside the regions too."),
    click.option("--query", type=click.Choice(["sql", "pandas"]), help="Also print each rule as a query."),
    json_option,
)
def apply(
    regions: str,
    file: str,
    wanted: Sequence[str],
    drop_missing: bool,
    rows: str | None,
    all_rows: bool,
    query: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Find the rows of FILE that lie in the REGIONS that --regions saved."""
    check_outputs([regions, file], rows=rows)
    from optsup.inference.wording import wrapped
    from optsup.io import read_table, write_rows

    shapes = _chosen(regions, wanted)
    needed = list(dict.fromkeys(name for shape in shapes.values() for name in shape.columns))
    # As labels, columns may mix numbers and text; a shape that needs numbers names the bad cell itself.
    table = read_table(file, labels=needed, all_columns=bool(rows) or not needed, **reading)
    n_read = len(table)
    table = table.dropna(subset=needed) if drop_missing else table
    inside = {label: _contains(shape, label, table) for label, shape in shapes.items()}
    reports = [
        {"label": label, "description": shape.text, "n_rows": int(inside[label].sum())}
        | ({"query": shape.to_sql() if query == "sql" else shape.to_query()} if query else {})
        for label, shape in shapes.items()
    ]
    lines = []
    for report in reports:
        lines.append(f"{report['label']}: {report['n_rows']:,} of {counted(len(table), 'row')}")
        lines += wrapped(report["description"], 2) + [f"  {report.get('query')}"] * bool(query)
    if n_dropped := n_read - len(table):
        lines.append(f"Rows dropped for a missing value: {n_dropped:,}.")
    if rows:
        marked = _marked(table, inside, all_rows)
        write_rows(marked, rows)
        which = "" if all_rows else f" that lie{'s' * (len(marked) == 1)} in a region"
        lines.append(f"Wrote the {counted(len(marked), 'row')}{which} to {rows}.")
    whole = {"regions": reports, "n_rows": len(table), "n_dropped": n_dropped}
    click.echo(json.dumps(whole) if as_json else "\n".join(lines))


def _chosen(path: str, wanted: Sequence[str]) -> dict[str, Any]:
    from optsup.io.regions import read_regions

    shapes: dict[str, Any] = {}
    for number, shape in enumerate(read_regions(path), 1):
        label = str(shape.label or f"region {number}")
        shapes[f"{label} ({number})" if label in shapes else label] = shape
    if not shapes:
        raise InputError(f"{path} holds no regions.")
    if unknown := [label for label in wanted if label not in shapes]:
        raise InputError(f"{path} has no region {unknown[0]!r}. Its labels are: {', '.join(shapes)}.")
    return {label: shape for label, shape in shapes.items() if label in wanted or not wanted}


def _contains(shape: Any, label: str, table: Any) -> Any:
    _note_other_spellings(shape, table)
    try:
        return shape.contains(table)
    except InputError as error:
        hint = " --drop-missing drops them." * ("a missing value" in str(error))
        raise InputError(f"Region {label!r}: {error}{hint}") from None


def _note_other_spellings(shape: Any, table: Any) -> None:
    """Each file's labels are read in its own commonest spelling, which a rule from another may miss."""
    from optsup.io.labels import fold

    literals = (it for term in shape.terms or () for it in term if it.relation in ("=", "!="))
    for name, label in dict.fromkeys((it.column, it.value) for it in literals if isinstance(it.value, str)):
        cells = [cell for cell in table[name].unique() if isinstance(cell, str)]
        if label not in cells and (alike := [cell for cell in cells if fold(cell) == fold(label)]):
            warnings.warn(
                f"Column {name!r} has {alike[0]!r} but no {label!r}, and they count as different labels. "
                "If they are one, spell it as the region does.",
                stacklevel=2,
            )


def _marked(table: Any, inside: dict[str, Any], all_rows: bool) -> Any:
    """The table with a True/False column for each region, under a name that it does not have yet."""
    import numpy as np

    marked = table.copy()
    for label, mask in inside.items():
        name = f"in {label}"
        while name in marked.columns:
            name += "_"
        marked[name] = mask
    return marked if all_rows else marked[np.any(list(inside.values()), axis=0)]
