"""Columns of fitted curves and consistency tests."""

COLUMNS: dict[str, str] = {}
