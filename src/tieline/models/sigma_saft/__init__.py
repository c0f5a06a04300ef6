"""Polar soft-SAFT parameters predicted from a molecule's sigma profile."""
