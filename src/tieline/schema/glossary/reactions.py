"""Columns of reactions."""

COLUMNS: dict[str, str] = {}
