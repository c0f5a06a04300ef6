"""Columns of reviews, corrections of identity, and lineage."""

COLUMNS: dict[str, str] = {}
