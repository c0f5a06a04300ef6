"""A Gaussian process on molecular structure."""
