"""Columns of force fields and their simulations."""

COLUMNS: dict[str, str] = {}
