"""Lennard-Jones parameters of atom types, calibrated on surrogates of simulations."""
