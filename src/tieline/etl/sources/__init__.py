"""Data that comes with installed packages."""
