"""Moved to `routes.modelled`."""

from optsup.families.routes.modelled import check_route

__all__ = ["check_route"]
