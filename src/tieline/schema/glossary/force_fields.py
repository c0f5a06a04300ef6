"""Columns of force fields and their simulations."""

COLUMNS = {
    "method_parameter_set_id": "One tie of a simulation method to a parameter set",
    "force_field": "The method without the hash of its parameters: the name that its file gave it",
    "sigma_m": "Lennard-Jones diameter, m",
    "epsilon_k": "Lennard-Jones well depth over Boltzmann's constant, K",
    "charge_e": "Partial charge, in elementary charges",
}
