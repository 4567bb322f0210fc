"""Searches of bounded cost, for data past the reach of the exact ones. Each name here builds a `Quick`."""

from optsup.families.quick.base import Quick
from optsup.families.quick.combined import Both as both
from optsup.families.quick.combined import Either as either
from optsup.families.quick.combined import sampled
from optsup.families.quick.orders import Stars as stars
from optsup.families.quick.orders import upsets, upsets_of_relation
from optsup.families.quick.plane import Polygons as polygons
from optsup.families.quick.rules import AnyOrthant as any_orthant
from optsup.families.quick.rules import Intersections as intersections
from optsup.families.quick.rules import unions_of_terms
from optsup.families.quick.space import Polytopes as polytopes

__all__ = [
    "Quick",
    "any_orthant",
    "both",
    "either",
    "intersections",
    "polygons",
    "polytopes",
    "sampled",
    "stars",
    "unions_of_terms",
    "upsets",
    "upsets_of_relation",
]
