"""What the commands share: the options for reading a file, and the ways a result leaves."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import cloup

from optsup.core.errors import InputError
from optsup.core.files import replacing, require_suffix, require_writable

Decorator = Callable[[Any], Any]


def names(context: click.Context, parameter: click.Parameter, typed: Sequence[str]) -> tuple[str, ...]:
    """Read a repeatable option whose values are comma-separated lists."""
    return tuple(name.strip() for text in typed for name in text.split(",") if name.strip())


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def command(*examples: str) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command whose --help shows its options by `section`, and ends with these command lines."""
    heading = "Examples:" if len(examples) > 1 else "Example:"
    # Click leaves a paragraph that starts with \b unwrapped.
    return cloup.command(epilog="\n  ".join([f"\b\n{heading}", *examples]))


def section(title: str, *options: Decorator) -> Decorator:
    """Options under one heading of --help. Sections do not nest, and hold no arguments."""
    return cloup.option_group(title, *options)


def list_option(flag: str, help: str, metavar: str = "A,B") -> Decorator:
    return click.option(flag, multiple=True, callback=names, metavar=metavar, help=help)


reading_options = section(
    "Reading the file",
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is ambiguous."),
    click.option("--encoding", metavar="NAME", help="The text encoding, where it is ambiguous."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date like 01/02/03."
    ),
    click.option(
        "--quotes",
        type=click.Choice(["cells", "text"]),
        help="Quotation marks enclose cells, or are text.",
    ),
    click.option(
        "--hash-rows",
        type=click.Choice(["skip", "keep"]),
        help="Rows that start with # are comments, or data.",
    ),
    click.option(
        "--layout",
        type=click.Choice(["context", "baskets"]),
        help="context: only yes (1, X) is an attribute. baskets: each line lists its items.",
    ),
)
file_options = together(
    click.argument("file"),
    section(
        "Columns",
        list_option("--columns", "The columns to analyse."),
        click.option("--all-columns", is_flag=True, help="Analyse every column that has no other role."),
        list_option("--exclude", "Columns that --all-columns leaves out."),
        click.option(
            "--order", multiple=True, metavar="COL=LOW,...,HIGH", help="Order a column's categories."
        ),
        click.option(
            "--drop-missing", is_flag=True, help="Drop rows with a missing value, and say how many."
        ),
    ),
    reading_options,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option("--seed", type=click.IntRange(0), help="Makes the random numbers repeatable.")


def check_outputs(
    inputs: Sequence[str | None],
    plot: str | None = None,
    rows: str | None = None,
    regions: str | None = None,
    model: str | None = None,
) -> None:
    """Refuse, before the work is done, outputs that cannot be written or would replace a file in use."""
    taken = [Path(os.path.realpath(path)) for path in inputs if path]
    for path in (plot, rows, regions, model):
        if path is None:
            continue
        target = Path(os.path.realpath(path))
        if any(_is_same_file(target, other) for other in taken):
            raise InputError(f"{path} is already in use as an input or output. Choose another name.")
        require_writable(path)
        taken.append(target)
    if plot:
        from optsup.plotting.files import blank_figure

        blank_figure(1, plot)
    if rows:
        from optsup.io.output import rows_writer

        rows_writer(rows)
    if regions:
        require_suffix(regions, (".json", ".geojson"))
    if model:
        require_suffix(model, (".lp", ".mps"))


def _is_same_file(first: Path, second: Path) -> bool:
    """On macOS, two paths that differ in letter case name one file."""
    return first == second or (os.path.exists(first) and os.path.exists(second) and first.samefile(second))


def save_plot(panels: Any, path: str) -> None:
    """Draw each (result, kind) side by side into the file `path`, whose suffix names the format."""
    from optsup.plotting import plot
    from optsup.plotting.files import blank_figure

    panels = panels if isinstance(panels, list) else [(panels, None)]
    figure = blank_figure(len(panels), path)
    for (result, kind), ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        plot(result, ax, **({"kind": kind} if kind else {}))
    with replacing(path) as temporary:
        figure.savefig(temporary)
