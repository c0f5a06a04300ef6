"""Molecule identity, Joback groups, units and the property catalogue. No database."""
