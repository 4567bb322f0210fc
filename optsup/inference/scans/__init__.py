"""Scan statistics: the sets with the largest likelihood ratio, and p-values that allow for the search."""
