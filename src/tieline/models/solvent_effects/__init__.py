"""How solvents change the rate of a reaction."""
