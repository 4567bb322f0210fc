"""The families that a word and a table are enough to build."""

from importlib import import_module
from typing import Any

from optsup.core.errors import require_choice

# Each name's module and constructor, which are imported only when asked for.
FAMILIES = {
    "convex": ("convex", "ConvexSets"),
    "balls": ("balls", "Balls"),
    "halfspaces": ("half_spaces", "HalfSpaces"),
    "upsets": ("upsets", "Upsets"),
    "orthants": ("boxes", "Orthants"),
    "boxes": ("boxes", "Boxes"),
    "extents": ("extents", "Extents"),
    "dnf": ("kdnf", "KDNF"),
    "star": ("star", "StarShaped"),
}


def family_named(name: str, table: Any, **options: Any) -> Any:
    require_choice("family", name, tuple(FAMILIES))
    module, attribute = FAMILIES[name]
    constructor = getattr(import_module(f"optsup.families.{module}"), attribute)
    return getattr(constructor, "from_table", constructor)(table, **options)
