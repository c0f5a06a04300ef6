"""Checks on constants. Each rule gives evidence, and the evidence is weighed to tell which values are wrong."""
