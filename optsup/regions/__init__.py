"""A found set as a shape in the user's columns, which can be printed, stored and applied to new rows."""

from optsup.regions.balls import Ball
from optsup.regions.cuts import Box, Star, Upset
from optsup.regions.found import Found
from optsup.regions.half_spaces import HalfSpace
from optsup.regions.hulls import Hull
from optsup.regions.intersections import Intersection
from optsup.regions.outsides import Outside
from optsup.regions.rules import EVERYTHING, NOTHING, Rule
from optsup.regions.shape import Rows, Shape, Window

__all__ = [
    "EVERYTHING",
    "NOTHING",
    "Ball",
    "Box",
    "Found",
    "HalfSpace",
    "Hull",
    "Intersection",
    "Outside",
    "Rows",
    "Rule",
    "Shape",
    "Star",
    "Upset",
    "Window",
]
