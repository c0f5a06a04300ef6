"""Trajectories."""

from tieline.etl.readers.base import Reader

READER = Reader("trajectory", 1, lambda file: False, lambda file, options: iter(()))
