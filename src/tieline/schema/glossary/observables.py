"""Columns of simulated observables beside experiment."""

COLUMNS: dict[str, str] = {}
