"""Columns of force fields and their simulations."""

COLUMNS: dict[str, str] = {"method_parameter_set_id": "One tie of a simulation method to a parameter set"}
