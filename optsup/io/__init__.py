"""Users' files: tables and contexts in, rows and JSON out. Every failure is an InputError."""

from optsup.core.files import replacing
from optsup.io.burmeister import read_context
from optsup.io.labels import match_label, with_order
from optsup.io.output import write_rows
from optsup.io.screening import drop_missing, refuse_row_ids
from optsup.io.strict_json import to_json
from optsup.io.table import read_table, read_two

__all__ = [
    "drop_missing",
    "match_label",
    "read_context",
    "read_table",
    "read_two",
    "refuse_row_ids",
    "replacing",
    "to_json",
    "with_order",
    "write_rows",
]
