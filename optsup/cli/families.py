"""The options that choose a family, and the family that they and a file give."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from optsup.cli.shared import file_options, list_option, section, together
from optsup.core.errors import InputError
from optsup.families.named import FAMILIES, family_named

if TYPE_CHECKING:
    from optsup.cli.loading import Loaded

# Which families each option serves.
_SERVES = {
    "lonlat": ("convex", "balls"),
    "standardize": ("balls",),
    "descending": ("upsets",),
    "directions": ("orthants",),
    "k": ("dnf",),
    "max_terms": ("dnf",),
    "cuts": ("extents", "dnf"),
    "scale": ("extents", "dnf"),
}

family_options = together(
    file_options,
    section(
        "Family",
        click.option(
            "--family", type=click.Choice(list(FAMILIES), False), help="The sets to search; extents for .cxt."
        ),
        click.option(
            "--lonlat", is_flag=True, help="convex, balls: the columns are longitude, latitude in degrees."
        ),
        click.option(
            "--standardize", is_flag=True, help="balls: measure each column in standard deviations."
        ),
        list_option("--descending", "upsets: the columns in which less is better."),
        list_option(
            "--directions", "orthants: upper (default), lower, one for each column, or all.", "WHICH"
        ),
        click.option("--k", type=click.IntRange(1), help="dnf: the most literals in a term.  [default: 2]"),
        click.option("--max-terms", metavar="T", help="dnf: the most terms, or 'any'.  [default: 3]"),
        click.option(
            "--cuts", metavar="N", help="extents, dnf: cuts in a numeric column, or 'all'.  [default: 9, 3]"
        ),
        click.option(
            "--scale",
            multiple=True,
            metavar="COL=HOW",
            help="extents, dnf: nominal, ordinal or interordinal.",
        ),
    ),
    section(
        "Solving",
        click.option(
            "--solver",
            default="auto",
            metavar="NAME",
            help="auto (default), highs, gurobi, pulp or pulp:NAME.",
        ),
        click.option(
            "--time-limit",
            default=300.0,
            show_default=True,
            metavar="SEC",
            help="For the whole job; inf lifts it.",
        ),
    ),
)


def _count_or(word: str, typed: str, flag: str) -> int | None:
    if typed.lower() != word and not typed.isdecimal():
        raise InputError(f"{flag} takes a whole number or {word!r}; got {typed!r}.")
    return int(typed) if typed.isdecimal() else None


def load_family(
    options: dict[str, Any],
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    second: str | None = None,
    *,
    optional: bool = False,
) -> tuple[Any, "Loaded"]:
    """The family on the columns that have no other role. Takes the options that it uses out of `options`.

    With `optional` and no family named, it gives those columns instead, and leaves `lonlat` in `options`.
    """
    from optsup.cli.loading import load, names_context, own_name, settings
    from optsup.io.labels import fold

    is_context, columns = names_context(options), options.pop("columns")
    name = options.pop("family") or ("extents" if is_context else None)
    if name is None and not optional:
        raise click.UsageError(f"Choose the sets to search with --family {'|'.join(FAMILIES)}.")
    options["all_columns"] |= is_context and not columns
    if bool(columns) == options["all_columns"]:
        raise click.UsageError("Name the columns with --columns A,B, or else use --all-columns.")
    if labels and fold(labels[0]) in map(fold, columns):
        raise InputError(f"Column {labels[0]!r} holds the groups, so it cannot be among --columns.")
    mine = [option for option in _SERVES if name or option != "lonlat"]
    given = {option: value for option in mine if (value := options.pop(option))}
    if stray := [option for option in given if name not in _SERVES[option]]:
        raise click.UsageError(
            f"--{stray[0].replace('_', '-')} is for --family {' or '.join(_SERVES[stray[0]])}."
        )

    takes_gaps = name is None or name in _SERVES["scale"]
    loaded = load(options, [*columns, *numbers], labels, second, allow_missing=takes_gaps, complete=numbers)
    table = (
        loaded.frame[list(dict.fromkeys(columns))]
        if columns
        else loaded.frame.drop(columns=[*numbers, *labels])
    )
    if name is None:
        return table, loaded
    names = list(table.columns)
    if "descending" in given:
        given["descending"] = [own_name(typed, names) for typed in given["descending"]]
    if len(given.get("directions", ())) == 1:
        given["directions"] = given["directions"][0]
    if "scale" in given:
        scales = settings(given.pop("scale"), "--scale", "ordinal")
        given["scales"] = {own_name(typed, names): how for typed, how in scales.items()}
    if name in _SERVES["scale"] and (declared := loaded.scales(table)):
        given["scales"] = declared | given.get("scales", {})
    for option, word in (("max_terms", "any"), ("cuts", "all")):
        if option in given:
            given[option] = _count_or(word, given[option], f"--{option.replace('_', '-')}")
    if name == "extents" and "scales" not in given and loaded.is_context(table):
        from optsup.families.extents import Extents

        return Extents(table), loaded
    return family_named(name, table, **given), loaded
