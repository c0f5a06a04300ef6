"""Joback's estimate corrected by a Gaussian process."""
