"""A found set as a shape in the user's columns, which can be printed, stored and applied to new rows."""

from optsup.regions.found import Found
from optsup.regions.rules import Rule
from optsup.regions.shape import EVERYTHING, NOTHING, Rows, Shape

__all__ = ["EVERYTHING", "NOTHING", "Found", "Rows", "Rule", "Shape"]
