"""Checks and fitted curves for values that depend on temperature, pressure or composition."""

from tieline.schema.store import Store


def check_states(store: Store, everything: bool) -> None: ...


def fit_correlations(store: Store, everything: bool) -> None: ...
