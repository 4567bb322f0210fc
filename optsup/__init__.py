"""Exact supremum statistics: do two groups differ anywhere, where, and is it chance?

Names load on first use, so that importing optsup is instant.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "capacity.counting": ("Count", "count"),
    "capacity.generators": ("count_generators", "minimal_generators"),
    "capacity.vc": ("VCDimension", "vc_dimension"),
    "core.errors": ("InputError", "Interrupted", "SolverError", "TooLargeError"),
    "families.appositions": ("apposition",),
    "families.balls": ("Balls",),
    "families.base": ("Description", "Family"),
    "families.boxes": ("Boxes", "Orthants"),
    "families.closure": ("ClosureSystem",),
    "families.convex": ("ConvexSets",),
    "families.extents": ("Extents",),
    "families.half_spaces": ("HalfSpaces",),
    "families.kdnf": ("KDNF",),
    "families.maximum": ("Maximum", "maximize"),
    "families.star": ("StarShaped",),
    "families.unions": ("union",),
    "families.upsets": ("Upsets",),
    "inference": ("bounds",),
    "inference.comparison": ("compare_bounds",),
    "inference.intervals": ("Interval",),
    "inference.results": ("Region", "Supremum", "TwoSampleTest"),
    "inference.samples": ("ks_2samp",),
    "inference.scans.entry": ("scan",),
    "inference.scans.results": ("Scan", "ScanRegion"),
    "inference.two_sample": ("supremum", "two_sample_test"),
    "io": ("read_context", "read_table"),
    "io.regions": ("read_regions", "write_regions"),
    "plotting": ("plot",),
    "regions": ("Found", "Shape"),
    "regression": (
        "ConditionalRegressor",
        "ReferenceClassRegressor",
        "best_condition",
        "held_out",
        "risk_coverage",
    ),
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("optsup")
    if name not in _HOME:
        raise AttributeError(f"module 'optsup' has no attribute {name!r}")
    return getattr(__import__(f"optsup.{_HOME[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
