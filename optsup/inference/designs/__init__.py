"""Designs: what was observed, and what chance could have given instead.

Each sees the rows in a canonical order, so that theirs is of no account.
"""
